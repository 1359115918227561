"""Which masks overlap. Masks may cover each other, so they are held as spans, not as one map."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from scorer.arrays import Array, ranges
from scorer.masks.runs import RunMap
from scorer.metrics.boxes import Pairs


class Shapes(NamedTuple):
    """Spans of pixels in reading order, each belonging to one shape."""

    starts: Array
    stops: Array
    owners: Array

    @classmethod
    def of_runs(cls, runs: RunMap, owners: Array) -> "Shapes":
        kept = owners >= 0
        return cls((runs.ends - runs.lengths)[kept], runs.ends[kept], owners[kept].astype(np.int64))

    @classmethod
    def of_patches(cls, patches: Iterable[tuple[int, int, Array]], width: int) -> "Shapes":
        """Each patch is the left, top and mask of one shape in an image `width` wide."""
        spans = [np.empty((3, 0), np.int64)]
        for owner, (left, top, mask) in enumerate(patches):
            rows, columns = np.nonzero(np.diff(mask != 0, axis=1, prepend=False, append=False))
            edges = (top + rows) * width + left + columns
            spans.append(np.array([edges[::2], edges[1::2], np.full(len(edges) // 2, owner)]))
        return cls(*np.concatenate(spans, axis=1))

    def matching(self, predicted: "Shapes") -> Pairs:
        order = np.argsort(self.starts)
        starts, stops, owners = (column[order] for column in self)
        first = np.searchsorted(np.maximum.accumulate(stops), predicted.starts, side="right")
        met = np.maximum(0, np.searchsorted(starts, predicted.stops) - first)
        t, p = ranges(first, met), np.repeat(np.arange(len(met)), met)
        lengths = np.minimum(stops[t], predicted.stops[p]) - np.maximum(starts[t], predicted.starts[p])
        pairs, pair_of = np.unique((predicted.owners[p] << 32) | owners[t], return_inverse=True)
        shared = np.bincount(pair_of, np.maximum(lengths, 0))
        p, t = pairs >> 32, pairs & 0xFFFFFFFF
        iou = shared / (predicted._areas()[p] + self._areas()[t] - shared)
        return Pairs(p[iou > 0.5], t[iou > 0.5], iou[iou > 0.5])

    def pixels(self) -> tuple[Array, Array]:
        """Each pixel's place in reading order, and its shape."""
        lengths = self.stops - self.starts
        return ranges(self.starts, lengths), np.repeat(self.owners, lengths)

    def _areas(self) -> Array:
        return np.bincount(self.owners, self.stops - self.starts)
