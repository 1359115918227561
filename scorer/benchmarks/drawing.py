"""Truth, prediction and errors side by side, for each kind of mask."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from scorer.annotations.xbd import SIDE, TILE
from scorer.arrays import Array
from scorer.masks.runs import RunMap, uniform
from scorer.metrics import objects, panoptic
from scorer.metrics.damage import CLASSES, LEVELS
from scorer.metrics.objects import Objects
from scorer.metrics.panoptic import CLASS, ID, VOID, Segmented
from scorer.pictures import Panel, Picture, distinct_colours, panel, thumbnail

BLANK, OUTLINE = "#202020", "#ffffff"
DAMAGE_COLOURS = (BLANK, "#4daf7c", "#f2d94e", "#f08a3c", "#c1272d", "#909090")
RIGHT, IGNORED, WRONG, HALF_RIGHT = range(4)
VERDICT_COLOURS = ("#e4e4e4", "#a0a0a0", "#d7263d", "#f2a541")
MOST_BOXES = 500  # of each verdict


def _picture(
    truth: Array, prediction: Array, errors: Panel, colours: Sequence[str], names: Sequence[str]
) -> Picture:
    return Picture(
        panels=[
            panel("Truth", truth, colours, names),
            panel("Prediction", prediction, colours, names),
            errors,
        ]
    )


def _errors(verdicts: Array, half_right: str = "") -> Panel:
    return panel("Errors", verdicts, VERDICT_COLOURS, ("right", "ignored", "wrong", half_right))


def label_maps(truth: RunMap, prediction: RunMap, classes: Sequence[str], colours: Sequence[str]) -> Picture:
    actual, claimed = thumbnail(truth), thumbnail(prediction)
    verdicts = np.where(actual == len(classes), IGNORED, (actual != claimed) * WRONG)
    palette = [*(colours or distinct_colours(len(classes))), BLANK, BLANK]
    return _picture(actual, claimed, _errors(verdicts), palette, classes)


def segments(
    truth: Segmented, prediction: Segmented, classes: Sequence[str], colours: Sequence[Any]
) -> Picture:
    count, palette = len(classes), [*distinct_colours(len(classes)), BLANK, OUTLINE]
    for index, colour in enumerate(colours):
        with suppress(TypeError, ValueError):  # a colour that is not three bytes is not used
            red, green, blue = colour
            palette[index] = "#" + bytes([red, green, blue]).hex()
    true_rows, actual, outlined_truth = _segment_layers(truth, count)
    _, claimed, outlined_prediction = _segment_layers(prediction, count)
    missed = np.append(panoptic.match(truth, prediction, count)[1], 0)[true_rows]
    verdicts = np.select([actual == count, actual != claimed], [IGNORED, WRONG], missed * HALF_RIGHT)
    return _picture(
        outlined_truth,
        outlined_prediction,
        _errors(verdicts, "right class, missed segment"),
        palette,
        classes,
    )


def _segment_layers(image: Segmented, void: int) -> tuple[Array, Array, Array]:
    """Each pixel's row in the segment table, its class, and the same with outlines drawn in."""
    runs, table = image
    rows = np.where(runs.values == VOID, len(table), np.searchsorted(table[:, ID], runs.values))
    rows = thumbnail(runs.with_values(rows.astype(np.int32)))
    classes = np.append(table[:, CLASS], void)[rows]
    outlined = classes.copy()
    outlined[:, 1:][rows[:, 1:] != rows[:, :-1]] = outlined[1:][rows[1:] != rows[:-1]] = void + 1
    return rows, classes, outlined


def buildings(
    truth: RunMap | None, prediction: RunMap | None, true_objects: Objects | None, predicted: Objects | None
) -> Picture:
    """The maps are folded. Whatever is absent is left blank."""
    actual, claimed = (thumbnail(folded or uniform(TILE, 0)) for folded in (truth, prediction))
    is_misplaced = (actual >= LEVELS) != (claimed >= LEVELS)
    is_wrong_level = (actual % LEVELS > 0) & (actual % LEVELS != claimed % LEVELS)
    errors = _errors(
        np.where(is_misplaced, WRONG, is_wrong_level * HALF_RIGHT) * bool(prediction), "wrong damage class"
    )
    if true_objects and predicted:
        _, found, right = objects.match(true_objects, predicted)
        marks = {
            "miss": true_objects.boxes[~found],
            "false alarm": predicted.boxes[~right],
            "hit": true_objects.boxes[found],
        }
        for verdict, boxes in marks.items():
            corners = np.round((boxes[:MOST_BOXES] + np.array([0, 0, 1, 1])) / SIDE, 4).tolist()
            errors.boxes += [(verdict, x1, y1, x2, y2) for x1, y1, x2, y2 in corners]
    actual, claimed = (np.where(folded == LEVELS, folded, folded % LEVELS) for folded in (actual, claimed))
    return _picture(actual, claimed, errors, DAMAGE_COLOURS, ("ground", *CLASSES, "building without a class"))
