"""xView2's pixel score, from a localization and a damage mask folded into one map."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from scorer.arrays import Array, Floats, defined_mean, ratio
from scorer.formats.annotations.xbd import CLASSES
from scorer.kernels import kernel
from scorer.metrics.base import Additive
from scorer.metrics.figures import Figure, Values
from scorer.metrics.records import Record
from scorer.metrics.tile import FOLDED, LEVELS, Tile
from scorer.metrics.weights import Counters

COLLAPSED = ("low", "high")
ROWS = (None, *CLASSES, *COLLAPSED)  # of a table of counts; the first is localization
EPSILON = 1e-6


def _weights() -> Array:
    """What one pixel of each (truth, predicted) pair of folded values adds to each count."""
    truth, predicted = np.indices((FOLDED, FOLDED))
    actual, claimed = truth % LEVELS, predicted % LEVELS
    tests = [(truth >= LEVELS, predicted >= LEVELS)]
    for levels in [1], [2], [3], [4], [1, 2], [3, 4]:
        tests.append((np.isin(actual, levels), np.isin(claimed, levels) & (actual > 0)))
    outcomes = np.array([[t & p, ~t & p, t & ~p] for t, p in tests], np.int64)
    return np.ascontiguousarray(outcomes.transpose(2, 3, 1, 0))


_WEIGHTS = _weights()


class Damage(Additive, frozen=True):
    absent_is_null: bool = False  # xFBD's rule; xView2 gives a class without truth an F1 of 0

    name: ClassVar = "damage"
    columns: ClassVar = {"cell": np.int32, "tp": np.int64, "fp": np.int64, "fn": np.int64}

    def figures(self) -> list[Figure]:
        present = "with the classes that the truth lacks left out of the mean, as in xFBD."
        return [
            Figure("score", "0.3 x localization F1 + 0.7 x damage F1.", across_sets="score_present_classes"),
            Figure("localization_f1", "F1 of building pixels, pooled over all tiles."),
            Figure(
                "damage_f1",
                "Harmonic mean of the damage classes' F1s.",
                across_sets="damage_f1_present_classes",
            ),
            Figure("score_present_classes", f"The score {present}"),
            Figure("damage_f1_present_classes", f"Damage F1 {present}"),
            Figure("damage_f1", "F1 of a damage class, over the pixels of true buildings.", CLASSES),
            Figure("collapsed_f1", "Damage F1 with classes 1 and 2 merged, and 3 and 4.", COLLAPSED),
        ]

    def count(self, truth: Tile, prediction: Tile) -> Record | None:
        if not (truth.pixels and prediction.pixels):
            return None
        tp, fp, fn = _outcomes(prediction.overlaps(truth), _WEIGHTS)
        return {"cell": np.arange(len(ROWS)), "tp": tp, "fp": fp, "fn": fn}

    def cell_names(self) -> Sequence[str | None]:
        return ROWS

    def labels(self, cells: Array) -> dict[str, tuple[Sequence[str | None], Array]]:
        return {
            "measure": (["pixel"] * LEVELS + ["collapsed"] * len(COLLAPSED), cells),
            "class": (ROWS, cells),
        }

    def across_sets(self) -> Damage:
        return Damage(absent_is_null=True)

    def finish(self, totals: Counters) -> Values:
        scores = f1(totals, self.absent_is_null)
        values = {
            "localization_f1": scores[:, 0],
            "damage_f1/CLASS": scores[:, 1:LEVELS],
            "collapsed_f1/CLASS": scores[:, LEVELS:],
        }
        for ending, own in ("", scores), ("_present_classes", f1(totals, absent_is_null=True)):
            values[f"damage_f1{ending}"] = damage = 1 / defined_mean(1 / (own[:, 1:LEVELS] + EPSILON))
            values[f"score{ending}"] = 0.3 * own[:, 0] + 0.7 * damage
        return values


@kernel
def _outcomes(overlaps: Array, weights: Array) -> Array:
    outcomes = np.zeros((3, len(ROWS)), np.int64)
    for actual, predicted, pixels in overlaps:
        for outcome, row in np.ndindex(outcomes.shape):
            outcomes[outcome, row] += pixels * weights[actual, predicted, outcome, row]
    return outcomes


def f1(totals: Counters, absent_is_null: bool) -> Floats:
    tp, fp, fn = totals["tp"], totals["fp"], totals["fn"]
    return np.where(tp + fn > 0, ratio(2 * tp, 2 * tp + fp + fn), np.nan if absent_is_null else 0)
