"""Two run maps of one size, laid over each other. Every mask metric starts here."""

import numpy as np
from numpy import uint64 as at  # an unsigned index spares Numba its test for negative ones

from scorer.arrays import Array, kernel
from scorer.masks.runs import RunMap

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing spreads near keys far apart


def overlap(a: RunMap, b: RunMap) -> Array:
    """Rows of (value in a, value in b, pixels) for each pair that occurs, first seen first."""
    _require_one_size(a, b)
    bits = 12
    while not len(table := _overlap(a.ends, a.values, b.ends, b.values, bits)):
        bits += 3
    return table


def combine(a: RunMap, b: RunMap, table: Array) -> RunMap:
    """The map whose value is `table[value in a, value in b]`. The table must cover both."""
    _require_one_size(a, b)
    return RunMap(*a.size, *_combine(a.ends, a.values, b.ends, b.values, table, *a.size))


def _require_one_size(a: RunMap, b: RunMap) -> None:
    if a.size != b.size:
        raise ValueError(f"cannot lay a map of {a.size} over one of {b.size}")


@kernel
def _overlap(a_ends: Array, a_values: Array, b_ends: Array, b_values: Array, bits: int) -> Array:
    """Counts in a hash table of 2**bits slots; no rows if that proves too small."""
    mask = (1 << bits) - 1
    slots = np.zeros((mask + 1, 2), np.int64)  # pair, pixels
    order = np.empty(mask // 4, np.int32)
    i = j = n = position = 0
    while i < a_ends.size:
        a_end, b_end = a_ends[at(i)], b_ends[at(j)]
        pair = (np.int64(a_values[at(i)]) << 32) | np.int64(np.uint32(b_values[at(j)]))
        slot = np.int64((at(pair) * GOLDEN) >> at(64 - bits))
        while slots[at(slot), 0] != pair and slots[at(slot), 1]:
            slot = (slot + 1) & mask
        if not slots[at(slot), 1]:
            if n == order.size:
                return np.empty((0, 3), np.int64)
            slots[at(slot), 0], order[n] = pair, slot
            n += 1
        end = min(a_end, b_end)
        slots[at(slot), 1] += end - position
        position = end
        i += a_end <= b_end
        j += b_end <= a_end
    table = np.empty((n, 3), np.int64)
    for row in range(n):
        pair = slots[order[row], 0]
        table[row, 0], table[row, 1], table[row, 2] = pair >> 32, np.int32(pair), slots[order[row], 1]
    return table


@kernel
def _combine(
    a_ends: Array, a_values: Array, b_ends: Array, b_values: Array, table: Array, width: int, height: int
) -> tuple[Array, Array, Array]:
    ends = np.empty(a_ends.size + b_ends.size, np.int32)
    values = np.empty(ends.size, np.int32)
    rows = np.zeros(height + 1, np.int32)
    i = j = n = end = 0
    for y in range(height):
        last = -1
        while end < (y + 1) * width:
            a_end, b_end = a_ends[at(i)], b_ends[at(j)]
            end, value = min(a_end, b_end), table[at(a_values[at(i)]), at(b_values[at(j)])]
            n += value != last
            ends[at(n - 1)] = end
            values[at(n - 1)] = last = value
            i += a_end <= b_end
            j += b_end <= a_end
        rows[y + 1] = n
    return ends[:n], values[:n], rows
