"""The value that panoptic metrics count: an image's segments."""

from dataclasses import dataclass

import numpy as np
from numpy import uint64 as at  # an unsigned index spares Numba its test for negative ones

from scorer.arrays import Array, first_from
from scorer.formats.coco_panoptic import CLASS, ID, VOID
from scorer.kernels import kernel
from scorer.masks.overlap import GOLDEN, overlap
from scorer.masks.runs import RunMap
from scorer.metrics.base import once
from scorer.metrics.records import Record
from scorer.problems import Problem, Refusal, some

RECENT_BITS = 9
EVALUATED = 1  # in a census, beside 0 for void


@dataclass(eq=False)
class Segments:
    runs: RunMap  # each pixel's row in the table; void comes after the last
    table: Array  # as `coco_panoptic.segment_table` makes it
    areas: Array  # of each row, and of void
    classes: Array  # of each row, and then the number of classes for void

    @classmethod
    def of(cls, ids: RunMap, table: Array, class_count: int) -> Segments:
        """Refuses an image whose ids are not exactly those listed."""
        rows, areas, classes, is_sound = _number(ids.ends, ids.values, table, class_count)
        if not is_sound:
            raise Refusal(*_differences(np.unique(ids.values), table[:, ID]))
        return cls(ids.with_values(rows), table, areas, classes)

    @property
    @once
    def census(self) -> Record:
        void = self.areas[-1]
        return {"value": [0, EVALUATED], "pixels": [void, self.runs.ends[-1] - void]}

    @once
    def overlaps(self, truth: Segments) -> Array:
        """Rows of true segment, predicted segment and pixels."""
        return overlap(truth.runs, self.runs)

    @once
    def class_overlaps(self, truth: Segments, size: None) -> Array:
        """Rows of true class, predicted class and pixels. A pair of classes may have several."""
        return _as_classes(self.overlaps(truth), truth.classes, self.classes)


@kernel
def _as_classes(overlaps: Array, true_classes: Array, classes: Array) -> Array:
    rows = np.empty(overlaps.shape, np.int64)
    for i in range(len(rows)):
        rows[i, 0] = true_classes[overlaps[i, 0]]
        rows[i, 1] = classes[overlaps[i, 1]]
        rows[i, 2] = overlaps[i, 2]
    return rows


@kernel
def _number(ends: Array, values: Array, table: Array, void_class: int) -> tuple[Array, Array, Array, bool]:
    listed, classes = np.empty(len(table), np.int64), np.empty(len(table) + 1, np.int64)
    for row in range(len(table)):
        listed[row], classes[row] = table[row, ID], table[row, CLASS]
    classes[-1] = void_class
    rows, areas = np.empty(values.size, np.int32), np.zeros(listed.size + 1, np.int64)
    recent = np.full((1 << RECENT_BITS, 2), 2**62)  # ids and their rows, to spare most searches
    start = 0
    for run in range(values.size):
        value = values[run]
        slot = (at(value) * GOLDEN) >> at(64 - RECENT_BITS)
        if recent[slot, 0] != value:
            row = first_from(listed, value)
            if row == listed.size or listed[row] != value:
                if value != VOID:
                    return rows, areas, classes, False
                row = listed.size
            recent[slot, 0], recent[slot, 1] = value, row
        rows[run] = recent[slot, 1]
        areas[at(rows[run])] += ends[run] - start
        start = ends[run]
    are_all_drawn = True
    for row in range(listed.size):
        are_all_drawn &= areas[row] != 0
    return rows, areas, classes, are_all_drawn


def _differences(drawn: Array, listed: Array) -> list[Problem]:
    problems = []
    if len(unlisted := np.setdiff1d(drawn, [VOID, *listed])):
        message = f"segment id {some(unlisted)} is in the PNG but not in segments_info"
        swapped = (unlisted >> 16) | (unlisted & 0xFF00) | ((unlisted & 0xFF) << 16)
        if np.isin(swapped, listed).all():
            message += ". Red and blue are swapped: OpenCV writes BGR, so reverse the channels"
        else:
            message += ". List it, or paint it black (an id is R + 256 G + 65536 B)"
        problems.append(Problem("unlisted-segment", message))
    if len(undrawn := np.setdiff1d(listed, drawn)):
        message = f"segment id {some(undrawn)} is in segments_info but not in the PNG. Remove it"
        problems.append(Problem("undrawn-segment", message))
    return problems
