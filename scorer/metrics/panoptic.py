"""Panoptic quality: match segments, then average over the classes that occur."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scorer.arrays import Array, Floats, defined_mean, first_from, kernel, ratio
from scorer.masks.overlap import overlap
from scorer.masks.runs import RunMap
from scorer.metrics.figures import Figure, split_last
from scorer.problems import Problem, Refusal, refusal, some

FIELDS = ("tp", "fp", "fn", "iou_sum")
ID, CLASS, CROWD, AREA, LISTED = range(5)  # the columns of a segment table
VOID = 0


class Segmented(NamedTuple):
    runs: RunMap  # of segment ids
    segments: Array  # int64, in order of id. CLASS counts from 0; LISTED is the place in the file


def segment_table(rows: Array) -> Array:
    """From rows of id, class, crowd flag and area, as they were listed."""
    order = np.argsort(rows[:, ID], kind="stable")
    table = np.column_stack([rows[order], order])
    ids = table[:, ID]
    if len(ids) and ids[0] <= VOID:
        raise refusal("void-segment", f"lists segment id {ids[0]}. Ids start at 1, as 0 means void")
    if (ids[1:] == ids[:-1]).any():
        repeated = some(np.unique(ids[1:][ids[1:] == ids[:-1]]))
        raise refusal("repeated-segment", f"lists segment id {repeated} twice. Give each its own id")
    return table


def areas(image: Segmented) -> Array:
    """Each segment's pixels. Refuses an image whose ids are not exactly those listed."""
    ids, _, pixels = overlap(image.runs, image.runs).T
    order = np.argsort(ids)
    order = order[ids[order] != VOID]
    drawn, listed = ids[order], image.segments[:, ID]
    if np.array_equal(drawn, listed):
        return np.asarray(pixels[order])
    problems = []
    if len(unlisted := np.setdiff1d(drawn, listed)):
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
    raise Refusal(*problems)


def match(truth: Segmented, prediction: Segmented, classes: int) -> tuple[Floats, Array]:
    """The FIELDS of each class, and which truth segments were missed.

    The truth must have passed `areas`; the prediction is checked here.
    """
    overlaps = overlap(truth.runs, prediction.runs)
    counts, missed, is_sound = _match(overlaps, truth.segments, prediction.segments, classes)
    if not is_sound:
        areas(prediction)
    return counts, missed


@kernel
def _find(segments: Array, segment_id: int) -> int:
    row = first_from(segments[:, ID], segment_id)
    return row if row < len(segments) and segments[row, ID] == segment_id else -1


@kernel
def _match(overlaps: Array, truth: Array, predicted: Array, classes: int) -> tuple[Floats, Array, bool]:
    counts, missed = np.zeros((classes, len(FIELDS))), np.zeros(len(truth), np.int64)
    # Of several crowds of one class, only the last listed excuses a prediction.
    crowds = np.zeros(classes, np.int64) - 1
    for t in range(len(truth)):
        missed[t] = not truth[t, CROWD]
        last = crowds[truth[t, CLASS]]
        if truth[t, CROWD] and (last < 0 or truth[t, LISTED] > truth[last, LISTED]):
            crowds[truth[t, CLASS]] = t

    pairs = np.empty((len(overlaps), 2), np.int64)
    truth_area, area = np.zeros(len(truth), np.int64), np.zeros(len(predicted), np.int64)
    on_void, on_crowd = np.zeros(len(predicted), np.int64), np.zeros(len(predicted), np.int64)
    for i in range(len(overlaps)):
        t, p, pixels = _find(truth, overlaps[i, 0]), _find(predicted, overlaps[i, 1]), overlaps[i, 2]
        pairs[i, 0], pairs[i, 1] = t, p
        if p < 0 and overlaps[i, 1] != VOID:
            return counts, missed, False
        if t >= 0:
            truth_area[t] += pixels
        if p >= 0:
            area[p] += pixels
            on_void[p] += pixels * (t < 0)
            on_crowd[p] += pixels * (t >= 0 and t == crowds[predicted[p, CLASS]])

    matched = np.zeros(len(predicted), np.int64)
    for i in range(len(overlaps)):
        t, p, shared = pairs[i, 0], pairs[i, 1], overlaps[i, 2]
        if t < 0 or p < 0 or truth[t, CROWD] or truth[t, CLASS] != predicted[p, CLASS]:
            continue
        union = truth_area[t] + area[p] - shared - on_void[p]
        if 2 * shared > union:
            missed[t], matched[p] = 0, 1
            counts[truth[t, CLASS], 0] += 1
            counts[truth[t, CLASS], 3] += shared / union
    for p in range(len(predicted)):
        if not area[p]:
            return counts, missed, False
        if not matched[p] and 2 * (on_void[p] + on_crowd[p]) <= area[p]:
            counts[predicted[p, CLASS], 1] += 1
    for t in range(len(truth)):
        counts[truth[t, CLASS], 2] += missed[t]
    return counts, missed, True


def summarise(totals: Floats, classes: Sequence[str], is_thing: Array) -> list[Figure]:
    tp, fp, fn, iou_sum = split_last(totals, len(FIELDS))
    weight = tp + fp / 2 + fn / 2
    qualities = {
        "pq": ratio(iou_sum, weight),
        "sq": np.where(weight > 0, np.nan_to_num(ratio(iou_sum, tp)), np.nan),
        "rq": ratio(tp, weight),
    }
    groups = {"": np.ones_like(is_thing), "_things": is_thing, "_stuff": ~is_thing}
    figures = [
        Figure(name + suffix, defined_mean(values[..., members]))
        for suffix, members in groups.items()
        for name, values in qualities.items()
    ]
    per_class = qualities | {"tp": tp, "fp": fp, "fn": fn}
    return figures + [Figure(name, values, classes) for name, values in per_class.items()]
