"""The runs of a map that are not background."""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as at  # an unsigned index spares Numba its test for negative ones

from scorer.arrays import Array
from scorer.kernels import kernel
from scorer.masks.runs import RunMap


class Spans(NamedTuple):
    width: int  # of the map
    starts: Array
    stops: Array
    values: Array
    rows: Array  # the first of each row, then their number


def spans_from(least: int, runs: RunMap) -> Spans:
    """The runs whose value is at least so high."""
    return Spans(runs.width, *_spans_from(least, runs.ends, runs.values, runs.rows))


@kernel
def _spans_from(least: int, ends: Array, values: Array, rows: Array) -> tuple[Array, Array, Array, Array]:
    starts, stops = np.empty(ends.size, np.int32), np.empty(ends.size, np.int32)
    kept, before = np.empty(ends.size, np.int32), np.empty(ends.size + 1, np.int32)
    n = start = 0
    for run in range(ends.size):
        stop, value = ends[run], values[run]
        starts[at(n)], stops[at(n)], kept[at(n)], before[run] = start, stop, value, n
        n += value >= least
        start = stop
    before[ends.size] = n
    kept_rows = np.empty(rows.size, np.int32)
    for y in range(rows.size):
        kept_rows[y] = before[at(rows[y])]
    return starts[:n], stops[:n], kept[:n], kept_rows
