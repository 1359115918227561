"""Confusion matrices, kept as their non-zero cells, and the IoU family."""

from collections.abc import Sequence

import numpy as np

from scorer.arrays import Array, Floats, defined_mean, kernel, ratio
from scorer.masks.overlap import overlap
from scorer.masks.runs import RunMap
from scorer.metrics.figures import Figure, Tally, split_last

NO_CLASS = -1  # in a table from cells to classes: ignored truth, or a prediction that misses


def confuse(truth: RunMap, prediction: RunMap, columns: int) -> Tally:
    """The maps hold matrix rows and columns; cells are numbered row by row."""
    return Tally(*_number_cells(overlap(truth, prediction), columns))


@kernel
def _number_cells(overlaps: Array, columns: int) -> tuple[Array, Floats]:
    cells, pixels = np.empty(len(overlaps), np.int32), np.empty((len(overlaps), 1))
    for i in range(len(overlaps)):
        cells[i], pixels[i, 0] = overlaps[i, 0] * columns + overlaps[i, 1], overlaps[i, 2]
    return cells, pixels


@kernel
def class_counts(
    lengths: Array, cells: Array, pixels: Floats, truth_of: Array, predicted_of: Array, classes: int
) -> Floats:
    """TP, FP and FN of each class in each sample. Cells whose truth is NO_CLASS cost nothing."""
    counts = np.zeros((lengths.size, classes + 1, 3))  # NO_CLASS indexes the spare last row
    stop = 0
    for sample in range(lengths.size):
        start, stop = stop, stop + lengths[sample]
        for i in range(start, stop):
            truth, predicted = truth_of[cells[i]], predicted_of[cells[i]]
            if truth == predicted:
                counts[sample, truth, 0] += pixels[i]
            elif truth != NO_CLASS:
                counts[sample, predicted, 1] += pixels[i]
                counts[sample, truth, 2] += pixels[i]
    return counts[:, :classes]


def iou(totals: Floats) -> Floats:
    tp, fp, fn = split_last(totals, 3)
    return ratio(tp, tp + fp + fn)


def summarise(totals: Floats, classes: Sequence[str]) -> list[Figure]:
    tp, fp, fn = split_last(totals, 3)
    ious, accuracies, pixels = iou(totals), ratio(tp, tp + fn), (tp + fn).sum(axis=-1)
    weighted = np.ascontiguousarray(np.nan_to_num(ious) * (tp + fn))
    return [
        Figure("miou", defined_mean(ious)),
        Figure("pixel_accuracy", ratio(tp.sum(axis=-1), pixels)),
        Figure("mean_accuracy", defined_mean(accuracies)),
        Figure("fw_iou", ratio(weighted.sum(axis=-1), pixels)),
        Figure("iou", ious, classes),
        Figure("accuracy", accuracies, classes),
        Figure("tp", tp, classes),
        Figure("fp", fp, classes),
        Figure("fn", fn, classes),
    ]
