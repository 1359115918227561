"""One submission's figures: in total, on each slice, and in each resample."""

from typing import NamedTuple

import numpy as np

from scorer.arrays import Array, Floats
from scorer.benchmarks.base import Benchmark, RecordsByName
from scorer.limits import one_large_thing
from scorer.metrics.base import Matrix
from scorer.metrics.figures import Figure, Name, Values, flatten
from scorer.metrics.weights import AllButOne
from scorer.results.slices import Grouping

BYTES_PER_CELL = 32  # of the table of slices by names, while it is made
MANY_CLASSES = 200  # past this, a slice has no figures for a class that does not occur in it
SLICES_AT_A_TIME = 100
WORST_SAMPLES = 3


class Worst(NamedTuple):
    """The samples without which a figure would be best, and by how much."""

    figure: str
    positions: list[int]
    costs: list[float]


class Summary(NamedTuple):
    figures: list[Figure]
    values: Floats  # for each of `names`
    slice_values: Floats
    slice_places: Array | None  # where those lie in a table of slices by names. None if they fill it
    resamples: Floats | None  # of the figure that ranks
    confusion: Matrix | None
    worst: Worst | None = None
    curves: dict[str, dict[str, Floats]] | None = None  # by the name of their metric

    @property
    def names(self) -> list[Name]:
        return [name for figure in self.figures for name in figure.names]

    def slice_cells(self) -> tuple[Array, Array]:
        """The slice and the name of each of `slice_values`."""
        places = np.arange(len(self.slice_values)) if self.slice_places is None else self.slice_places
        return np.divmod(places, max(1, len(self.values)))

    def narrowed(self, figures: list[Figure]) -> Summary:
        """With only these figures, or only some of their classes."""
        if figures == self.figures:
            return self
        kept = {name for figure in figures for name in figure.names}
        is_kept, (rows, columns) = np.array([name in kept for name in self.names], bool), self.slice_cells()
        places = (rows * is_kept.sum() + np.cumsum(is_kept)[columns] - 1)[is_kept[columns]]
        slice_values = self.slice_values[is_kept[columns]]
        return self._replace(
            figures=figures, values=self.values[is_kept], slice_values=slice_values, slice_places=places
        )

    def by_slice(self, name: Name, slices: int) -> Floats:
        values, (rows, columns) = np.full(slices, np.nan), self.slice_cells()
        if name in self.names:
            is_own = columns == self.names.index(name)
            values[rows[is_own]] = self.slice_values[is_own]
        return values


def summarise(
    benchmark: Benchmark, grouping: Grouping, records: RecordsByName, resample: str | None
) -> Summary:
    """`resample` names the figure to get an interval for."""
    cells = len(grouping.slices) * sum(len(figure.names) for figure in benchmark.figures)
    with one_large_thing(BYTES_PER_CELL * cells):
        return _summarise(benchmark, grouping, records, resample)


def _summarise(
    benchmark: Benchmark, grouping: Grouping, records: RecordsByName, resample: str | None
) -> Summary:
    values = benchmark.compute(records, grouping.total_and_slices)
    figures = [figure for figure in benchmark.figures if figure.key in values]
    if any(len(figure.classes or ()) > MANY_CLASSES for figure in figures):
        slice_values, places = _where_classes_occur(figures, values)
    else:
        slice_values, places = _rows(figures, values, slice(1, None)).ravel(), None
    resamples = None
    if resample and grouping.resamples and benchmark.figure(resample) in figures:
        resamples = benchmark.compute_one(records, grouping.resamples, resample)
    matrices = (
        metric.matrix(records[name]) for name, metric in benchmark.counting.items() if name in records
    )
    return Summary(
        figures,
        _rows(figures, values, slice(1))[0],
        slice_values,
        places,
        resamples,
        next(filter(None, matrices), None),
    )


def with_findings(summary: Summary, benchmark: Benchmark, samples: int, records: RecordsByName) -> Summary:
    """Adds what only the report shows."""
    curves = {
        name: metric.curves(records[name]) for name, metric in benchmark.counting.items() if name in records
    }
    totals = dict(zip(summary.names, summary.values.tolist(), strict=True))
    measured = (name for name in benchmark.headline if not np.isnan(totals.get((name, None), np.nan)))
    name = next(measured, benchmark.headline[0])
    gains = benchmark.compute_one(records, AllButOne(samples), name) - totals.get((name, None), np.nan)
    costs = benchmark.figure(name).sign * gains
    positions = np.argsort(-costs, kind="stable")[:WORST_SAMPLES]
    worst = Worst(name, positions.tolist(), costs[positions].tolist())
    return summary._replace(worst=worst, curves={name: own for name, own in curves.items() if own})


def _rows(figures: list[Figure], values: Values, questions: slice) -> Floats:
    return flatten(figures, {key: own[questions] for key, own in values.items()})[1]


def _where_classes_occur(figures: list[Figure], values: Values) -> tuple[Floats, Array]:
    """The slices' values and their places. The whole table, which is mostly empty, is never made."""
    is_kept = _occurs(figures, values)
    parts = (slice(start, start + SLICES_AT_A_TIME) for start in range(1, len(is_kept), SLICES_AT_A_TIME))
    kept = [_rows(figures, values, part)[is_kept[part]] for part in parts]
    return np.concatenate([np.zeros(0), *kept]), np.flatnonzero(is_kept[1:])


def _occurs(figures: list[Figure], values: Values) -> Array:
    """For each question and name, whether any figure says something of its class."""
    of_classes: dict[tuple[str, ...], Array] = {}
    for figure in figures:
        own, classes = values[figure.key], tuple(figure.classes or ())
        if classes:
            of_classes[classes] = of_classes.get(classes, False) | (
                own != 0 if figure.is_count else ~np.isnan(own)
            )
    always = np.ones(len(values[figures[0].key]), bool)
    return np.column_stack([of_classes[tuple(f.classes)] if f.classes else always for f in figures])
