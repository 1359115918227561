"""Two run maps of one size, laid over each other. Every mask metric starts here."""

import numpy as np
from numpy import uint64 as at  # an unsigned index spares Numba its test for negative ones

from scorer.arrays import Array, first_from
from scorer.kernels import helper, kernel
from scorer.masks.runs import RunMap, value_count
from scorer.masks.simd import BLOCK, bit_count, lowest_bit, nonzero

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing spreads near keys far apart
LARGEST_TABLE = 1 << 16  # cells


def overlap(a: RunMap, b: RunMap) -> Array:
    """Rows of (value in a, value in b, pixels) for each pair that occurs."""
    _require_one_size(a, b)
    table, bits = _overlap_of_small_values(a.ends, a.values, a.rows, b.ends, b.values, b.rows), 12
    while not len(table):
        table = _overlap(a.ends, a.values, b.ends, b.values, bits)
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
def _overlap_of_small_values(
    a_ends: Array, a_values: Array, a_rows: Array, b_ends: Array, b_values: Array, b_rows: Array
) -> Array:
    """Counts in a table with a cell for every pair; no rows if that would be too large."""
    height, width = value_count(a_values), value_count(b_values)
    if height > LARGEST_TABLE // width:
        return np.empty((0, 3), np.int64)
    pixels = np.zeros(height * width + BLOCK, np.int32)
    maps = a_ends, a_values, b_ends, b_values

    # Each step waits for the one before, so the processor is given two halves of the image at once.
    row = first_from(a_rows, a_ends.size // 2)
    middle = int(a_rows[row])
    upper, lower = (0, 0, 0), (middle, int(b_rows[row]), int(a_ends[middle - 1]) if middle else 0)
    while upper[0] < middle and lower[0] < a_ends.size:
        upper = _step(maps, pixels, width, upper)
        lower = _step(maps, pixels, width, lower)
    while upper[0] < middle:
        upper = _step(maps, pixels, width, upper)
    while lower[0] < a_ends.size:
        lower = _step(maps, pixels, width, lower)

    n = 0
    for first in range(0, height * width, BLOCK):
        n += bit_count(nonzero(pixels, first))
    table, n = np.empty((n, 3), np.int64), 0
    for first in range(0, height * width, BLOCK):
        filled = nonzero(pixels, first)
        while filled:
            cell = first + lowest_bit(filled)
            table[n, 0], table[n, 1], table[n, 2] = cell // width, cell % width, pixels[cell]
            filled &= filled - 1
            n += 1
    return table


@helper
def _step(
    maps: tuple[Array, ...], pixels: Array, width: int, place: tuple[int, int, int]
) -> tuple[int, int, int]:
    """Counts the pixels from a place to the next end of a run in either map."""
    a_ends, a_values, b_ends, b_values = maps
    i, j, position = place
    a_end, b_end = a_ends[at(i)], b_ends[at(j)]
    end = min(a_end, b_end)
    pixels[at(a_values[at(i)] * width + b_values[at(j)])] += end - position
    return i + (a_end <= b_end), j + (b_end <= a_end), end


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
