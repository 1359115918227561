"""A finished run, opened again from its folder. No input is needed."""

import difflib
from collections import defaultdict
from dataclasses import dataclass

from scorer.benchmarks.base import Benchmark
from scorer.metrics.figures import Tallies
from scorer.problems import Problem, ScorerError, some
from scorer.results import sheets
from scorer.results.entries import Problems
from scorer.results.folder import Folder, Run, tallies_of
from scorer.results.slices import Grouping
from scorer.storage import parquet
from scorer.storage.store import absolute


@dataclass(frozen=True)
class StoredRun:
    folder: Folder
    run: Run
    benchmark: Benchmark
    grouping: Grouping

    @classmethod
    def open(cls, path: str) -> "StoredRun":
        folder = Folder(absolute(path))
        run = folder.finished_run()
        benchmark = run.benchmark.restore()
        columns = parquet.from_bytes(_required(folder, "samples.parquet")).to_pydict()
        return cls(folder, run, benchmark, Grouping.of(benchmark, columns.pop("sample"), columns))

    @property
    def scored(self) -> list[str]:
        return [submission.name for submission in self.run.submissions if submission.status == "scored"]

    def require_scored(self, name: str) -> None:
        if name not in self.scored:
            near = difflib.get_close_matches(name, self.scored)
            advice = f"Did you mean {some(near)}?" if near else f"It has {some(self.scored) or 'none'}"
            raise ScorerError(f"{self.folder.uri} has no scored entry {name!r}. {advice}")

    def tallies(self, name: str) -> Tallies:
        self.require_scored(name)
        sheet = sheets.from_bytes(_required(self.folder, tallies_of(name)))
        if sheet is None or len(sheet.fingerprints) != len(self.grouping.samples):
            raise ScorerError(f"{self.folder.uri}/{tallies_of(name)} is damaged. Repeat the run to mend it")
        return sheet.tallies

    def problems(self) -> dict[str | None, Problems]:
        """By submission; None stands for the truth."""
        file = parquet.open_bytes(_required(self.folder, "problems.parquet"))
        found: dict[str | None, Problems] = defaultdict(lambda: Problems.of([]))
        rows: list[Problem] = []
        last = None
        for batch in file.iter_batches():
            for row in batch.to_pylist():
                if (name := row.pop("submission")) != last:  # each submission's rows are together
                    found[last], rows, last = Problems.of(rows), [], name
                rows.append(Problem(**row))
        found[last] = Problems.of(rows)
        return found


def _required(folder: Folder, path: str) -> bytes:
    if (data := folder.read(path)) is None:
        raise ScorerError(f"{folder.uri}/{path} is missing. Repeat the run to write it again")
    return data
