"""How the samples are grouped: into slices to report on, and into units to resample."""

import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from scorer.arrays import Array
from scorer.benchmarks import selection
from scorer.benchmarks.base import Benchmark
from scorer.formats.tables import Table, read_table
from scorer.formats.text import UNREADABLE, as_number, unique_by_number
from scorer.metrics.weights import RESAMPLES, Resamples, Subsets
from scorer.problems import ScorerError, refusal, some
from scorer.results import intervals
from scorer.storage.given import read_given
from scorer.storage.tree import tidy

Columns = dict[str, list[str | None]]  # each column has a value, or None, for each sample


@dataclass(frozen=True)
class Grouping:
    samples: list[str]
    columns: Columns
    unit_kind: str
    units: Array  # the number of each sample's unit
    left_out: dict[str, str] = field(default_factory=dict)  # the truth's other samples, each with the reason

    @classmethod
    def of(cls, benchmark: Benchmark, samples: list[str], columns: Columns | None = None) -> Grouping:
        """The benchmark's own slices, and any others."""
        own: Columns = defaultdict(lambda: [None] * len(samples))
        kinds, units = Counter[str](), []
        for position, sample in enumerate(samples):
            for name, value in benchmark.layout.slices(sample).items():
                own[name][position] = sys.intern(value)
            kind, unit = benchmark.layout.unit(sample)
            kinds[kind] += 1
            units.append(unit)
        number_of = {unit: number for number, unit in enumerate(sorted(set(units)))}
        numbers = np.array([number_of[unit] for unit in units])
        return cls(samples, dict(own) | (columns or {}), kinds.most_common(1)[0][0], numbers)

    @classmethod
    def with_slices(
        cls,
        benchmark: Benchmark,
        samples: list[str],
        left_out: dict[str, str],
        path: str | None,
        columns: Columns | None = None,
    ) -> Grouping:
        """`path` names a CSV of `sample` and any other columns. It may list samples that are left out."""
        columns = dict(columns or {})
        if path:
            listed = read_given(path, lambda data: _columns(data, benchmark, [*samples, *left_out]))
            columns |= {name: values[: len(samples)] for name, values in listed.items()}
        return replace(cls.of(benchmark, samples, columns), left_out=left_out)

    @property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1

    @property
    def interval_note(self) -> str:
        units = f"{self.unit_count:,} {self.unit_kind}{'' if self.unit_count == 1 else 's'}"
        if self.unit_count < intervals.FEWEST_UNITS:
            return f"No intervals: there {'is' if self.unit_count == 1 else 'are'} only {units} to resample."
        rough = " With so few they are rough." if self.unit_count < intervals.ROUGH_BELOW else ""
        return f"95% intervals are from {RESAMPLES:,} paired resamples of the {units}.{rough}"

    @property
    def selection_notes(self) -> list[str]:
        return [selection.describe(self.left_out)] if self.left_out else []

    @cached_property
    def slices(self) -> dict[tuple[str, str], Array]:
        """The positions of the samples in each slice, by column and value."""
        members = defaultdict(list)
        for column, values in self.columns.items():
            for position, value in enumerate(values):
                if value is not None:
                    members[column, value].append(position)
        return {key: np.array(members[key]) for key in sorted(members, key=self._reading_order)}

    @cached_property
    def total_and_slices(self) -> Subsets:
        members = {column: np.zeros(len(self.samples), np.int32) for column in self.columns}
        for question, ((column, _), positions) in enumerate(self.slices.items(), 1):
            members[column][positions] = question
        return Subsets(np.array(list(members.values())) if members else None)

    @property
    def resamples(self) -> Resamples | None:
        return Resamples(self.units) if self.unit_count >= intervals.FEWEST_UNITS else None

    def _reading_order(self, key: tuple[str, str]) -> tuple[int, str]:
        return list(self.columns).index(key[0]), key[1].zfill(20) if key[1].isdigit() else key[1]

    def select(self, conditions: Sequence[str]) -> Array | None:
        """The positions of the samples that meet every `column=value`. None stands for all."""
        if not conditions:
            return None
        positions = np.arange(len(self.samples))
        for condition in conditions:
            column, _, value = (part.strip() for part in condition.partition("="))
            column = column.lower()
            if (column, value) not in self.slices:
                value = unique_by_number(v for c, v in self.slices if c == column).get(
                    as_number(value), value
                )
            if (column, value) not in self.slices:
                known = [f"{c}={v}" for c, v in self.slices if c == column or column not in self.columns]
                others = f", or take one of: {some(known, 10)}" if known else ""
                raise ScorerError(f"there is no slice {condition}. Add it with --slices{others}")
            positions = np.intersect1d(positions, self.slices[column, value])
        if not len(positions):
            raise ScorerError(f"no sample is in all of {some(conditions)}")
        return positions

    def restricted(self, benchmark: Benchmark, positions: Array | None) -> Grouping:
        if positions is None:
            return self
        columns = {name: [values[p] for p in positions] for name, values in self.columns.items()}
        return replace(
            Grouping.of(benchmark, [self.samples[p] for p in positions], columns), left_out=self.left_out
        )

    def to_table(self) -> pa.Table:
        columns = {"sample": self.samples, **self.columns}
        return pa.table({name: pa.array(values, pa.string()) for name, values in columns.items()})


def _columns(data: bytes, benchmark: Benchmark, samples: Sequence[str]) -> Columns:
    table = read_table(data, ["sample"], benchmark.limits)
    texts = {name: table.texts(name) for name in table.columns}
    if any(UNREADABLE in cell for name, cells in texts.items() for cell in (name, *cells)):
        raise refusal("bad-csv", "is not UTF-8 text. Save it as CSV UTF-8")
    if len(table.columns) == 1:
        raise refusal("missing-column", "has no column beside sample. Add one, such as split")
    rows = _row_of_each(table, benchmark, samples)
    columns: Columns = {
        name: [None if row is None else unicodedata.normalize("NFC", cells[row]) or None for row in rows]
        for name, cells in texts.items()
        if name != "sample"
    }
    benchmark.limits.enforce(
        "slices", sum(len(set(values) - {None}) for values in columns.values()), "slices"
    )
    _refuse_near_twins(columns)
    return columns


def _row_of_each(table: Table, benchmark: Benchmark, samples: Sequence[str]) -> list[int | None]:
    spellings = defaultdict(set)
    for position, sample in enumerate(samples):
        for spelling in benchmark.layout.spellings(sample):
            spellings[spelling].add(position)
    spellings |= {sample: {position} for position, sample in enumerate(samples)}
    by_number = unique_by_number(spellings)  # a spreadsheet drops the zeros of 000123
    rows: list[int | None] = [None] * len(samples)
    unknown = []
    for row, name in enumerate(table.texts("sample")):
        spelt = (name, tidy(name), by_number.get(as_number(name), name))
        positions = next(filter(None, map(spellings.get, spelt)), set[int]())
        if len(positions) > 1:
            meant = some(samples[position] for position in sorted(positions))
            raise refusal("bad-slices", f"line {table.lines[row]}: {name} could be {meant}. Name one in full")
        if not positions:
            unknown.append(f"{name!r} (line {table.lines[row]})")
        for position in positions:
            earlier, others = rows[position], [c for n, c in table.columns.items() if n != "sample"]
            if earlier is not None and any(cells[earlier] != cells[row] for cells in others):
                raise refusal("bad-slices", f"line {table.lines[row]} lists {name} again. Keep one row")
            rows[position] = row
    # Spare rows alone, or unlisted samples alone, are harmless. Both at once are misspellings.
    unlisted = [sample for sample, row in zip(samples, rows, strict=True) if row is None]
    if unlisted and (unknown or len(unlisted) == len(samples)):
        message = f"has no row for {some(unlisted, 3)}, and no sample is named {some(unknown, 3) or 'in it'}"
        raise refusal("bad-slices", f"{message}. Name each sample as in {unlisted[0]}")
    return rows


def _refuse_near_twins(columns: Columns) -> None:
    for name, values in columns.items():
        by_fold: dict[str, str] = {}
        for value in sorted(set(filter(None, values))):
            folded = unicodedata.normalize("NFKC", value).casefold().strip(".,;\0")
            if (twin := by_fold.setdefault(folded, value)) != value:
                raise refusal(
                    "bad-slices", f"column {name} has both {twin!r} and {value!r}. Use one spelling"
                )
