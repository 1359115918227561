"""What is known of one submission once its tallies are summed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from scorer.arrays import Floats
from scorer.benchmarks.base import Benchmark, Confusion
from scorer.metrics.figures import Key, Tallies, by_name, flatten, pick
from scorer.problems import Problem
from scorer.results.intervals import resampled_totals
from scorer.results.slices import Grouping
from scorer.storage import parquet

Status = Literal["scored", "invalid", "failed"]
PROBLEM_COLUMNS = ("sample", "file", "severity", "code", "message")
EXAMPLES = 20


class Summary(NamedTuple):
    keys: list[Key]
    values: Floats
    slices: Floats  # a row of values for each slice
    resamples: Floats | None  # of the figure that ranks
    confusion: Confusion | None


def summarise(
    benchmark: Benchmark, grouping: Grouping, tallies: Tallies, counters: Floats, resample: str | None
) -> Summary:
    """`resample` names the figure to get an interval for."""
    counters = np.ascontiguousarray(counters)  # so rows are added in sample order
    totals = [counters.sum(axis=0), *(counters[rows].sum(axis=0) for rows in grouping.slices.values())]
    keys, values = flatten(benchmark.summarise(np.array(totals)))
    resamples = None
    if resample and (resampled := resampled_totals(counters, grouping.units)) is not None:
        resamples = pick(benchmark.summarise(resampled), resample)
    return Summary(keys, values[0], values[1:], resamples, benchmark.confusion(tallies))


class ProblemKind(NamedTuple):
    severity: str
    code: str
    total: int
    examples: list[str]


class Problems(NamedTuple):
    """Held as columns, since hundreds of entries may each lack every sample."""

    table: pa.Table
    kinds: list[ProblemKind]  # errors first

    @classmethod
    def of(cls, problems: Sequence[Problem]) -> "Problems":
        table = pa.table({c: parquet.labels([getattr(p, c) for p in problems]) for c in PROBLEM_COLUMNS})
        by_kind = defaultdict(list)
        for problem in problems:
            by_kind[problem.severity, problem.code].append(problem)
        kinds = [ProblemKind(*kind, len(of), list(map(str, of[:EXAMPLES]))) for kind, of in by_kind.items()]
        return cls(table, sorted(kinds, key=lambda kind: kind.severity))

    def lines(self, examples: int = EXAMPLES) -> list[str]:
        """For people: a few of each kind."""
        lines = []
        for severity, code, total, shown in self.kinds:
            lines += [f"{severity}: {example}" for example in shown[:examples]]
            if total > examples:
                lines.append(f"... and {total - examples:,} more like that ({code})")
        return lines


@dataclass(frozen=True)
class Entry:
    name: str
    status: Status
    problems: Problems
    summary: Summary | None = None
    fingerprint: str = ""
    truth_warnings: Sequence[Problem] = ()
    measured: dict[str, float | None] = field(default_factory=dict)  # such as a container's time

    def figures(self) -> dict[str, float | None]:
        """By `metric` or `metric/class`. None means undefined."""
        return by_name(self.summary.keys, self.summary.values) if self.summary else {}
