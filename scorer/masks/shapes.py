"""Masks that may cover each other, so that they are held as spans of pixels and not as one map."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import uint64 as at  # an unsigned index spares Numba its test for negative ones

from scorer.arrays import Array, Floats, Size, first_from, ranges
from scorer.kernels import kernel
from scorer.masks.runs import RunMap, from_array, with_room
from scorer.masks.simd import BLOCK, lowest_bit, nonzero
from scorer.masks.spans import Spans


@dataclass(frozen=True)
class Shapes:
    edges: Array  # int32: the start and the stop of each span, one shape after another
    first: Array  # int64: where each shape's edges begin, then their number
    by_column: bool = False  # whether pixels are numbered down the columns, as in COCO, or along the rows

    @classmethod
    def of_spans(cls, spans: Spans, owners: Array, count: int, by_column: bool = False) -> Shapes:
        """`owners` gives the shape of each span."""
        order = np.argsort(owners, kind="stable")
        edges = np.column_stack([spans.starts[order], spans.stops[order]]).ravel()
        return cls(edges, 2 * np.searchsorted(owners[order], np.arange(count + 1)), by_column)

    @classmethod
    def of_edges(cls, edges: Sequence[Array], by_column: bool = False) -> Shapes:
        pieces = [np.zeros(0, np.int32), *edges]
        return cls(np.concatenate(pieces), np.cumsum(list(map(len, pieces))), by_column)

    def take(self, chosen: Array) -> Shapes:
        lengths = self.first[chosen + 1] - self.first[chosen]
        return Shapes(
            self.edges[ranges(self.first[chosen], lengths)], np.append(0, lengths.cumsum()), self.by_column
        )

    def boxes(self, size: Size) -> Floats:
        """x, y, width and height. That of an empty shape is all zeros."""
        boxes = _boxes(self.edges, self.first, size[1] if self.by_column else size[0])
        return boxes[:, [1, 0, 3, 2]] if self.by_column else boxes

    def painted(self, size: Size, values: Array, background: int) -> RunMap:
        """Each shape in its value. Later ones cover earlier ones."""
        distinct, numbers = np.unique(np.append(values, background), return_inverse=True)
        canvas = np.full(size if self.by_column else size[::-1], numbers[-1], np.uint16)
        _paint(canvas.reshape(-1), self.edges, self.first, numbers)
        if self.by_column:
            import cv2  # which transposes several times as fast as NumPy

            canvas = np.asarray(cv2.transpose(canvas))
        runs = from_array(canvas)
        return runs.with_values(distinct.astype(np.int32)[runs.values])

    def __len__(self) -> int:
        return len(self.first) - 1

    @cached_property
    def areas(self) -> Array:
        return _areas(self.edges, self.first)

    @property
    def owners(self) -> Array:
        """The shape of each span."""
        return np.arange(len(self)).repeat((self.first[1:] - self.first[:-1]) // 2)

    def pixels(self) -> tuple[Array, Array]:
        """Each pixel's number, and its shape."""
        starts = self.edges[::2].astype(np.int64)
        lengths = self.edges[1::2] - starts
        return ranges(starts, lengths), np.repeat(self.owners, lengths)

    @cached_property
    def _sorted_spans(self) -> tuple[Array, Array, Array, Array]:
        """Their starts, stops and shapes, and how far any has reached so far."""
        keys = _span_keys(self.edges)
        keys.sort()
        return _in_order(keys, self.edges, self.first)

    def overlaps(self, others: Shapes, least_share: Floats | float = 0) -> tuple[Array, Array, Array]:
        """Each other shape, own shape and their pixels, where they share more than that much of the other."""
        assert self.by_column == others.by_column
        least = least_share * np.maximum(others.areas, 1.0)
        return _overlaps(others.edges, others.first, least, *self._sorted_spans, self.areas)


def edges_of(mask: RunMap) -> Array:
    """Of its pixels that are not zero."""
    kept = np.flatnonzero(mask.values)
    return np.column_stack([np.where(kept > 0, mask.ends[kept - 1], 0), mask.ends[kept]]).ravel()


@kernel
def lift(canvas: Array, width: int, left: int, top: int, right: int, bottom: int) -> Array:
    """The edges of what is drawn in that part of a flat canvas, which is wiped. It needs a BLOCK to spare."""
    edges, n = np.empty(max(0, bottom - top) * max(0, right - left + 1) + 1, np.int32), 0
    for y in range(top, bottom):
        start, stop, carried = y * width + left, y * width + right, 0
        for first in range(start, stop, BLOCK):
            count = min(BLOCK, stop - first)
            drawn = nonzero(canvas, first)
            changes = (drawn ^ (drawn << 1 | carried)) & ((2 << (count - 1)) - 1)
            carried = (drawn >> (count - 1)) & 1
            while changes:
                edges[at(n)] = first + lowest_bit(changes)
                changes &= changes - 1
                n += 1
        edges[at(n)] = stop
        n += carried
        for position in range(start, stop):
            canvas[at(position)] = 0
    return edges[:n].copy()


@kernel
def _paint(canvas: Array, edges: Array, first: Array, values: Array) -> None:
    for shape in range(first.size - 1):
        for edge in range(first[shape], first[shape + 1], 2):
            canvas[edges[edge] : edges[edge + 1]] = values[shape]


@kernel
def _areas(edges: Array, first: Array) -> Array:
    areas = np.zeros(first.size - 1, np.int64)
    for shape in range(areas.size):
        for edge in range(first[shape], first[shape + 1], 2):
            areas[shape] += edges[edge + 1] - edges[edge]
    return areas


@kernel
def _boxes(edges: Array, first: Array, line: int) -> Floats:
    boxes = np.zeros((first.size - 1, 4))
    for shape in range(len(boxes)):
        low, high, first_line, last_line = line, -1, -1, -1
        for edge in range(first[shape], first[shape + 1], 2):
            if edges[edge] < edges[edge + 1]:
                start_line, start = divmod(edges[edge], line)
                last_line, last = divmod(edges[edge + 1] - 1, line)
                first_line = start_line if first_line < 0 else first_line
                low, high = (min(low, start), max(high, last)) if start_line == last_line else (0, line - 1)
        if high >= 0:
            boxes[shape, 0], boxes[shape, 1] = low, first_line
            boxes[shape, 2], boxes[shape, 3] = high - low + 1, last_line - first_line + 1
    return boxes


@kernel
def _span_keys(edges: Array) -> Array:
    """Its start and then its number. NumPy sorts values several times as fast as it sorts positions."""
    keys = np.empty(edges.size // 2, np.int64)
    for span in range(keys.size):
        keys[span] = np.int64(edges[2 * span]) << 32 | span
    return keys


@kernel
def _in_order(keys: Array, edges: Array, first: Array) -> tuple[Array, Array, Array, Array]:
    shape_of = np.empty(keys.size, np.int32)
    for shape in range(first.size - 1):
        for span in range(first[shape] // 2, first[shape + 1] // 2):
            shape_of[at(span)] = shape
    starts, stops = np.empty(keys.size, np.int32), np.empty(keys.size, np.int32)
    owners, reach = np.empty(keys.size, np.int32), np.empty(keys.size, np.int32)
    farthest = 0
    for i in range(keys.size):
        span = keys[i] & 0xFFFFFFFF
        starts[i], stops[i], owners[i] = edges[at(2 * span)], edges[at(2 * span + 1)], shape_of[at(span)]
        reach[i] = farthest = max(farthest, stops[i])
    return starts, stops, owners, reach


@kernel
def _overlaps(
    edges: Array,
    first: Array,
    least: Array,
    starts: Array,
    stops: Array,
    owners: Array,
    reach: Array,
    areas: Array,
) -> tuple[Array, Array, Array]:
    found = np.empty(3 * first.size, np.int64)
    shared, met = np.zeros(areas.size, np.int64), np.empty(areas.size + 1, np.int64)
    n = largest = 0
    for area in areas:
        largest = max(largest, area)
    for other in range(first.size - 1):
        if least[other] >= largest:
            continue
        count = 0
        passed = first_from(reach, edges[first[other]] + 1) if first[other] < first[other + 1] else 0
        for edge in range(first[other], first[other + 1], 2):
            start, stop = edges[at(edge)], edges[at(edge + 1)]
            while passed < reach.size and reach[at(passed)] <= start:
                passed += 1
            span = passed
            while span < starts.size and starts[at(span)] < stop:
                pixels, own = min(stops[at(span)], stop) - max(starts[at(span)], start), owners[at(span)]
                if pixels > 0:
                    met[at(count)] = own
                    count += not shared[at(own)]
                    shared[at(own)] += pixels
                span += 1
        found = with_room(found, n, 3 * count)
        for own in met[:count]:
            if shared[own] > least[other]:
                found[n], found[n + 1], found[n + 2] = other, own, shared[own]
                n += 3
            shared[own] = 0
    return found[0:n:3].copy(), found[1:n:3].copy(), found[2:n:3].copy()
