"""The two things that every metric speaks in: tallies, and the figures made from them."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from scorer.arrays import Array, Floats, ranges

Key = tuple[str, str | None]  # metric, class


class Tally(NamedTuple):
    """One sample's additive counts. A benchmark numbers its cells; each has a row of values."""

    cells: Array  # int32
    values: Floats  # whole numbers are exact up to 2**53


def nonzero_tally(values: Floats) -> Tally:
    """The tally of a table that has a row for every cell."""
    cells = np.flatnonzero(values.any(axis=1))
    return Tally(cells.astype(np.int32), values[cells])


class Tallies(NamedTuple):
    """The tallies of many samples, end to end."""

    lengths: Array  # int32: how many cells each sample has
    cells: Array
    values: Floats

    @classmethod
    def join(cls, tallies: Sequence[Tally]) -> "Tallies":
        lengths = np.array([len(tally.cells) for tally in tallies], np.int32)
        return cls(lengths, *map(np.concatenate, zip(*tallies, strict=True)))

    @property
    def samples(self) -> Array:
        """The sample of each row."""
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)

    def between(self, start: int, stop: int) -> "Tallies":
        rows = slice(self.lengths[:start].sum(), self.lengths[:stop].sum())
        return Tallies(self.lengths[start:stop], self.cells[rows], self.values[rows])

    def take(self, positions: Array) -> "Tallies":
        rows = ranges((np.cumsum(self.lengths) - self.lengths)[positions], self.lengths[positions])
        return Tallies(self.lengths[positions], self.cells[rows], self.values[rows])

    def dense(self, cell_count: int) -> Floats:
        """A row for each sample, holding every cell's values."""
        table = np.zeros((len(self.lengths), cell_count, self.values.shape[1]))
        table[self.samples, self.cells] = self.values
        return table.reshape(len(table), -1)

    def total(self, cell_count: int) -> Floats:
        """Each cell's first value, summed over the samples."""
        return np.bincount(self.cells, self.values[:, 0], cell_count).astype(np.float64)


class Figure(NamedTuple):
    """One metric for any number of totals. NaN means undefined."""

    metric: str
    values: Floats  # if there are classes, they are the last axis
    classes: Sequence[str] | None = None


def flatten(figures: Iterable[Figure]) -> tuple[list[Key], Floats]:
    """Summaries first, then per-class figures, side by side on the last axis."""
    ordered = sorted(figures, key=lambda figure: figure.classes is not None)
    keys: list[Key] = []
    for metric, _, classes in ordered:
        keys += [(metric, None)] if classes is None else [(metric, name) for name in classes]
    columns = [f.values[..., None] if f.classes is None else f.values for f in ordered]
    return keys, np.concatenate(columns, axis=-1)


def key_name(key: Key) -> str:
    return key[0] if key[1] is None else f"{key[0]}/{key[1]}"


def by_name(keys: Sequence[Key], values: Floats) -> dict[str, float | None]:
    return {key_name(k): None if math.isnan(v) else v for k, v in zip(keys, values.tolist(), strict=True)}


def pick(figures: Iterable[Figure], name: str) -> Floats | None:
    """The values of `metric` or `metric/class`, if there are any."""
    metric, _, of_class = name.partition("/")
    for figure in figures:
        if figure.metric == metric and figure.classes is None and not of_class:
            return figure.values
        if figure.metric == metric and of_class in (figure.classes or ()):
            return figure.values[..., list(figure.classes or ()).index(of_class)]
    return None


def split_last(totals: Floats, width: int) -> Floats:
    """Counters laid out as `width` values a class, as `width` arrays over the classes."""
    return np.moveaxis(totals.reshape(*totals.shape[:-1], -1, width), -1, 0)
