"""A mask's band is its pixels within some distance of a pixel outside it, or of the image's edge.

Distance is the larger of the two coordinates', so the interior is found by shrinking each span and
then intersecting the lines around it. Moving a span by a line only adds to its pixels' numbers.
"""

import math

import numpy as np
from numpy import uint64 as at

from scorer.arrays import Array, Size
from scorer.kernels import helper, kernel
from scorer.masks.runs import RunMap, with_room
from scorer.masks.shapes import Shapes

START, STOP, VALUE = range(3)


def band_width(size: Size, ratio: float) -> int:
    return max(1, round(ratio * math.sqrt(size[0] ** 2 + size[1] ** 2)))


def with_bands(runs: RunMap, width: int) -> RunMap:
    """Each value doubled, plus 1 in the band of the pixels that have that value."""
    return RunMap(*runs.size, *_with_bands(runs.ends, runs.values, runs.width, runs.height, width))


def bands_of(shapes: Shapes, size: Size, width: int) -> Shapes:
    line = size[1] if shapes.by_column else size[0]
    return Shapes(*_bands_of(shapes.edges, shapes.first, line, width), shapes.by_column)


@helper
def _interior(spans: Array, line: int, width: int) -> Array:
    """Spans that touch and have one value count as one. A span may run over several lines."""
    inner = np.empty((len(spans) + (spans[-1, STOP] - spans[0, START]) // line + 2, 3), np.int64)
    n = i = 0
    while i < len(spans):
        start, stop, value = spans[i, START], spans[i, STOP], spans[i, VALUE]
        i += 1
        while i < len(spans) and spans[i, START] == stop and spans[i, VALUE] == value:
            stop = spans[i, STOP]
            i += 1
        while stop - start > 2 * width:
            end = min(stop, (start // line + 1) * line)
            inner[n, START], inner[n, STOP], inner[n, VALUE] = start + width, end - width, value
            n += end - start > 2 * width
            start = end

    lines = 1  # each span now holds in so many lines, from its own downwards
    while lines <= 2 * width:
        if n + lines <= 2 * width + 1:  # too few are left to reach that far
            return inner[:0]
        step = min(lines, 2 * width + 1 - lines)
        both, shift = np.empty((2 * n, 3), np.int64), step * line
        passed = count = 0
        for a in range(n):
            start, stop, value = inner[a, START], inner[a, STOP], inner[a, VALUE]
            while passed < n and inner[at(passed), STOP] - shift <= start:
                passed += 1
            b = passed
            while b < n and inner[at(b), START] - shift < stop:
                both[at(count), START] = max(start, inner[at(b), START] - shift)
                both[at(count), STOP] = min(stop, inner[at(b), STOP] - shift)
                both[at(count), VALUE] = value
                count += inner[at(b), VALUE] == value
                b += 1
        inner, n, lines = both, count, lines + step
    for i in range(n):
        inner[i, START] += width * line
        inner[i, STOP] += width * line
    return inner[:n]


@kernel
def _with_bands(ends: Array, values: Array, line: int, height: int, width: int) -> tuple[Array, Array, Array]:
    spans = np.empty((ends.size, 3), np.int64)
    for run in range(ends.size):
        spans[run, START] = ends[run - 1] if run else 0
        spans[run, STOP] = ends[run]
        spans[run, VALUE] = values[run]
    inner = _interior(spans, line, width)
    new_ends = np.empty(ends.size + 2 * len(inner), np.int32)
    new_values, rows = np.empty(new_ends.size, np.int32), np.zeros(height + 1, np.int32)
    n = i = position = y = 0
    for run in range(ends.size):
        while position < ends[run]:
            is_inner = i < len(inner) and inner[i, START] <= position
            edge = ends[run] if i == len(inner) else inner[i, STOP] if is_inner else inner[i, START]
            position = min(edge, ends[run])
            new_ends[n], new_values[n] = position, 2 * values[run] + (not is_inner)
            n += 1
            i += is_inner and position == edge
        if position == (y + 1) * line:
            y += 1
            rows[y] = n
    return new_ends[:n], new_values[:n], rows


@kernel
def _bands_of(edges: Array, first: Array, line: int, width: int) -> tuple[Array, Array]:
    """An interior lies strictly inside its shape, so the band's edges are those of both, in order."""
    new_edges, new_first = np.empty(2 * edges.size, np.int32), np.zeros(first.size, np.int64)
    n = 0
    for shape in range(first.size - 1):
        own = edges[first[shape] : first[shape + 1]]
        if own.size:
            spans = np.zeros((own.size // 2, 3), np.int64)
            for span in range(len(spans)):
                spans[span, START], spans[span, STOP] = own[2 * span], own[2 * span + 1]
            inner = _interior(spans, line, width)
            new_edges, i = with_room(new_edges, n, own.size + 2 * len(inner)), 0
            for edge in own:
                while i < len(inner) and inner[at(i), START] < edge:
                    new_edges[at(n)], new_edges[at(n + 1)] = inner[at(i), START], inner[at(i), STOP]
                    n += 2
                    i += 1
                new_edges[at(n)] = edge
                n += 1
        new_first[shape + 1] = n
    return new_edges[:n], new_first
