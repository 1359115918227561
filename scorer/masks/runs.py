"""The run map, and the way to and from a pixel array."""

import numpy as np
from msgspec import Struct
from numpy import uint64 as at  # an unsigned index spares Numba its test for negative ones

from scorer.arrays import Array, Size
from scorer.kernels import helper, kernel
from scorer.masks.simd import BLOCK, differing, lowest_bit


class RunMap(Struct, frozen=True, eq=False, gc=False):
    """An image as runs of one value, in reading order. No run crosses the end of a row."""

    width: int
    height: int
    ends: Array  # int32: how many pixels there are up to the end of each run
    values: Array  # int32
    rows: Array  # int32: the first run of each row, then the number of runs

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def lengths(self) -> Array:
        return np.diff(self.ends, prepend=0)

    def with_values(self, values: Array) -> RunMap:
        return RunMap(self.width, self.height, self.ends, values, self.rows)

    def to_bytes(self) -> bytes:
        return self.width.to_bytes(4) + self.ends.tobytes() + self.values.tobytes()

    def to_array(self, kind: type = np.int32) -> Array:
        return np.repeat(self.values.astype(kind, copy=False), self.lengths).reshape(self.height, self.width)


def uniform(size: Size, value: int) -> RunMap:
    width, height = size
    rows = np.arange(height + 1, dtype=np.int32)
    return RunMap(width, height, rows[1:] * width, np.full(height, value, np.int32), rows)


def from_array(pixels: Array, most: int = 2**31) -> RunMap:
    """The runs of an array of whole numbers that fit 32 bits. Raises ValueError for any others.

    Past `most` runs it stops early, and only their number means anything.
    """
    return as_whole_numbers(find_runs(pixels, most))


def find_runs(pixels: Array, most: int) -> RunMap:
    """The values keep the array's type. A third axis is of bytes, which are packed into one value."""
    (height, width), step = pixels.shape[:2], pixels.shape[2] if pixels.ndim == 3 else 1
    flat = np.require(pixels, requirements=["C", "A"]).reshape(-1).view(f"u{pixels.itemsize}")
    flat.flags.writeable = False  # one compiled kernel then serves read-only input too
    ends, values, rows = _find_runs(flat, width * step, height, step, most * step)
    if pixels.ndim == 2:
        return RunMap(
            width, height, ends, values != 0 if pixels.dtype == bool else values.view(pixels.dtype), rows
        )
    ends //= step
    is_new = np.diff(ends, prepend=0) > 0  # several channels may change at one pixel
    ends, rows = ends[is_new], np.append(0, is_new.cumsum())[rows].astype(np.int32)
    return RunMap(width, height, ends, pack_channels(flat.reshape(-1, step)[ends - 1]), rows)


def as_whole_numbers(runs: RunMap) -> RunMap:
    values = runs.values
    if values.dtype.kind == "f" and len(odd := values[~np.isfinite(values) | (values != np.rint(values))]):
        raise ValueError(
            f"holds {odd[0]:.4g}, but must hold a whole class id for each pixel. "
            "If these are scores, take their argmax or apply a threshold"
        )
    if (
        not np.can_cast(values.dtype, np.int32)
        and not -(2**31) <= int(values.min()) <= int(values.max()) < 2**31
    ):
        raise ValueError("holds labels that do not fit 32 bits")
    return runs.with_values(values.astype(np.int32))


def pack_channels(pixels: Array) -> Array:
    """The last axis as one little-endian number, such as R + 256 G + 65536 B."""
    packed = np.zeros(pixels.shape[:-1], np.int32)
    for channel in range(pixels.shape[-1]):
        packed |= pixels[..., channel].astype(np.int32) << (8 * channel)
    return packed


@kernel
def value_count(values: Array) -> int:
    """One more than the highest value, taking negative ones for very high."""
    highest = np.uint32(0)
    for i in range(values.size):
        highest = max(highest, np.uint32(values[i]))
    return int(np.int64(highest) + 1)


@helper
def with_room(array: Array, used: int, needed: int) -> Array:
    """The array itself if `needed` more items fit, else a longer one that starts the same."""
    if used + needed <= array.size:
        return array
    longer = np.empty(2 * (used + needed), array.dtype)
    for i in range(used):
        longer[i] = array[i]
    return longer


@kernel
def _find_runs(pixels: Array, width: int, height: int, step: int, most: int) -> tuple[Array, Array, Array]:
    """A run ends where an item differs from the one `step` before it."""
    ends = np.empty(32 * height + width, np.int32)
    values = np.empty(ends.size, pixels.dtype)
    rows = np.zeros(height + 1, np.int32)
    n = 0
    for y in range(height):
        ends, values = with_room(ends, n, width), with_room(values, n, width)
        x, stop = y * width + step, (y + 1) * width
        while x < stop:
            count = min(BLOCK, stop - x)
            changes = 0
            if x + BLOCK <= pixels.size:
                changes = differing(pixels, x, x - step)
            else:
                for i in range(count):
                    changes |= (pixels[x + i] != pixels[x + i - step]) << i
            if count < BLOCK:
                changes &= (1 << count) - 1
            while changes:
                ends[at(n)] = x + lowest_bit(changes)
                n += 1
                changes &= changes - 1
            x += BLOCK
        ends[n] = stop
        n += 1
        rows[y + 1] = n
        for run in range(rows[y], n):  # while the row is still in the processor's cache
            values[at(run)] = pixels[at(ends[at(run)] - 1)]
        if n > most:
            break
    return ends[:n], values[:n], rows
