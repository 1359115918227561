"""Give each image the test pictures, then score what it wrote as IDD Lite."""

import os
import re
import stat
import tempfile
from collections.abc import Sequence
from pathlib import Path

from scorer.benchmarks import registry
from scorer.constrained.container import Budget, Containers
from scorer.engine.executor import Progress, inline
from scorer.engine.manifest import inspect_truth
from scorer.engine.run import Request, run
from scorer.engine.submissions import Submission
from scorer.limits import Limits
from scorer.problems import Problem, ScorerError, some
from scorer.results.folder import Folder
from scorer.results.results import Results
from scorer.storage.files import stream
from scorer.storage.tree import Source, list_source, open_tree, printable

PICTURE = re.compile(r"(?:^|/)([^/]+/[^/]+)_image\.(jpe?g|png)$", re.IGNORECASE)


def run_track(
    images: Sequence[str],
    pictures: Source,
    truth: Source,
    out: Folder,
    budget: Budget,
    runtime: str | None,
    progress: Progress,
) -> Results:
    """One container at a time, so that none slows another."""
    benchmark, containers = registry.load("idd-lite"), Containers(runtime)
    out.require_free_for(benchmark.name)
    samples = list(inspect_truth(benchmark, truth, Progress())[0].samples)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        inputs = Path(scratch, "input")
        _copy_pictures(pictures, samples, inputs)
        submissions = []
        for number, image in enumerate(dict.fromkeys(images)):
            progress.note(f"Running {image}")
            outputs = Path(scratch, f"output{number}")
            outputs.mkdir()
            outputs.chmod(0o777)  # for the container's user; the folder above keeps others out
            fault, seconds, peak = containers.run(image, inputs, outputs, budget)
            measured = {
                "wall_seconds": seconds,
                "seconds_per_image": None if fault or seconds is None else seconds / len(samples),
                "peak_memory_mb": peak and peak / 2**20,
            }
            faults = [fault] if fault else _irregular_files(outputs)
            submissions.append(Submission(image, Source(str(outputs)), faults, measured))
        return run(Request(benchmark, truth, submissions, out), inline, progress)


def _copy_pictures(source: Source, samples: Sequence[str], folder: Path) -> None:
    """Only the pictures: the truth may well lie beside them."""
    with open_tree(list_source(source), Limits()) as tree:
        found = {match[1]: (match[0].lstrip("/"), f) for f in tree.files if (match := PICTURE.search(f.name))}
        if missing := [f"{sample}_image.jpg" for sample in samples if sample not in found]:
            raise ScorerError(f"{source.uri} lacks {some(missing, 3)}")
        paths, files = zip(*(found[sample] for sample in samples), strict=True)
        for file in files:
            tree.admit(file)
        for path, blob in zip(paths, stream(files), strict=True):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(blob.read())
    for path in folder, *folder.rglob("*"):
        path.chmod(0o755 if path.is_dir() else 0o644)


def _irregular_files(outputs: Path) -> list[Problem]:
    """A link could point at the truth, which the scorer can read although the container could not."""
    problems = []
    for folder, folders, files in os.walk(outputs):
        for name in *folders, *files:
            path = Path(folder, name)
            mode = path.lstat().st_mode
            if stat.S_ISDIR(mode) or stat.S_ISREG(mode):
                path.chmod(0o755)  # so that nothing hides in a folder that cannot be listed
            else:
                message = "is a link or other special file. Write plain files only"
                problems.append(Problem("link-in-output", message, printable(str(path.relative_to(outputs)))))
    return problems
