"""Which boxes overlap, found without trying every pair. A box is x1, y1, x2, y2."""

import math
from typing import NamedTuple

import numpy as np

from scorer.arrays import Array, Floats, first_from
from scorer.kernels import helper, kernel
from scorer.limits import FARTHEST
from scorer.masks.runs import with_room


class Pairs(NamedTuple):
    """Predictions and truths whose IoU is above a half, in order of prediction."""

    predicted: Array
    truth: Array
    iou: Floats


class BoxIndex:
    """Boxes filed by size and by the cell that holds their centre.

    An IoU above a half puts each box's centre inside the other, and keeps their sides within a
    factor of two. So a box has only a few cells to look in, on three grids.
    """

    def __init__(self, boxes: Floats) -> None:
        keys = _keys(boxes)
        self.boxes = boxes
        self._order = np.argsort(keys, kind="stable")
        self._keys = keys[self._order]

    def matching(self, predicted: Floats) -> Pairs:
        return Pairs(*_matching(predicted, self.boxes, self._order, self._keys))


@helper
def _scale(box: Floats) -> int:
    return int(math.log2(max(box[2] - box[0], box[3] - box[1]) + 1))


@helper
def _cell(position: float, scale: int) -> int:
    return int(min(max(position / (1 << scale), -FARTHEST), FARTHEST) + FARTHEST)


@helper
def _key(scale: int, row: int, column: int) -> int:
    return (scale << 52) | (row << 26) | column


@kernel
def _keys(boxes: Floats) -> Array:
    keys = np.empty(len(boxes), np.int64)
    for i, box in enumerate(boxes):
        scale = _scale(box)
        keys[i] = _key(scale, _cell((box[1] + box[3]) / 2, scale), _cell((box[0] + box[2]) / 2, scale))
    return keys


@helper
def _iou(a: Floats, b: Floats) -> float:
    """Every length gets one more, as in kwcoco: corners are pixels, not edges."""
    width = max(0.0, min(a[2], b[2]) - max(a[0], b[0]) + 1)
    shared = width * max(0.0, min(a[3], b[3]) - max(a[1], b[1]) + 1)
    areas = (a[2] - a[0] + 1) * (a[3] - a[1] + 1) + (b[2] - b[0] + 1) * (b[3] - b[1] + 1)
    return float(shared / (areas - shared))


@kernel
def _matching(predicted: Floats, truth: Floats, order: Array, keys: Array) -> tuple[Array, Array, Floats]:
    ps, ts = np.empty(len(predicted), np.int64), np.empty(len(predicted), np.int64)
    ious = np.empty(len(predicted))
    n = 0
    for p, box in enumerate(predicted):
        for scale in range(max(0, _scale(box) - 1), _scale(box) + 2):
            left, right = _cell(box[0] - 0.5, scale), _cell(box[2] + 0.5, scale)
            for row in range(_cell(box[1] - 0.5, scale), _cell(box[3] + 0.5, scale) + 1):
                i = first_from(keys, _key(scale, row, left))
                while i < keys.size and keys[i] <= _key(scale, row, right):
                    iou = _iou(box, truth[order[i]])
                    if iou > 0.5:
                        ps, ts, ious = with_room(ps, n, 1), with_room(ts, n, 1), with_room(ious, n, 1)
                        ps[n], ts[n], ious[n] = p, order[i], iou
                        n += 1
                    i += 1
    return ps[:n], ts[:n], ious[:n]


class Regions:
    """Boxes, taken as their union. Lengths are plain."""

    def __init__(self, boxes: Floats) -> None:
        self._boxes = boxes[np.argsort(boxes[:, 0])]
        self._reach = np.maximum.accumulate(self._boxes[:, 2])

    def mostly_cover(self, boxes: Floats) -> Array:
        """Whether more than half of each box lies in them."""
        return _mostly_covered(boxes, self._boxes, self._reach)


@kernel
def _mostly_covered(boxes: Floats, regions: Floats, reach: Floats) -> Array:
    """`regions` are in order of x1, and `reach` is the running maximum of their x2."""
    is_covered = np.empty(len(boxes), np.bool_)
    near = np.empty((len(regions), 4))  # the regions that meet a box, cut to it, in order of x1
    for b, box in enumerate(boxes):
        n = 0
        for region in regions[first_from(reach, box[0]) :]:
            if region[0] >= box[2]:
                break
            near[n, 0], near[n, 1] = max(region[0], box[0]), max(region[1], box[1])
            near[n, 2], near[n, 3] = min(region[2], box[2]), min(region[3], box[3])
            n += near[n, 0] < near[n, 2] and near[n, 1] < near[n, 3]
        top, area = box[1], 0.0
        while n and top < box[3]:  # one band at a time, down to the next edge
            bottom, width, right = box[3], 0.0, box[0]
            for x1, y1, x2, y2 in near[:n]:
                if y1 > top:
                    bottom = min(bottom, y1)
                elif y2 > top:
                    bottom = min(bottom, y2)
                    width += max(0.0, x2 - max(x1, right))
                    right = max(right, x2)
            area += width * (bottom - top)
            top = bottom
        is_covered[b] = 2 * area > (box[2] - box[0]) * (box[3] - box[1])
    return is_covered


def box_areas(boxes: Floats) -> Floats:
    areas: Floats = (boxes[:, 2] - boxes[:, 0] + 1) * (boxes[:, 3] - boxes[:, 1] + 1)
    return areas


def box_overlaps(predicted: Floats, truth: Floats) -> tuple[Array, Array, Floats]:
    """Every prediction and truth that meet, and the area that they share. Lengths get one more."""
    order = np.argsort(truth[:, 0], kind="stable")
    ps, ts, shared = _box_overlaps(predicted, truth[order], np.maximum.accumulate(truth[order, 2]))
    return ps, order[ts], shared


@kernel
def _box_overlaps(predicted: Floats, truth: Floats, reach: Floats) -> tuple[Array, Array, Floats]:
    ps, ts, shared = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)
    n = 0
    for p, box in enumerate(predicted):
        for t in range(first_from(reach, box[0] - 1), len(truth)):
            if truth[t, 0] >= box[2] + 1:
                break
            width = min(box[2], truth[t, 2]) - max(box[0], truth[t, 0]) + 1
            height = min(box[3], truth[t, 3]) - max(box[1], truth[t, 1]) + 1
            if width > 0 and height > 0:
                ps, ts, shared = with_room(ps, n, 1), with_room(ts, n, 1), with_room(shared, n, 1)
                ps[n], ts[n], shared[n] = p, t, width * height
                n += 1
    return ps[:n], ts[:n], shared[:n]


def nearest_others(points: Floats) -> Array:
    """For each of two or more points, the nearest other one. Of several as near, it is the first listed."""
    return _nearest_others(np.ascontiguousarray(points), np.argsort(points[:, 0], kind="stable"))


@kernel
def _nearest_others(points: Floats, order: Array) -> Array:
    nearest = np.empty(order.size, np.int64)
    for position, own in enumerate(order):
        best, least = -1, np.inf
        for step in -1, 1:
            i = position + step
            while 0 <= i < order.size and (points[order[i], 0] - points[own, 0]) ** 2 <= least:
                other = order[i]
                distance = (points[other, 0] - points[own, 0]) ** 2 + (points[other, 1] - points[own, 1]) ** 2
                if distance < least or (distance == least and other < best):
                    best, least = other, distance
                i += step
        nearest[own] = best
    return nearest
