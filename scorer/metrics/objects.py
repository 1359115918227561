"""Object F1 for buildings: once whatever their class, and once for each class."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from scorer.arrays import Array, Floats
from scorer.formats.annotations.xbd import CLASSES
from scorer.kernels import kernel
from scorer.metrics.base import Additive, once
from scorer.metrics.boxes import Pairs
from scorer.metrics.confusion import FN, FP, TP
from scorer.metrics.damage import Damage, f1
from scorer.metrics.figures import Figure, Values, outcome_counts
from scorer.metrics.records import Record, Records
from scorer.metrics.tile import NO_CLASS, Objects, Tile
from scorer.metrics.weights import Counters

ROWS = (None, *CLASSES)  # of a table of counts; the first is localization


class ObjectF1(Additive, frozen=True):
    absent_is_null: bool = False

    name: ClassVar = "objects"
    columns: ClassVar = Damage.columns

    def figures(self) -> list[Figure]:
        return [
            Figure("object_localization_f1", "F1 of whole buildings, matched at an IoU above 0.5."),
            Figure("object_f1", "F1 of the buildings of one class, matched at an IoU above 0.5.", CLASSES),
            *outcome_counts("object_", "buildings", None),
            *outcome_counts("object_", "buildings", CLASSES),
        ]

    def count(self, truth: Tile, prediction: Tile) -> Record | None:
        if not (truth.objects and prediction.objects):
            return None
        first = 1 if prediction.objects.are_given else 0
        tp, fp, fn = match(truth.objects, prediction.objects).counts[:, first:]
        return {"cell": np.arange(first, len(ROWS)), "tp": tp, "fp": fp, "fn": fn}

    def cell_names(self) -> Sequence[str | None]:
        return ROWS

    def labels(self, cells: Array) -> dict[str, tuple[Sequence[str | None], Array]]:
        return {"measure": (["object"] * len(ROWS), cells), "class": (ROWS, cells)}

    def counters(self, records: Records) -> Counters:
        return super().counters(records) | {"localized": records.summed(records["cell"] == 0)}

    def across_sets(self) -> ObjectF1:
        return ObjectF1(absent_is_null=True)

    def finish(self, totals: Counters) -> Values:
        scores = f1(totals, self.absent_is_null)
        values = {"object_localization_f1": scores[:, 0], "object_f1/CLASS": scores[:, 1:]}
        for name in "tp", "fp", "fn":
            values[f"object_{name}"], values[f"object_{name}/CLASS"] = totals[name][:, 0], totals[name][:, 1:]
        for name in "object_localization_f1", "object_tp", "object_fp", "object_fn":
            values[name] = np.where(totals["localized"] > 0, values[name], np.nan)
        return values


class Matches(NamedTuple):
    counts: Array  # rows of TP, FP and FN, with a column for each of ROWS
    truth_found: Array  # whatever the class
    prediction_right: Array


def match(truth: Objects, predicted: Objects) -> Matches:
    return _match(predicted, truth)


@once
def _match(predicted: Objects, truth: Objects) -> Matches:
    pairs = _candidates(truth, predicted)
    order = np.arange(len(predicted.boxes))
    if predicted.scores is not None:
        order = np.argsort(predicted.scores, kind="stable")
    classes = np.where(truth.unclassified.mostly_cover(predicted.boxes), NO_CLASS, predicted.classes)
    first_pairs = np.searchsorted(pairs.predicted, np.arange(len(order) + 1))
    return Matches(*_greedy(order, first_pairs, pairs.truth, pairs.iou, truth.classes, classes))


def _candidates(truth: Objects, predicted: Objects) -> Pairs:
    if predicted.shapes is None:
        return truth.index.matching(predicted.boxes)
    own = truth.masks(predicted.shapes.by_column)
    p, t, shared = own.overlaps(predicted.shapes, 0.5)
    iou = shared / (predicted.shapes.areas[p] + own.areas[t] - shared)
    return Pairs(p[iou > 0.5], t[iou > 0.5], iou[iou > 0.5])


@kernel
def _greedy(
    order: Array, first_pairs: Array, partners: Array, ious: Floats, truth_classes: Array, classes: Array
) -> tuple[Array, Array, Array]:
    """Predictions choose from last in `order` to first. Each takes its best free truth."""
    counts = np.zeros((3, len(ROWS)), np.int64)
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
            counts[TP if best >= 0 else FP, by_class * classes[p]] += 1
        for t in range(truth_classes.size):
            if not taken[by_class, t] and not (by_class and truth_classes[t] == NO_CLASS):
                counts[FN, by_class * truth_classes[t]] += 1
    return counts, taken[0], right[0]
