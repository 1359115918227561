"""The folder under --out: where things lie in it, and whose it is."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import Struct

from scorer.benchmarks.registry import Record
from scorer.problems import ScorerError, some
from scorer.storage.local import HALF_WRITTEN
from scorer.storage.store import store_for
from scorer.storage.tree import digest, is_litter

FORMAT_VERSION = 1
RUN, TALLIES, WORK = "run.json", "tallies", "work"
PACKS = f"{WORK}/packs"


class Input(Struct, omit_defaults=True):
    uri: str
    fingerprint: str = ""
    name: str = ""
    status: str = ""
    measured: dict[str, float | None] = {}


class Run(Struct, kw_only=True):
    """The content of run.json."""

    format_version: int
    scorer_version: str
    id: str
    complete: bool = False
    benchmark: Record
    settings: dict[str, Any]
    truth: Input
    samples: int
    submissions: list[Input] = []
    started: str
    timings: dict[str, float] = {}
    tallied: int = 0  # samples of submissions that this run decoded


class _Versioned(Struct):
    format_version: int
    scorer_version: str


def _stem(submission: str) -> str:
    """A file name for any submission name: recognisable, and safe on every file system."""
    plain = unicodedata.normalize("NFKD", submission).encode("ascii", "ignore").decode()
    return "-".join([*re.findall("[a-z0-9]+", plain[:40].lower()), digest(submission, 6)])


def tallies_of(submission: str) -> str:
    return f"{TALLIES}/{_stem(submission)}.parquet"


def parts_of(submission: str) -> str:
    return f"{WORK}/parts/{_stem(submission)}"


def pictures_of(submission: str) -> str:
    return f"{WORK}/pictures/{_stem(submission)}.msgpack"


@dataclass(frozen=True)
class Folder:
    """Paths are relative to the folder."""

    uri: str

    def read(self, path: str) -> bytes | None:
        return store_for(self.uri).read(f"{self.uri}/{path}")

    def write(self, path: str, data: bytes) -> None:
        store_for(self.uri).write(f"{self.uri}/{path}", data)

    def files(self, path: str = "") -> list[str]:
        entries = store_for(self.uri).walk(f"{self.uri}/{path}".rstrip("/"))
        return sorted(f"{path}/{entry.name}".lstrip("/") for entry in entries)

    def remove(self, paths: list[str]) -> None:
        store_for(self.uri).remove([f"{self.uri}/{path}" for path in paths])

    def clear(self, path: str) -> None:
        store_for(self.uri).clear(f"{self.uri}/{path}")

    def require_not_a_file(self) -> None:
        if (found := store_for(self.uri).stat(self.uri)) and not found.is_folder:
            raise ScorerError(f"{self.uri} is a file. Give a folder for the output")

    def contents(self) -> list[str]:
        """The names at the top, less what nobody put there on purpose."""
        self.require_not_a_file()
        names = (entry.name for entry in store_for(self.uri).children(self.uri))
        return sorted(name for name in names if not is_litter(name) and not name.endswith(HALF_WRITTEN))

    def run(self) -> Run | None:
        """None unless run.json is there, and ours."""
        data = self.read(RUN) or b""
        try:
            stored = msgspec.json.decode(data, type=_Versioned)
            if stored.format_version <= FORMAT_VERSION:
                return msgspec.json.decode(data, type=Run)
        except (msgspec.DecodeError, UnicodeError):
            return None
        raise ScorerError(f"{self.uri} was written by scorer {stored.scorer_version}. Upgrade to read it")

    def finished_run(self) -> Run:
        if (run := self.run()) is None:
            raise ScorerError(f"{self.uri} holds no run. Give the --out folder of `scorer run`")
        if not run.complete:
            raise ScorerError(f"the run in {self.uri} is not finished. Repeat its command to finish it")
        return run

    def save(self, run: Run) -> None:
        self.write(RUN, msgspec.json.format(msgspec.json.encode(run)) + b"\n")

    def require_free_for(self, benchmark: str) -> None:
        if not (names := self.contents()):
            return
        if (run := self.run()) is None:
            raise ScorerError(f"{self.uri} holds other files ({some(names, 3)}). Give a new or empty --out")
        if run.benchmark.name != benchmark:
            raise ScorerError(f"{self.uri} holds a run of {run.benchmark.name}. Give another --out")

    def require_owner(self, run_id: str) -> None:
        if (latest := self.run()) is None or latest.id != run_id:
            raise ScorerError(f"another run has taken over {self.uri}, so this one stops")

    def keep_only_tallies_of(self, submissions: list[str]) -> None:
        """The others go back among the parts, so that a later run can still use them."""
        current = set(map(tallies_of, submissions))
        for path in self.files(TALLIES):
            name = path.removeprefix(f"{TALLIES}/")
            if name.endswith(HALF_WRITTEN):
                self.remove([path])
            elif path not in current and name.endswith(".parquet") and (data := self.read(path)):
                self.write(f"{WORK}/parts/{name.removesuffix('.parquet')}/retired.parquet", data)
                self.remove([path])
