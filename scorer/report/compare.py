"""Two entries of one run, or the same entries in two runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from scorer.arrays import Array, Floats
from scorer.benchmarks.base import Benchmark, RecordsByName
from scorer.formats import parquet
from scorer.metrics.figures import Name, flatten, parse_name, spelt
from scorer.metrics.records import Records
from scorer.metrics.weights import OneSwapped, Resamples, Subsets
from scorer.problems import ScorerError
from scorer.results import intervals
from scorer.results.slices import Grouping
from scorer.results.stored import StoredRun

MOVERS = 10


class Comparison(NamedTuple):
    metric: str
    figures: pa.Table  # metric, class, a, b, difference (a less b), ci_low, ci_high
    p_a_better: float | None
    movers: pa.Table  # sample, a, b, effect: how much of the difference that sample makes
    grouping: Grouping  # of the samples that were used


def compare_entries(
    stored: StoredRun, a: str, b: str, metric: str | None = None, only: Sequence[str] = ()
) -> Comparison:
    benchmark, positions = stored.benchmark, stored.grouping.select(only)
    grouping = stored.grouping.restricted(benchmark, positions)
    metric = metric or stored.rank_by
    figure = benchmark.figure(metric)
    sides = [stored.tallies(name).records(positions) for name in (a, b)]
    keys = _compared(benchmark) | {figure.key}
    totals = [benchmark.compute(records, Subsets(), keys) for records in sides]
    keys &= totals[0].keys() & totals[1].keys()
    if figure.key not in keys:
        raise ScorerError(f"{a} and {b} do not both have {metric}. Choose another with --metric")
    figures = [figure for figure in benchmark.figures if figure.key in keys]
    (names, of_a), (_, of_b) = (flatten(figures, values) for values in totals)

    ends, chance = np.full((len(names), 2), np.nan), None
    if resamples := grouping.resamples:
        drawn_a, drawn_b = (flatten(figures, benchmark.compute(side, resamples, keys))[1] for side in sides)
        ends = np.array([intervals.interval(lead) for lead in (drawn_a - drawn_b).T], float)
        column, sign = names.index(parse_name(metric)), figure.sign
        chance = intervals.chance_of_beating(sign * drawn_a[:, column], sign * drawn_b[:, column])
    numbers = map(parquet.nullable, (of_a[0], of_b[0], of_a[0] - of_b[0], *ends.T))
    headings = ("metric", "class", "a", "b", "difference", "ci_low", "ci_high")
    table = pa.table([*map(list, zip(*names, strict=True)), *numbers], headings)
    return Comparison(metric, table, chance, _movers(benchmark, grouping, sides, metric), grouping)


def _compared(benchmark: Benchmark) -> set[str]:
    """The keys of the headline figures, and of those for each class that go with them."""
    by_class = benchmark.compared_by_class or benchmark.class_headline[:1]
    return {*benchmark.headline, *(f"{name}/CLASS" for name in by_class)}


@dataclass(frozen=True)
class _Alternating:
    """Two submissions' records, as OneSwapped takes them."""

    first: Iterable[Records]
    other: Iterable[Records]
    samples: int

    def __iter__(self) -> Iterator[Records]:
        for first, other in zip(self.first, self.other, strict=True):
            yield first
            yield replace(other, samples=other.samples + self.samples)


def _movers(
    benchmark: Benchmark, grouping: Grouping, sides: Sequence[RecordsByName], metric: str
) -> pa.Table:
    """A sample's effect is what the first entry would lose with the other's prediction for it."""
    count, (first, other) = len(grouping.samples), sides
    both = {name: _Alternating(first[name], other[name], count) for name in first.keys() & other.keys()}
    swapped = benchmark.compute_one(both, OneSwapped(count), metric)
    effects = benchmark.compute_one(first, Subsets(), metric) - swapped
    moved = [p for p in np.argsort(-np.abs(effects), kind="stable")[:MOVERS].tolist() if effects[p]]
    members = np.zeros((1, count), np.int32)
    members[0, moved] = np.arange(1, len(moved) + 1)
    own = [parquet.nullable(benchmark.compute_one(side, Subsets(members), metric)[1:]) for side in sides]
    samples = pa.array([grouping.samples[position] for position in moved], pa.string())
    return pa.table([samples, *own, parquet.nullable(effects[moved])], ("sample", "a", "b", "effect"))


def compare_runs(first: StoredRun, second: StoredRun, only: Sequence[str] = ()) -> pa.Table:
    """Each figure of the entries that both runs scored, with its two ranks, its change and an interval.

    Units of the same name are drawn together, such as an xBD tile and the xFBD samples made from it.
    """
    entries = [name for name in first.scored if name in second.scored]
    if not entries:
        raise ScorerError("the two runs have no scored submission of the same name")
    return changes_between(first, second, [run.grouping.select(only) for run in (first, second)], entries)


def changes_between(
    first: StoredRun,
    second: StoredRun,
    chosen: Sequence[Array | None],
    entries: Sequence[str],
    figures: Sequence[str] = (),
) -> pa.Table:
    """On the `chosen` samples of each run. Without `figures`, it is of those that runs are compared by."""
    groupings = [
        run.grouping.restricted(run.benchmark, own) for run, own in zip((first, second), chosen, strict=True)
    ]
    draws = _shared_resamples([first.benchmark, second.benchmark], groupings)
    rows = []
    for entry in entries:
        before, after = (
            _figures(*side, entry, figures) for side in zip((first, second), chosen, draws, strict=True)
        )
        for name in (name for name in before if name in after and (not figures or spelt(name) in figures)):
            change = after[name] - before[name]
            values = {"first": before[name][0], "second": after[name][0], "change": change[0]}
            ends = dict(zip(("ci_low", "ci_high"), intervals.interval(change[1:]), strict=True))
            rows.append({"submission": entry, "metric": name[0], "class": name[1], **values, **ends})
    if not rows:
        raise ScorerError(f"{first.benchmark.name} and {second.benchmark.name} have no figure in common")
    _add_ranks(rows, first.benchmark)
    texts = {
        name: pa.array([row[name] for row in rows], pa.string()) for name in ("submission", "metric", "class")
    }
    numbers = {
        name: parquet.nullable(np.array([row[name] for row in rows], float))
        for name in ("first", "second", "change", "ci_low", "ci_high")
    }
    ranks = {
        name: pa.array([row[name] for row in rows], pa.int64()) for name in ("first_rank", "second_rank")
    }
    return pa.table(texts | numbers | ranks)


def _shared_resamples(
    benchmarks: Sequence[Benchmark], groupings: Sequence[Grouping]
) -> list[Resamples | None]:
    if not all(grouping.resamples for grouping in groupings):
        return [None, None]
    units = [
        [b.layout.unit(sample)[1] for sample in g.samples] for b, g in zip(benchmarks, groupings, strict=True)
    ]
    number_of = {unit: number for number, unit in enumerate(sorted({*units[0], *units[1]}))}
    return [Resamples(np.array([number_of[unit] for unit in own]), len(number_of)) for own in units]


def _add_ranks(rows: list[dict[str, Any]], benchmark: Benchmark) -> None:
    by_figure = defaultdict(list)
    for row in rows:
        by_figure[spelt((row["metric"], row["class"]))].append(row)
    for name, own in by_figure.items():
        sign = benchmark.figure(name).sign
        for side in "first", "second":
            places = intervals.ranks(sign * np.array([[row[side] for row in own]]))[0].tolist()
            for row, place in zip(own, places, strict=True):
                row[f"{side}_rank"] = None if np.isnan(row[side]) else place


def _figures(
    stored: StoredRun, positions: Array | None, resamples: Resamples | None, entry: str, asked: Sequence[str]
) -> dict[Name, Floats]:
    """The total and then the resamples. Two runs may have other samples, so these are the fair forms."""
    benchmark = replace(
        stored.benchmark, metrics=[metric.across_sets() for metric in stored.benchmark.metrics]
    )
    keys = {benchmark.figure(name).across_sets or name for name in benchmark.headline}
    keys |= {f"{name}/CLASS" for name in benchmark.compared_by_class}
    keys = {benchmark.figure(name).key for name in asked} or keys
    records = stored.tallies(entry).records(positions)
    figures = [f for f in benchmark.figures if f.key in keys]
    tables = [flatten(figures, benchmark.compute(records, by, keys)) for by in (Subsets(), resamples) if by]
    return dict(zip(tables[0][0], np.vstack([values for _, values in tables]).T, strict=True))
