"""From a PNG's filtered rows straight to runs, without making pixels.

Filtered label rows are almost all zero. A row can change value only at an *event*: where its
residual says so, or where the row above changes. Events are found 64 bytes at a time as bits,
then listed. The filter is evaluated only there, and the run is extended in between.

A pixel of up to four bytes is held as one little-endian number, and filtered in one go.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy import uint64 as at  # an unsigned index spares Numba its test for negative ones

from scorer.arrays import Array
from scorer.kernels import helper, kernel
from scorer.masks.runs import with_room
from scorer.masks.simd import BLOCK, bit_count, differing, either, four_bytes, lowest_bit, nonzero

NONE, SUB, UP, AVERAGE, PAETH = range(5)
AT_A_TIME = 4  # events of a block that are listed without a branch


@helper
def _predict(method: int, left: int, up: int, corner: int, depth: int) -> int:
    if method == AVERAGE:
        return (left & up) + (((left ^ up) & 0xFEFEFEFE) >> 1)
    if method == NONE:
        return 0
    if (left == corner) | (up == corner) | (left == up):  # Paeth, except where three labels meet
        return either(left == corner, up, left)
    predicted = 0
    for shift in range(0, 8 * depth, 8):
        a, b, c = (left >> shift) & 255, (up >> shift) & 255, (corner >> shift) & 255
        to_a, to_b, to_c = abs(b - c), abs(a - c), abs(a + b - 2 * c)
        predicted |= either(to_a <= min(to_b, to_c), a, either(to_b <= to_c, b, c)) << shift
    return predicted


@helper
def _with_residual(predicted: int, source: Array, start: int, depth: int) -> int:
    """Sums of bytes modulo 256, with no carry from one into the next."""
    residual = four_bytes(source, start)
    if depth == 1:
        return (predicted + residual) & 255
    sums = ((predicted & 0x7F7F7F7F) + (residual & 0x7F7F7F7F)) ^ ((predicted ^ residual) & 0x80808080)
    return sums & ((1 << (8 * depth)) - 1)


@helper
def _mark_events(source: Array, start: int, method: int, depth: int, marks: Array, from_above: Array) -> None:
    """Sets a bit in `marks` for the first byte of each pixel that has an event. It clears `from_above`."""
    step = BLOCK // depth * depth
    # None and Up repeat a value by repeating its residual; Sub and Paeth by a zero.
    if method == NONE or method == UP:  # noqa: SIM109
        for block in range(marks.size):
            marks[block] = differing(source, start + block * step, start + block * step - depth)
    else:
        for block in range(marks.size):
            marks[block] = nonzero(source, start + block * step)
    marks[0] |= 1
    first_bytes = 0
    for byte in range(0, step, depth):
        first_bytes |= 1 << byte
    everywhere, inherited = -(method == AVERAGE), -(method >= UP)
    for block in range(marks.size):
        own = marks[block] | everywhere
        for _ in range(1, depth):
            own |= own >> 1
        marks[block] = (own & first_bytes) | (from_above[block] & inherited)
        from_above[block] = 0


@helper
def _list_events(marks: Array, step: int, busy: Array, events: Array) -> int:
    """Fills `events` with the offsets of the marked bytes, and returns their number."""
    blocks = count = 0
    for block in range(marks.size):
        busy[at(blocks)] = block
        blocks += marks[block] != 0
    for i in range(blocks):
        bits, offset = marks[at(busy[i])], busy[i] * step
        listed, count = count, count + bit_count(bits)
        while listed < count:
            for _ in range(AT_A_TIME):
                events[at(listed)] = offset + lowest_bit(bits)
                bits &= bits - 1
                listed += 1
    return count


@cache
def unfilter_for(depth: int) -> Callable[[Array, int, int, int], tuple[Array, Array, Array]]:
    """A kernel for pixels of so many bytes."""
    step = BLOCK // depth * depth

    @kernel
    def unfilter(data: Array, width: int, height: int, most: int) -> tuple[Array, Array, Array]:
        """The ends, values and rows of `height` filtered rows of `width` pixels.

        `data` must be exactly that long. After an unknown filter type there are no runs.
        Past `most` runs it stops early, and only their number means anything.
        """
        stride = width * depth + 1
        blocks = (width * depth + step - 1) // step
        inside_last_block = (2 << ((width * depth - 1) % step)) - 1
        last_unpadded = height - 1 - (BLOCK + stride) // stride
        padded = np.empty(stride + 3 * BLOCK, np.uint8)
        marks, busy = np.empty(blocks, np.int64), np.empty(blocks + 1, np.int64)
        starts = np.empty(blocks, np.int64)  # of the runs in the last row, as bits
        events = np.empty(width + AT_A_TIME, np.int64)
        ends = np.empty(32 * height + width + 1, np.int32)
        values, rows = np.empty(ends.size, np.int32), np.empty(height + 1, np.int32)
        for block in range(blocks):
            starts[block] = 0
        n = values[0] = rows[0] = 0  # run 0 stands for the zeros above the first row

        # The outer loop alone swaps arrays, as Numba counts references wherever that might happen.
        y = 0
        while y < height and n <= most:
            ends, values = with_room(ends, n + 1, width), with_room(values, n + 1, width)
            source, start, last = data, y * stride + 1, last_unpadded
            if start < depth or y > last:  # loads overshoot a row at both ends
                for i in range(stride - 1):
                    padded[BLOCK + i] = data[start + i]
                source, start, last = padded, BLOCK, y
            room = min(most, ends.size - 1 - width)
            while y <= last and n <= room:
                method, first = int(data[y * stride]), y * width
                if method > PAETH:
                    return ends[:0], ends[:0], rows
                _mark_events(source, start, method, depth, marks, starts)
                marks[blocks - 1] &= inside_last_block
                count = _list_events(marks, step, busy, events)
                above, ends[n] = np.int64(rows[y - 1]) if y else 0, first
                # Sub and Up have loops of their own, as the general one is slow on noisy rows.
                if method == SUB:
                    left = 0
                    for i in range(count):  # each event opens a run
                        ends[at(n)] = first + np.int64(at(events[i]) // at(depth))
                        n += 1
                        values[at(n)] = left = _with_residual(left, source, start + events[i], depth)
                elif method == UP:
                    left = -1  # which no pixel is, so the first opens a run
                    for i in range(count):
                        position = first + np.int64(at(events[i]) // at(depth))
                        above += ends[at(above)] == position - width
                        up = int(values[at(above)]) & 0xFFFFFFFF
                        value = _with_residual(up, source, start + events[i], depth)
                        ends[at(n)] = position
                        n += value != left
                        values[at(n)] = left = value
                else:
                    left, up, opening = 0, 0, 1
                    for i in range(count):
                        position = first + np.int64(at(events[i]) // at(depth))
                        above += ends[at(above)] == position - width
                        corner, up = up, int(values[at(above)]) & 0xFFFFFFFF
                        predicted = _predict(method, left, up, corner, depth)
                        value = _with_residual(predicted, source, start + events[i], depth)
                        ends[at(n)] = position
                        n += (value != left) | opening
                        values[at(n)] = left = value
                        opening = 0
                if y + 1 < height and data[(y + 1) * stride] >= UP:
                    for run in range(rows[y], n):
                        offset = at((ends[at(run)] - first) * depth)
                        starts[offset // at(step)] |= 1 << np.int64(offset % at(step))
                y, start = y + 1, start + stride
                rows[y] = n
        ends[n] = width * height
        return ends[1 : n + 1], values[1 : n + 1], rows

    return unfilter


@kernel
def unpack(
    byte_ends: Array, bytes_: Array, byte_rows: Array, width: int, bits: int, most: int
) -> tuple[Array, Array, Array]:
    """Runs of bytes that each hold several pixels of `bits` bits, as runs of pixels."""
    per_byte, mask = 8 // bits, (1 << bits) - 1
    stride = (width + per_byte - 1) // per_byte
    ends = np.empty(byte_ends.size + width, np.int32)
    values = np.empty(ends.size, np.int32)
    rows = np.zeros(byte_rows.size, np.int32)
    n = 0
    for y in range(rows.size - 1):
        ends, values = with_room(ends, n, width), with_room(values, n, width)
        x, last = 0, -1
        for run in range(byte_rows[y], byte_rows[y + 1]):
            byte = bytes_[run]
            stop = min(width, (byte_ends[run] - y * stride) * per_byte)
            one_value = byte == (byte & mask) * (255 // mask)
            while x < stop:
                value = (byte >> (8 - bits - ((x * bits) & 7))) & mask
                x = stop if one_value else x + 1
                n += value != last
                ends[n - 1] = y * width + x
                values[n - 1] = last = value
        rows[y + 1] = n
        if n > most:
            break
    return ends[:n], values[:n], rows
