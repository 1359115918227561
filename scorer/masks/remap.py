"""Give the runs of a map other values, and count the values that it had."""

import numpy as np
from numpy import uint64 as at  # an unsigned index spares Numba its test for negative ones

from scorer.arrays import Array
from scorer.kernels import kernel
from scorer.masks.runs import RunMap

FORBIDDEN = -1


def remap(runs: RunMap, table: Array) -> tuple[RunMap, dict[str, Array], bool]:
    """The new map, the `pixels` of each old `value`, and whether none became FORBIDDEN.

    The table's last entry stands for every value that it is too short for, and negative ones.
    """
    values, census, is_allowed = _look_up(runs.ends, runs.values, table)
    return runs.with_values(values), {"value": census[0], "pixels": census[1]}, is_allowed


@kernel
def _look_up(ends: Array, values: Array, table: Array) -> tuple[Array, Array, bool]:
    found, pixels = np.empty(values.size, np.int32), np.zeros(table.size, np.int64)
    start = 0
    for run in range(values.size):
        value = min(at(values[run]), at(table.size - 1))
        found[run] = table[value]
        pixels[value] += ends[run] - start
        start = ends[run]
    count = 0
    for old in range(table.size):
        count += pixels[old] != 0
    census = np.empty((2, count), np.int64)
    n, is_allowed = 0, True
    for old in range(table.size):
        if pixels[old]:
            census[0, n], census[1, n] = old, pixels[old]
            is_allowed &= table[old] != FORBIDDEN
            n += 1
    return found, census, is_allowed
