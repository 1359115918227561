"""Pack a scoring program: the platform's entry file, the settings, and this library's source."""

import io
import zipfile
from importlib import metadata, resources
from pathlib import Path
from typing import Literal

import msgspec

import scorer
from scorer.benchmarks.base import Benchmark
from scorer.benchmarks.registry import Record
from scorer.platforms.scoring import SETTINGS, SLICES, Settings
from scorer.problems import ScorerError, some
from scorer.storage.tables import read_table
from scorer.storage.text import read_given, write_given

NOT_NEEDED = ("ray", "rich", "typer", "s3fs")
TEMPLATES = {
    "codabench": {
        "scoring.py": "codabench.py.txt",
        "metadata.yaml": "metadata.yaml",
        "Dockerfile": "Dockerfile",
    },
    "evalai": {"__init__.py": "evalai.py.txt"},
}


def write_bundle(
    platform: Literal["codabench", "evalai"],
    benchmark: Benchmark,
    out: str,
    slices: str | None = None,
    public: str | None = None,
    split: str = "test_split",
) -> None:
    if bool(slices) != bool(public):
        raise ScorerError("--slices and --public go together: the file, and the slice that entrants may see")
    if not out.lower().endswith(".zip"):
        raise ScorerError("--out must name a .zip file")

    templates, package = resources.files(__package__) / "templates", Path(scorer.__file__).parent
    files = {name: (templates / source).read_bytes() for name, source in TEMPLATES[platform].items()}
    settings = Settings(Record.of(benchmark), split)
    if slices and public:
        column, _, value = (part.strip() for part in public.partition("="))
        settings.column, settings.public = column.lower(), value
        files[SLICES] = read_given(slices, lambda data: _checked_slices(data, benchmark, settings))
    files[SETTINGS] = msgspec.json.format(msgspec.json.encode(settings))
    required = [line for line in metadata.requires("scorer") or () if "extra ==" not in line]
    files["requirements.txt"] = "".join(
        f"{line}\n" for line in required if not line.startswith(NOT_NEEDED)
    ).encode()
    for path in sorted(package.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            files[path.relative_to(package.parent).as_posix()] = path.read_bytes()

    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packing:
        for name, data in files.items():
            packing.writestr(name, data)
    write_given(out, archive.getvalue(), SETTINGS.encode(), "a scoring program")


def _checked_slices(data: bytes, benchmark: Benchmark, settings: Settings) -> bytes:
    values = read_table(data, ["sample", settings.column], benchmark.limits).texts(settings.column)
    if settings.public not in values:
        raise ScorerError(
            f"no row has {settings.column}={settings.public}. There are: {some(dict.fromkeys(values))}"
        )
    return data
