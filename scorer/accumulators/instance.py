"""The accumulator for instance segmentation and detection."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scorer.accumulators.base import Accumulator
from scorer.accumulators.tensors import as_array
from scorer.arrays import Array
from scorer.benchmarks import registry
from scorer.benchmarks.instance.reader import instances_of
from scorer.formats import coco_instances as coco
from scorer.masks.runs import from_array
from scorer.masks.shapes import Shapes, edges_of
from scorer.metrics.instances import Instances
from scorer.problems import ScorerError, some

Objects = Mapping[str, Any]

KEYS = ("labels", "scores", "boxes", "masks", "iscrowd", "area")


class InstanceAccumulator(Accumulator):
    """COCO's AP and AR. `classes` is a count, a list of names for labels from 0, or names by label.

    An image's objects are a mapping as torchvision has it: `labels`, `boxes` as x1, y1, x2, y2, and
    `masks` of shape (N, H, W). Predictions have `scores`, and the truth may have `iscrowd` and `area`.
    """

    def __init__(self, classes: int | Sequence[str] | Mapping[int, str], boundary: bool = False) -> None:
        if not isinstance(classes, Mapping):
            classes = dict(enumerate(map(str, range(classes) if isinstance(classes, int) else classes)))
        categories = [coco.Category(int(label), str(name)) for label, name in sorted(classes.items())]
        self._class_of = {category.id: index for index, category in enumerate(categories)}
        super().__init__(
            registry.configure(registry.load("coco-instance"), categories=categories, boundary=boundary)
        )

    def update(self, *, truth: Objects | Sequence[Objects], prediction: Objects | Sequence[Objects]) -> None:
        """The objects of one image, or a list of those of several."""
        truths, predictions = ([side] if isinstance(side, Mapping) else side for side in (truth, prediction))
        if len(truths) != len(predictions):
            raise ScorerError(f"there are {len(truths)} truths but {len(predictions)} predictions")
        counted = []
        for actual, claimed in zip(truths, predictions, strict=True):
            true, found = self._instances("truth", actual), self._instances("prediction", claimed)
            if (
                true.shapes
                and found.shapes
                and true.size != found.size
                and len(true.classes)
                and len(found.classes)
            ):
                raise ScorerError(
                    f"the truth's masks are of size {true.size}, and the prediction's {found.size}"
                )
            counted.append(self._benchmark.count(true, found))
        self._add_batch(counted)

    def _instances(self, side: str, objects: Objects) -> Instances:
        needed = ["labels"] if side == "truth" else ["labels", "scores"]
        if not all(name in objects for name in needed) or not ("boxes" in objects or "masks" in objects):
            raise ScorerError(f"{side} must have {some(needed)}, and boxes or masks. It has {some(objects)}")
        given = {name: as_array(f"{side}'s {name}", objects[name]) for name in KEYS if name in objects}
        labels = given["labels"].ravel().tolist()
        if unknown := set(labels) - self._class_of.keys():
            raise ScorerError(
                f"{side} has the label {some(sorted(unknown))}, but the classes are {some(self._class_of)}"
            )
        if uneven := [name for name, array in given.items() if array.shape[:1] != (len(labels),)]:
            raise ScorerError(f"{side} has {len(labels)} labels, but another number of {some(uneven)}")

        table = np.full((len(labels), coco.CROWD + 1), np.nan)
        table[:, coco.CLASS] = [self._class_of[label] for label in labels]
        table[:, coco.SCORE] = given.get("scores", 1)
        if "boxes" in given:
            corners = given["boxes"].reshape(-1, 4).astype(np.float64)
            table[:, coco.BOX] = np.column_stack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
            if not (np.isfinite(corners).all() and (corners[:, 2:] >= corners[:, :2]).all()):
                raise ScorerError(f"{side} has a box that is not a finite x1, y1, x2, y2")
        if not np.isfinite(table[:, coco.SCORE]).all():
            raise ScorerError(f"{side} has a score that is not a finite number")
        size, shapes = _shapes(side, given["masks"]) if "masks" in given else ((0, 0), None)
        instances = instances_of(table, size, None if shapes is None else lambda _: shapes, by_column=False)
        if side == "truth":
            instances.is_crowd = given.get("iscrowd", np.zeros(len(labels))) != 0
            instances.areas = 1.0 * given.get("area", instances.areas if shapes is None else shapes.areas)
        return instances


def _shapes(side: str, masks: Array) -> tuple[tuple[int, int], Shapes]:
    if masks.ndim == 4 and masks.shape[1] == 1:
        masks = masks[:, 0]
    if len(masks) and masks.ndim != 3:
        raise ScorerError(f"{side}'s masks have shape {masks.shape}, but must be (N, H, W)")
    if masks.dtype.kind == "f":  # probabilities, as Mask R-CNN gives them
        if masks.size and not 0 <= masks.min() <= masks.max() <= 1:
            raise ScorerError(f"{side}'s masks are not between 0 and 1. If they are logits, give masks > 0")
        masks = masks > 0.5
    size = (masks.shape[2], masks.shape[1]) if masks.ndim == 3 else (0, 0)
    return size, Shapes.of_edges([edges_of(from_array(mask)) for mask in masks])
