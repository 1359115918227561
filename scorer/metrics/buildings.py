"""What became of each true building, and whether its class was judged by its neighbours'."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np
import pyarrow as pa

from scorer.arrays import Array, Floats, ratio
from scorer.formats import parquet
from scorer.formats.annotations.xbd import CLASSES
from scorer.kernels import kernel
from scorer.masks.coverage import Coverage, coverage
from scorer.metrics.base import Additive, once
from scorer.metrics.boxes import box_areas, box_overlaps, nearest_others
from scorer.metrics.figures import Figure, Values
from scorer.metrics.objects import match
from scorer.metrics.records import Record, Records
from scorer.metrics.tile import LEVELS, NO_CLASS, Objects, Tile, commonest_levels, objects_of_mask
from scorer.metrics.weights import Counters

OUTCOMES = {
    "found": "",
    "merged": "under a prediction that covers over half of it, and over half of another",
    "split": "on which two or more predictions each mostly lie",
    "missed": "that are neither found, merged nor split",
    "given": "",  # to a classifier, which does not have to find it
}
FOUND, MERGED, SPLIT, MISSED, GIVEN, PREDICTIONS = range(6)  # the last marks a row that counts predictions
CONTEXTS = {"alone": "another", "among_like": "the same"}
NO_CONTEXT, ALONE, AMONG_LIKE = range(3)

# A record has a row for each true building, and then one for each level that counts its predictions.
_OF_PREDICTIONS, _BLANK = np.full(LEVELS, PREDICTIONS, np.int8), np.zeros(LEVELS, int)


class Buildings(Additive, frozen=True):
    name: ClassVar = "buildings"
    table_name: ClassVar = "buildings"
    columns: ClassVar = {
        "cell": np.int32,
        "outcome": np.int8,
        "count": np.int32,
        "predicted": np.int8,
        "context": np.int8,
        "area": np.int32,
        "iou": np.float64,
        "uid": "S",
    }

    def figures(self) -> list[Figure]:
        counts = [
            Figure(f"buildings_{side}", f"The number of {side} buildings.", classes, is_count=True)
            for classes in (None, CLASSES)
            for side in ("true", "predicted")
        ]
        outcomes = [
            Figure(f"buildings_{name}", f"True buildings {text}.", is_count=True, lower_is_better=True)
            for name, text in OUTCOMES.items()
            if text
        ]
        share = "The share whose commonest predicted class is right, of buildings whose nearest neighbour has"
        contexts = [
            Figure(f"damage_accuracy_{name}", f"{share} {text} class.") for name, text in CONTEXTS.items()
        ]
        return counts + outcomes + contexts

    def count(self, truth: Tile, prediction: Tile) -> Record | None:
        true, found = truth.objects, prediction.objects
        if not (true and found):
            return None
        outcomes, ious, partners = judge(true, found)
        if prediction.pixels and not found.are_given:
            in_mask = found if found.components else objects_of_mask(prediction.pixels)
            predicted = commonest_levels(_coverage(in_mask, true).pixels)
        else:
            predicted = np.append(found.classes, NO_CLASS)[partners]
        return {
            "outcome": np.concatenate([outcomes, _OF_PREDICTIONS]),
            "count": np.concatenate([np.ones(len(outcomes), int), np.bincount(found.classes, None, LEVELS)]),
            "predicted": np.concatenate([predicted, _BLANK]),
            "iou": np.concatenate([ious, _BLANK]),
            **_of_truth(true),
        }

    def counters(self, records: Records) -> Counters:
        outcomes, counts, contexts = records["outcome"], records["count"], records["context"]
        counters = {
            "true": records.summed(outcomes != PREDICTIONS, LEVELS),
            "predicted": records.summed(counts * (outcomes == PREDICTIONS), LEVELS),
        }
        counters |= {name: records.summed(outcomes == number) for number, name in enumerate(OUTCOMES)}
        for number, name in enumerate(CONTEXTS, ALONE):
            counters[name] = records.summed(contexts == number)
            counters[f"right {name}"] = records.summed(
                (contexts == number) & (records["predicted"] == records["cell"])
            )
        return counters

    def finish(self, totals: Counters) -> Values:
        values = {
            f"damage_accuracy_{name}": ratio(totals[f"right {name}"], totals[name]) for name in CONTEXTS
        }
        for side in "true", "predicted":
            values[f"buildings_{side}"] = totals[side].sum(axis=1)
            values[f"buildings_{side}/CLASS"] = totals[side][:, 1:]
        for name in "merged", "split", "missed":
            values[f"buildings_{name}"] = np.where(totals["given"] > 0, np.nan, totals[name])
        return values

    def table(self, records: Iterable[Records], samples: Sequence[str]) -> pa.Table:
        rows = Records.join(list(records))
        kept = rows["outcome"] != PREDICTIONS
        return pa.table(
            {
                "tile": parquet.labels(samples, rows.samples[rows.owners][kept]),
                "uid": pa.array(np.char.decode(rows["uid"][kept], errors="replace").tolist(), pa.string()),
                "area": rows["area"][kept],
                "class": parquet.labels(["un-classified", *CLASSES], rows["cell"][kept]),
                "predicted": parquet.labels([None, *CLASSES], rows["predicted"][kept]),
                "iou": rows["iou"][kept],
                "outcome": parquet.labels(list(OUTCOMES), rows["outcome"][kept]),
            }
        )


def judge(truth: Objects, predicted: Objects) -> tuple[Array, Floats, Array]:
    """Each true building's outcome, its IoU with the prediction that fits it best, and that one or -1."""
    if predicted.components:
        t, p, shared, _ = _coverage(predicted, truth)
        true_areas, areas = truth.masks(False).areas, predicted.components.pixels.sum(axis=1)
    elif predicted.shapes is not None:
        shapes = truth.masks(predicted.shapes.by_column)
        p, t, shared = shapes.overlaps(predicted.shapes)
        true_areas, areas = shapes.areas, predicted.shapes.areas
    else:
        p, t, shared = box_overlaps(predicted.boxes, truth.boxes)
        true_areas, areas = box_areas(truth.boxes), box_areas(predicted.boxes)
    is_found = match(truth, predicted).truth_found
    outcomes, ious, partners = _judge(p, t, shared, areas, true_areas, is_found)
    if predicted.are_given:
        outcomes[:], partners[~is_found] = GIVEN, -1
    return outcomes, ious, partners


@kernel
def _judge(
    ps: Array, ts: Array, shared: Array, areas: Array, true_areas: Array, is_found: Array
) -> tuple[Array, Floats, Array]:
    covered, pieces = np.zeros(areas.size, np.int64), np.zeros(true_areas.size, np.int64)
    ious, partners = np.zeros(true_areas.size), np.full(true_areas.size, -1)
    for i in range(shared.size):
        p, t = ps[i], ts[i]
        covered[p] += 2 * shared[i] > true_areas[t]
        pieces[t] += 2 * shared[i] > areas[p]
        iou = shared[i] / (areas[p] + true_areas[t] - shared[i])
        if iou > ious[t]:
            ious[t], partners[t] = iou, p
    outcomes = np.empty(true_areas.size, np.int8)
    for t in range(true_areas.size):
        outcomes[t] = FOUND if is_found[t] else SPLIT if pieces[t] > 1 else MISSED
    for i in range(shared.size):
        if 2 * shared[i] > true_areas[ts[i]] and covered[ps[i]] > 1 and not is_found[ts[i]]:
            outcomes[ts[i]] = MERGED
    return outcomes, ious, partners


@once
def _coverage(predicted: Objects, truth: Objects) -> Coverage:
    assert predicted.components
    return coverage(truth.masks(False), predicted.components)


@once
def _of_truth(truth: Objects) -> Record:
    """The columns that are the same for every submission."""
    contexts = np.zeros(len(truth.classes) + LEVELS, np.int8)
    classified = np.flatnonzero(truth.classes)
    if len(classified) > 1:
        boxes, classes = truth.boxes[classified], truth.classes[classified]
        nearest = nearest_others((boxes[:, :2] + boxes[:, 2:]) / 2)
        contexts[classified] = np.where(classes[nearest] == classes, AMONG_LIKE, ALONE)
    uids = np.array([uid.encode(errors="replace")[:200] for uid in (*truth.uids, *[""] * LEVELS)])
    return {
        "cell": np.concatenate([truth.classes, np.arange(LEVELS)]),
        "context": contexts,
        "area": np.concatenate([truth.masks(False).areas, _BLANK]),
        "uid": uids,
    }
