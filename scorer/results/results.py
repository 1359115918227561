"""Everything that a run found, as tables and as the files that publish them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from scorer.arrays import Floats
from scorer.benchmarks.base import Benchmark, RecordsByName
from scorer.formats import parquet
from scorer.problems import ScorerError
from scorer.results import exports, intervals, leaderboard, tables
from scorer.results.details import BUILDINGS, PER_SAMPLE, detail_table
from scorer.results.entries import Entry, Problems
from scorer.results.folder import LEFT_OUT, REPORT, SAMPLES
from scorer.results.slices import Grouping
from scorer.storage.base import Bytes

SHOWN_PROBLEMS = 10  # submissions whose problems a notebook shows
TABLES = ("metrics", "slices", "confusion", "problems", "leaderboard", PER_SAMPLE, BUILDINGS)
PUBLISHED = (
    REPORT,
    SAMPLES,
    LEFT_OUT,
    *(f"{name}.parquet" for name in TABLES),
    *(f"leaderboard.{e}" for e in ("csv", "json", "md")),
)


@dataclass(frozen=True, repr=False)
class Results:
    benchmark: Benchmark
    grouping: Grouping
    rank_by: str
    entries: list[Entry]  # in leaderboard order
    leaderboard: pa.Table
    truth_problems: Problems
    details: dict[str, bytes] = field(default_factory=dict)  # tables that were asked for, as Parquet
    truth_change: str = ""  # since the last run in the same folder

    @classmethod
    def of(
        cls, benchmark: Benchmark, grouping: Grouping, rank_by: str, entries: Sequence[Entry], truth: Problems
    ) -> Results:
        return cls(benchmark, grouping, rank_by, *leaderboard.rank(entries, benchmark, rank_by), truth)

    @property
    def metrics(self) -> pa.Table:
        return parquet.from_bytes(tables.metrics(self.entries))

    @property
    def slices(self) -> pa.Table:
        return parquet.from_bytes(tables.slices(self.entries, self.grouping))

    @property
    def confusion(self) -> pa.Table:
        return parquet.from_bytes(tables.confusion(self.entries))

    @property
    def problems(self) -> pa.Table:
        return parquet.from_bytes(tables.problems(self.entries, self.truth_problems))

    @property
    def per_sample(self) -> pa.Table:
        return self._detail(PER_SAMPLE, "per_sample")

    @property
    def buildings(self) -> pa.Table:
        return self._detail(BUILDINGS, "per_building")

    def _detail(self, name: str, keyword: str) -> pa.Table:
        if name not in self.details:
            raise ScorerError(f"that table is made only on request. Pass {keyword}=True")
        return parquet.from_bytes(self.details[name])

    def add_details(self, names: Sequence[str], records_of: Callable[[str], RecordsByName]) -> None:
        scored = [entry.name for entry in self.entries if entry.summary]
        for name in names:
            self.details[name] = detail_table(
                name, self.benchmark, self.grouping.samples, self.rank_by, scored, records_of
            )

    @property
    def all_scored(self) -> bool:
        return all(entry.status == "scored" for entry in self.entries)

    @cached_property
    def headline(self) -> list[str]:
        """The figures worth a column: the ranking one, then those that some entry has."""
        measured = [name for entry in self.entries for name in entry.measured]
        others = [name for name in (*self.benchmark.headline, *measured) if self.has_values(name)]
        return list(dict.fromkeys([self.rank_by, *filter(None, [self.fairer_figure]), *others]))

    @cached_property
    def fairer_figure(self) -> str:
        """The one to read beside the ranking figure, if a class that the truth lacks pulls that down."""
        name, board = self.benchmark.figure(self.rank_by).across_sets, self.leaderboard
        return name if self.has_values(name) and not board[name].equals(board[self.rank_by]) else ""

    @property
    def rank_shares(self) -> Floats:
        """For each ranked entry, the share of the resamples that put it at each rank."""
        ranked = self.entries[: len(self.entries) - self.leaderboard["rank"].null_count]
        drawn = [e.summary.resamples for e in ranked if e.summary and e.summary.resamples is not None]
        if not drawn:
            return np.zeros((0, 0))
        sign = self.benchmark.figure(self.rank_by).sign
        places = intervals.ranks(sign * np.array(drawn).T).T
        return np.array([np.bincount(row - 1, minlength=len(drawn)) / len(row) for row in places])

    @property
    def notes(self) -> list[str]:
        """What a reader of the leaderboard should know."""
        absent = f"The truth lacks a class, which counts as 0 in the official {self.rank_by}."
        fairer = [f"{absent} {self.fairer_figure} leaves it out."] if self.fairer_figure else []
        were_not_asked_for = self.grouping.resamples and not self.has_values("ci_low")
        of_intervals = [] if were_not_asked_for else [self.grouping.interval_note]
        return [*self.grouping.selection_notes, *of_intervals, *fairer]

    def has_values(self, column: str) -> bool:
        board = self.leaderboard
        return column in board.column_names and board[column].null_count < len(board)

    def files(self) -> dict[str, Bytes]:
        """The leaderboard comes last, so that it is never newer than the rest."""
        samples, board = self.grouping.to_table(), self.leaderboard
        reasons = self.grouping.left_out
        left_out = pa.table({"sample": list(reasons), "reason": list(reasons.values())})
        return {
            **({LEFT_OUT: parquet.attach(parquet.to_bytes(left_out.schema, [left_out]))} if reasons else {}),
            **{f"{name}.parquet": data for name, data in self.details.items()},
            SAMPLES: parquet.attach(parquet.to_bytes(samples.schema, [samples])),
            "metrics.parquet": tables.metrics(self.entries),
            "slices.parquet": tables.slices(self.entries, self.grouping),
            "confusion.parquet": tables.confusion(self.entries),
            "problems.parquet": parquet.attach(tables.problems(self.entries, self.truth_problems)),
            "leaderboard.csv": exports.to_csv(board),
            "leaderboard.json": exports.to_json(board),
            "leaderboard.md": exports.to_markdown(board, self.shown_columns, " ".join(self.notes)),
            "leaderboard.parquet": parquet.to_bytes(board.schema, [board]),
        }

    @property
    def shown_columns(self) -> list[str]:
        interval = [name for name in ("ci_low", "ci_high") if self.has_values(name)]
        return ["rank", "submission", "status", self.rank_by, *interval, *self.headline[1:]]

    def __repr__(self) -> str:
        return exports.to_text(self.leaderboard, self.shown_columns, self._remarks)

    def _repr_html_(self) -> str:
        return exports.to_html(self.leaderboard, self.shown_columns, self._remarks)

    @property
    def _remarks(self) -> list[str]:
        troubled = [entry for entry in self.entries if entry.status != "scored"][:SHOWN_PROBLEMS]
        return [
            *self.notes,
            *(f"{entry.name}: {line}" for entry in troubled for line in entry.problems.lines(1)),
        ]
