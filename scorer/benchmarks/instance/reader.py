"""Read an image's objects: from COCO's JSON, from an instance map, or from a file for each mask."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from scorer.arrays import Array, Size
from scorer.benchmarks.instance.drawing import draw
from scorer.benchmarks.reader import Files, Reader
from scorer.formats import coco_instances as coco
from scorer.formats import coco_masks
from scorer.formats.labels import read_binary, read_labels
from scorer.formats.mask_files import likely_pixels
from scorer.masks.components import region_boxes
from scorer.masks.runs import RunMap, from_array
from scorer.masks.shapes import Shapes, edges_of
from scorer.masks.spans import spans_from
from scorer.metrics.instances import VOID, Instances
from scorer.metrics.records import Record
from scorer.pictures import Picture
from scorer.problems import Problem, Refusal, TruthError, located, refusal, some

PER_LABEL = 1000  # an instance's value is its label times this, plus its number


class CocoObjects(Reader, frozen=True):
    classes: Sequence[str]
    needs_masks: bool = False

    def truth(self, files: Files) -> Instances:
        packed = coco.unpack(files.detail)
        table = packed.table
        if packed.masks is not None:
            if not all(packed.size):
                raise refusal("bad-json", "its image has no width and height, which masks need")
            files.limits.enforce("pixels", packed.size[0] * packed.size[1], "pixels")

        def shapes(_by_column: bool) -> Shapes:
            try:
                return coco_masks.read_shapes(packed.masks or b"[]", packed.size, files.limits, is_truth=True)
            except Refusal as refused:
                raise TruthError(*located(refused.problems, sample=files.name)) from None

        truth = instances_of(table, packed.size, None if packed.masks is None else shapes, True)
        truth.areas = np.where(np.isnan(table[:, coco.AREA]), truth.areas, table[:, coco.AREA])
        truth.is_crowd, truth.order = table[:, coco.CROWD] != 0, packed.order
        return truth

    def check_truth(self, truth: Instances) -> None:
        if truth.shapes:
            truth.masks(True)

    def outline(self, truth: Instances) -> Size:
        return truth.size

    def prediction(self, files: Files, outline: Any) -> Instances:
        packed, size = coco.unpack(files.detail), (outline[0], outline[1])
        if packed.masks is None and self.needs_masks:
            raise refusal(
                "bad-object", "has only boxes, but this benchmark scores masks. Give each a segmentation"
            )
        if packed.masks is None or not all(size):
            return instances_of(packed.table, size, None, True)
        if packed.masks:
            shapes = coco_masks.read_shapes(packed.masks, size, files.limits)
        else:
            shapes = _of_mask_files(files, size)
        return instances_of(packed.table, size, lambda _: shapes, shapes.by_column)

    def draw(self, truth: Instances, prediction: Instances) -> Picture:
        return draw(truth, prediction, self.classes)

    def milliseconds(self, files: Files) -> float:
        return 0.7


class InstanceMaps(CocoObjects, frozen=True):
    """The truth is a map of label x 1,000 + number. A bare label of a class is a group."""

    labels: Sequence[int] = ()  # of the classes
    void: Sequence[int] = ()
    highest_label: int = 0

    def truth(self, files: Files) -> Instances:
        runs = files.read("mask", read_labels, files.limits)
        values, numbers = np.unique(runs.values, return_inverse=True)
        labels = np.where(values < PER_LABEL, values, values // PER_LABEL)
        if len(unknown := values[labels > self.highest_label]):
            message = f"holds the value {some(unknown)}, but the labels are 0 to {self.highest_label}"
            raise refusal("forbidden-value", f"{message}. Is it another id type?")
        class_of = np.full(self.highest_label + 1, VOID - 1)
        class_of[list(self.labels)] = np.arange(len(self.labels))
        # As in the official scripts, only a bare label is void.
        classes = np.where(np.isin(values, self.void), VOID, class_of[labels])
        kept = np.flatnonzero(classes >= VOID)
        owners = np.full(len(values), -1, np.int32)
        owners[kept] = np.arange(len(kept))
        owned = runs.with_values(owners[numbers])
        corners, areas = region_boxes(owned, len(kept))
        boxes = np.column_stack([corners[:, :2], corners[:, 2:] - corners[:, :2] + 1])
        is_group = (values[kept] < PER_LABEL) & (classes[kept] != VOID)
        shapes = partial(_of_map, owned, len(kept))
        return Instances(runs.size, classes[kept], boxes, 1.0 * areas, shapes, is_crowd=is_group)

    def check_truth(self, truth: Instances) -> None:
        """Reading it has checked all of it."""

    def census(self, value: Instances) -> Record | None:
        if value.is_crowd is None:
            return None
        return {"value": [0, 1], "pixels": [1, np.sum(~value.is_crowd & (value.classes != VOID))]}

    def review_truth(self, census: Any) -> list[Problem]:
        message = "has only pixels that are ignored. Are its labels withheld, or of another id type?"
        return [] if census.get(1) else [Problem("all-ignored", message)]

    def milliseconds(self, files: Files) -> float:
        return 4 * likely_pixels(files.content("mask")) / 1e6


def instances_of(table: Array, size: Size, shapes: Any, by_column: bool) -> Instances:
    """As in pycocotools, an object's size is that of its box if it lists one, and else that of its mask."""
    boxes = table[:, coco.BOX].copy()
    classes, scores = table[:, coco.CLASS].astype(np.int64), table[:, coco.SCORE].copy()
    instances = Instances(size, classes, boxes, boxes[:, 2] * boxes[:, 3], shapes, by_column, scores)
    if shapes and (is_bare := np.isnan(boxes[:, 0])).any():
        masks = instances.masks(by_column)
        boxes[is_bare], instances.areas[is_bare] = masks.boxes(size)[is_bare], masks.areas[is_bare]
    return instances


def _of_map(owned: RunMap, count: int, by_column: bool) -> Shapes:
    if by_column:
        owned = from_array(owned.to_array(np.int16 if count < 2**15 else np.int32).T)
    spans = spans_from(0, owned)
    return Shapes.of_spans(spans, spans.values, count, by_column)


def _of_mask_files(files: Files, size: Size) -> Shapes:
    spans = 0

    def read(data: Any) -> Array:
        nonlocal spans
        edges = edges_of(read_binary(data, files.limits, size))
        spans += len(edges) // 2
        files.limits.enforce("spans", spans, "spans of pixels in one image's masks")
        return edges

    return Shapes.of_edges(list(files.read_each(**dict.fromkeys(files.blobs, read)).values()))
