"""How the components of a map lie on some shapes."""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as at  # an unsigned index spares Numba its test for negative ones

from scorer.arrays import Array
from scorer.kernels import kernel
from scorer.masks.components import Components
from scorer.masks.runs import with_room
from scorer.masks.shapes import Shapes


class Coverage(NamedTuple):
    shapes: Array  # of each pair that meets
    components: Array
    shared: Array
    pixels: Array  # how many pixels of each value lie on each shape


def coverage(shapes: Shapes, found: Components) -> Coverage:
    """The shapes must lie on the map, and have no empty span."""
    assert not shapes.by_column
    return Coverage(*_coverage(shapes.edges, shapes.first, *found.spans, found.owners, *found.pixels.shape))


@kernel
def _coverage(
    edges: Array,
    first: Array,
    width: int,
    starts: Array,
    stops: Array,
    values: Array,
    rows: Array,
    owners: Array,
    components: int,
    value_count: int,
) -> tuple[Array, Array, Array, Array]:
    found, by_value = np.empty(3 * first.size, np.int64), np.zeros((first.size - 1, value_count), np.int64)
    shared, met = np.zeros(components, np.int64), np.empty(components + 1, np.int64)
    n = 0
    for shape in range(first.size - 1):
        count = 0
        for edge in range(first[shape], first[shape + 1], 2):
            start, stop = edges[at(edge)], edges[at(edge + 1)]
            span = np.int64(rows[np.uint32(start) // np.uint32(width)])
            while span < starts.size and stops[at(span)] <= start:
                span += 1
            while span < starts.size and starts[at(span)] < stop:
                pixels, owner = min(stops[at(span)], stop) - max(starts[at(span)], start), owners[at(span)]
                by_value[shape, at(values[at(span)])] += pixels
                met[at(count)] = owner
                count += not shared[at(owner)]
                shared[at(owner)] += pixels
                span += 1
        found = with_room(found, n, 3 * count)
        for owner in met[:count]:
            found[n], found[n + 1], found[n + 2], shared[owner] = shape, owner, shared[owner], 0
            n += 3
    return found[0:n:3].copy(), found[1:n:3].copy(), found[2:n:3].copy(), by_value
