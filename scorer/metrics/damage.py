"""xView2's pixel score, from a localization and a damage mask folded into one map."""

import numpy as np

from scorer.arrays import Array, Floats, defined_mean, ratio
from scorer.masks.overlap import combine, overlap
from scorer.masks.runs import RunMap
from scorer.metrics.figures import Figure, split_last
from scorer.problems import refusal, some

CLASSES = ("no-damage", "minor-damage", "major-damage", "destroyed")
COLLAPSED = ("low", "high")
ROWS = (None, *CLASSES, *COLLAPSED)  # of a table of counts; the first is localization
LEVELS = len(CLASSES) + 1
EPSILON = 1e-6

# A folded value is the damage level, plus LEVELS on a building. Predicted damage counts only there.
FOLDED = 2 * LEVELS
_TRUTH_FOLD = np.arange(FOLDED, dtype=np.int32).reshape(2, LEVELS)
_PREDICTED_FOLD = _TRUTH_FOLD * np.array([[0], [1]], np.int32)


def _weights() -> Floats:
    """What one pixel of each (truth, predicted) pair of folded values adds to each count."""
    truth, predicted = np.indices((FOLDED, FOLDED)).reshape(2, -1)
    actual, claimed = truth % LEVELS, predicted % LEVELS
    tests = [(truth >= LEVELS, predicted >= LEVELS)]
    for levels in [1], [2], [3], [4], [1, 2], [3, 4]:
        tests.append((np.isin(actual, levels), np.isin(claimed, levels) & (actual > 0)))
    return np.array([[t & p, ~t & p, t & ~p] for t, p in tests], np.float64).reshape(-1, truth.size)


_WEIGHTS = _weights()


def buildings(mask: RunMap) -> RunMap:
    """A localization mask as 0 and 1."""
    values = mask.values
    if values.view(np.uint32).max() >= LEVELS and ((values != 0) & (values != 255)).any():
        raise refusal("forbidden-value", f"{_holds(values)}. Use 0 for ground and 1 for buildings")
    return mask.with_values(np.minimum(values, 1))


def levels(mask: RunMap) -> RunMap:
    if mask.values.view(np.uint32).max() >= LEVELS:
        message = f"{_holds(mask.values)}. Damage is 1 ({CLASSES[0]}) to 4 ({CLASSES[-1]}), or 0"
        if mask.values.max() >= 200:
            message += ". The labels look scaled to 0..255: save them unscaled"
        raise refusal("forbidden-value", message)
    return mask


def _holds(values: Array) -> str:
    return f"holds the value {some(np.unique(values[(values < 0) | (values >= LEVELS)]))}"


def fold_truth(localization: RunMap, damage: RunMap) -> RunMap:
    """Takes the results of `buildings` and `levels`."""
    return combine(localization, damage, _TRUTH_FOLD)


def fold_prediction(localization: RunMap, damage: RunMap) -> RunMap:
    """Takes the results of `buildings` and `levels`. The result is 0 off buildings."""
    return combine(localization, damage, _PREDICTED_FOLD)


def count(truth: RunMap, prediction: RunMap) -> Floats:
    """TP, FP and FN for each of ROWS."""
    actual, predicted, pixels = overlap(truth, prediction).T
    return np.reshape(_WEIGHTS[:, actual * FOLDED + predicted] @ pixels, (len(ROWS), 3))


def f1(totals: Floats, absent: float) -> Floats:
    """`absent` is the F1 of a class that has no truth."""
    tp, fp, fn = split_last(totals, 3)
    return np.where(tp + fn > 0, ratio(2 * tp, 2 * tp + fp + fn), absent)


def summarise(totals: Floats, absent: float) -> list[Figure]:
    scores = f1(totals, absent)
    localization, by_class = scores[..., 0], scores[..., 1:LEVELS]
    damage = 1 / defined_mean(1 / (by_class + EPSILON))
    return [
        Figure("score", 0.3 * localization + 0.7 * damage),
        Figure("localization_f1", localization),
        Figure("damage_f1", damage),
        Figure("damage_f1", by_class, CLASSES),
        Figure("collapsed_f1", scores[..., LEVELS:], COLLAPSED),
    ]
