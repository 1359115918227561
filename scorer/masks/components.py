"""Connected components, found on runs."""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as at  # an unsigned index spares Numba its test for negative ones

from scorer.arrays import Array
from scorer.kernels import helper, kernel
from scorer.masks.runs import RunMap
from scorer.masks.spans import Spans, spans_from


class Components(NamedTuple):
    """The 8-connected regions of non-zero pixels, numbered by first pixel in reading order."""

    spans: Spans  # the runs that are not zero
    owners: Array  # the component of each
    boxes: Array  # first column, first row, last column, last row
    pixels: Array  # how many pixels of each value each component has


def components(runs: RunMap, value_count: int) -> Components:
    """Every value of the map must be below `value_count`."""
    spans = spans_from(1, runs)
    owners, count = _connect(spans.width, spans.starts, spans.stops, spans.rows)
    boxes, pixels = _measure(*spans, owners, count, value_count)
    return Components(spans, owners, boxes.astype(np.float64), pixels)


def region_boxes(regions: RunMap, count: int) -> tuple[Array, Array]:
    """The inclusive box and the area of each region. They are numbered from 0, and -1 is none."""
    spans = spans_from(0, regions)
    alike = spans._replace(values=np.zeros_like(spans.values))
    boxes, pixels = _measure(*alike, spans.values, count, 1)
    return boxes.astype(np.float64), pixels[:, 0]


@helper
def _root(parents: Array, run: int) -> int:
    while parents[at(run)] != run:
        parents[at(run)] = parents[at(parents[at(run)])]
        run = parents[at(run)]
    return run


@kernel
def _connect(width: int, starts: Array, stops: Array, rows: Array) -> tuple[Array, int]:
    parents = np.empty(starts.size, np.int32)
    root = 0
    for y in range(rows.size - 1):
        above, first, last_stop = np.int64(rows[y - 1]) if y else 0, np.int64(rows[y]), -1
        for run in range(first, rows[y + 1]):
            start, stop = starts[at(run)], stops[at(run)]
            root = root if start == last_stop else run
            parents[at(run)], last_stop = root, stop
            while above < first and stops[at(above)] + width < start:
                above += 1
            other = above
            while other < first and starts[at(other)] + width <= stop:
                others = _root(parents, int(other))
                parents[at(max(root, others))] = min(root, others)  # so the root is always the first run
                root = min(root, others)
                other += 1
    count = 0
    for run in range(starts.size):  # parents come first, so each already holds its number
        if parents[run] == run:
            parents[run] = count
            count += 1
        else:
            parents[run] = parents[at(parents[run])]
    return parents, count


@kernel
def _measure(
    width: int, starts: Array, stops: Array, values: Array, rows: Array, owners: Array, count: int, kinds: int
) -> tuple[Array, Array]:
    boxes, pixels = np.zeros((count, 4), np.int64), np.zeros((count, kinds), np.int64)
    for region in range(count):
        boxes[region, 0], boxes[region, 1] = width, rows.size
    for y in range(rows.size - 1):
        for run in range(rows[y], rows[y + 1]):
            owner, start, stop = at(owners[at(run)]), starts[at(run)] - y * width, stops[at(run)] - y * width
            boxes[owner, 0], boxes[owner, 1] = min(boxes[owner, 0], start), min(boxes[owner, 1], y)
            boxes[owner, 2], boxes[owner, 3] = max(boxes[owner, 2], stop - 1), y
            pixels[owner, at(values[at(run)])] += stop - start
    return boxes, pixels
