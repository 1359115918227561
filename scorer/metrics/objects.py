"""Object F1 for buildings: once whatever their class, and once for each class."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scorer.arrays import Array, Floats, kernel
from scorer.masks.components import components
from scorer.masks.runs import RunMap
from scorer.metrics import damage
from scorer.metrics.boxes import BoxIndex, mostly_inside
from scorer.metrics.figures import Figure, split_last
from scorer.metrics.shapes import Shapes

ROWS = (None, *damage.CLASSES)  # of a table of counts; the first is localization
NO_CLASS = 0


@dataclass(frozen=True)
class Objects:
    boxes: Floats
    classes: Array  # 1 to 4, or NO_CLASS
    scores: Floats | None = None  # None if all are equal
    shapes: Shapes | None = None  # if given, IoU is of these and not of the boxes

    @cached_property
    def index(self) -> BoxIndex:
        return BoxIndex(self.boxes)


class Matches(NamedTuple):
    counts: Floats  # TP, FP and FN for each of ROWS
    truth_found: Array  # whatever the class
    prediction_right: Array


def from_mask(folded: RunMap, with_shapes: bool = False) -> Objects:
    """The components of a folded prediction, each classed by its commonest damage level."""
    owners, boxes, pixels = components(folded, damage.FOLDED)
    votes = pixels[:, damage.LEVELS :]
    votes[:, 0] = 0  # so it wins only where nothing votes; a tie goes to the lowest level
    shapes = Shapes.of_runs(folded, owners) if with_shapes else None
    return Objects(boxes, votes.argmax(axis=1), shapes=shapes)


def match(truth: Objects, predicted: Objects) -> Matches:
    if truth.shapes is not None and predicted.shapes is not None:
        pairs = truth.shapes.matching(predicted.shapes)
    else:
        pairs = truth.index.matching(predicted.boxes)
    listed = np.arange(len(predicted.boxes))
    order = listed if predicted.scores is None else np.argsort(predicted.scores, kind="stable")
    first_pairs = np.searchsorted(pairs.predicted, np.arange(len(listed) + 1))
    dropped = mostly_inside(predicted.boxes, truth.boxes[truth.classes == NO_CLASS])
    classes = np.where(dropped, NO_CLASS, predicted.classes)
    return Matches(*_greedy(order, first_pairs, pairs.truth, pairs.iou, truth.classes, classes))


@kernel
def _greedy(
    order: Array, first_pairs: Array, partners: Array, ious: Floats, truth_classes: Array, classes: Array
) -> tuple[Floats, Array, Array]:
    """Predictions choose from last in `order` to first. Each takes its best free truth."""
    counts = np.zeros((len(ROWS), 3))
    taken, right = np.zeros((2, truth_classes.size), np.bool_), np.zeros((2, classes.size), np.bool_)
    for by_class in range(2):
        for p in order[::-1]:
            if by_class and classes[p] == NO_CLASS:
                continue
            best, best_iou = -1, 0.0
            for pair in range(first_pairs[p], first_pairs[p + 1]):
                t = partners[pair]
                is_better = ious[pair] > best_iou or (ious[pair] == best_iou and t < best)
                if is_better and not taken[by_class, t] and (not by_class or truth_classes[t] == classes[p]):
                    best, best_iou = t, ious[pair]
            if best >= 0:
                taken[by_class, best] = right[by_class, p] = True
            counts[by_class * classes[p], 0 if best >= 0 else 1] += 1
        for t in range(truth_classes.size):
            if not taken[by_class, t] and not (by_class and truth_classes[t] == NO_CLASS):
                counts[by_class * truth_classes[t], 2] += 1
    return counts, taken[0], right[0]


def summarise(totals: Floats, absent: float) -> list[Figure]:
    scores = damage.f1(totals, absent)
    figures = [
        Figure("object_localization_f1", scores[..., 0]),
        Figure("object_f1", scores[..., 1:], damage.CLASSES),
    ]
    for name, counts in zip(("tp", "fp", "fn"), split_last(totals, 3), strict=True):
        figures.append(Figure(f"object_{name}", counts[..., 0]))
        figures.append(Figure(f"object_{name}", counts[..., 1:], damage.CLASSES))
    return figures
