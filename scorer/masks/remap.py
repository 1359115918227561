"""Give the runs of a map other values."""

import numpy as np
from numpy import uint64 as at  # an unsigned index spares Numba its test for negative ones

from scorer.arrays import Array, kernel
from scorer.masks.runs import RunMap

FORBIDDEN = -1


class ForbiddenValues(ValueError):
    def __init__(self, values: Array) -> None:
        super().__init__(values)
        self.values = values


def remap(runs: RunMap, table: Array) -> RunMap:
    """The table's last entry stands for every value that it is too short for, and negative ones."""
    values, is_allowed = _look_up(runs.values, table)
    if not is_allowed:
        raise ForbiddenValues(np.unique(runs.values[values == FORBIDDEN]))
    return runs.with_values(values)


@kernel
def _look_up(values: Array, table: Array) -> tuple[Array, bool]:
    found = np.empty(values.size, np.int32)
    lowest = 0
    for i in range(values.size):
        found[i] = table[min(at(values[i]), at(table.size - 1))]
        lowest = min(lowest, found[i])
    return found, lowest != FORBIDDEN
