"""Building damage: xView2 and xFBD, by pixel and by object."""

import math
import re
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from scorer.annotations.xbd import SIDE, TILE, Building, parse_name, patch, rasterise, read_buildings
from scorer.arrays import Floats
from scorer.benchmarks import coco_results, drawing, xbd_files
from scorer.benchmarks.base import Benchmark, Matched, Sample, read_each
from scorer.benchmarks.xbd_objects import find_detections
from scorer.masks.labels import read_labels
from scorer.masks.png import Bytes
from scorer.masks.runs import RunMap, from_array, uniform
from scorer.metrics import damage, objects
from scorer.metrics.figures import Figure, Tallies, Tally
from scorer.metrics.objects import Objects
from scorer.metrics.shapes import Shapes
from scorer.pictures import Picture
from scorer.problems import Problem, Refusal, located
from scorer.storage.files import Blob
from scorer.storage.tree import Tree

EVENT = re.compile(r"(.+)_\d{8}(?:_\d+)?")
BLENDED = re.compile(r"(.+_\d{8})_\d{4,}")
PIXEL_CELLS, CELLS = len(damage.ROWS), len(damage.ROWS) + len(objects.ROWS)


class Tile(NamedTuple):
    """Truth or prediction. Either half may be absent."""

    pixels: RunMap | None  # folded
    objects: Objects | None


class Xbd(Benchmark, frozen=True, kw_only=True, dict=True):
    absent_is_null: bool = False  # xFBD's rule; xView2 gives a class without truth an F1 of 0
    object_iou: Literal["box", "mask"] = "box"
    subset: bool = False
    has_targets: bool = True
    has_labels: bool = True

    headline: ClassVar = ("score", "localization_f1", "damage_f1", "object_localization_f1")
    class_headline: ClassVar = (
        "damage_f1",
        "collapsed_f1",
        "object_f1",
        "object_tp",
        "object_fp",
        "object_fn",
    )
    definitions: ClassVar = {
        "score": "0.3 x localization F1 + 0.7 x damage F1.",
        "localization_f1": "F1 of building pixels, pooled over all tiles.",
        "damage_f1": "Harmonic mean of the damage classes' F1s, over the pixels of true buildings.",
        "object_localization_f1": "F1 of whole buildings, matched at an IoU above 0.5.",
    }

    def layout(self) -> tuple[str, str]:
        return (
            "targets/TILE_{pre,post}_disaster_target.png, labels/TILE_{pre,post}_disaster.json, or both",
            "TILE_{localization,damage}_prediction.png, and/or one COCO results JSON or uid,class CSV",
        )

    def survey(self, tree: Tree) -> tuple[Self, list[Sample], list[Problem]]:
        samples, has_targets, has_labels = xbd_files.find_truth(tree)
        return replace(self, has_targets=has_targets, has_labels=has_labels), samples, []

    def match(self, samples: Sequence[Sample], tree: Tree) -> Matched:
        tiles = [sample.name for sample in samples]
        detections, problems = find_detections(
            samples, tree, self.has_labels, self.subset, self.object_iou == "mask"
        )
        masks, mask_problems = xbd_files.find_masks(tiles, tree, optional=detections is not None)
        predictions: list[Sample | None] = []
        for tile, files in zip(tiles, masks, strict=True):
            found = None if detections is None else detections.get(tile, [])
            try:
                self.limits.enforce("objects", len(found or ()), "objects")
            except Refusal as refused:
                problems += located(refused.problems, sample=tile)
                files = None
            detail = b"" if found is None else coco_results.pack(found)
            predictions.append(None if files is None else Sample(tile, files, detail))
        return Matched(predictions, problems + mask_problems)

    def _read_localization(self, data: Bytes) -> RunMap:
        # Any value above 0 is a building, so a grey palette is in doubt only if its zero moves.
        return damage.buildings(read_labels(data, self.limits, TILE, (*range(damage.LEVELS), 255), bool))

    def _read_damage(self, data: Bytes) -> RunMap:
        return damage.levels(read_labels(data, self.limits, TILE, range(damage.LEVELS)))

    def load_truth(self, sample: Sample, blobs: list[Blob]) -> Tile:
        def before(data: Bytes) -> list[Building]:
            return read_buildings(data, False, self.limits)

        def after(data: Bytes) -> list[Building]:
            return read_buildings(data, True, self.limits)

        readers = [self._read_localization, self._read_damage] if self.has_targets else [before]
        parts = read_each(blobs, *readers, *[after] * self.has_labels)
        masks = parts[:2] if self.has_targets else [from_array(rasterise(part)) for part in parts]
        return Tile(damage.fold_truth(*masks), self._objects(parts[-1]) if self.has_labels else None)

    def truth_warnings(self, truth: Tile) -> list[Problem]:
        if not (self.has_targets and truth.pixels and truth.objects):
            return []
        painted = np.flatnonzero(np.bincount(truth.pixels.values)) % damage.LEVELS
        if {0, *truth.objects.classes.tolist()}.issuperset(painted.tolist()):
            return []
        message = (
            "its damage target holds a class that its labels lack. Pixel figures go by the target. "
            "If the labels were corrected, remake it with `scorer prepare xbd-targets`"
        )
        return [Problem("stale-target", message, severity="warning")]

    def _objects(self, buildings: Sequence[Building]) -> Objects:
        return Objects(
            np.array([building.box for building in buildings], np.float64).reshape(-1, 4),
            np.array([building.level for building in buildings], np.int64),
            shapes=Shapes.of_patches(map(patch, buildings), SIDE) if self.object_iou == "mask" else None,
        )

    def read_masks(self, blobs: list[Blob]) -> RunMap:
        return damage.fold_prediction(*read_each(blobs, self._read_localization, self._read_damage))

    def _read_prediction(self, prediction: Sample, blobs: list[Blob]) -> Tile:
        pixels = found = None
        if blobs:
            pixels = self.read_masks(blobs)
        if prediction.detail:
            found = coco_results.unpack(prediction.detail, self.object_iou == "mask")
        elif pixels and self.has_labels:
            found = objects.from_mask(pixels, self.object_iou == "mask")
            self.limits.enforce("objects", len(found.boxes), "buildings", blobs[0].name)
        return Tile(pixels, found)

    def tally(self, truth: Tile, prediction: Sample, blobs: list[Blob]) -> Tally:
        if len(blobs) == 1:  # the entry is invalid for lack of the other mask; this one may be bad too
            name = parse_name(prediction.files[0].base_name)
            read_each(blobs, self._read_damage if name and name.is_post else self._read_localization)
            return Tally(np.zeros(0, np.int32), np.zeros((0, 3)))
        predicted = self._read_prediction(prediction, blobs)
        counts = np.full((CELLS, 3), np.nan)
        if truth.pixels and predicted.pixels:
            counts[:PIXEL_CELLS] = damage.count(truth.pixels, predicted.pixels)
        if truth.objects and predicted.objects:
            counts[PIXEL_CELLS:] = objects.match(truth.objects, predicted.objects).counts
        cells = np.flatnonzero(counts[:, 0] >= 0)  # zeros are kept: they say what was measured
        return Tally(cells.astype(np.int32), counts[cells])

    def draw(self, truth: Tile, prediction: Sample, blobs: list[Blob]) -> Picture:
        predicted = self._read_prediction(prediction, blobs)
        return drawing.buildings(truth.pixels, predicted.pixels, truth.objects, predicted.objects)

    def blank_truth(self, outline: Any) -> Tile:
        return Tile(uniform(TILE, 0), self._objects([]) if self.has_labels else None)

    def cell_labels(self) -> dict[str, Sequence[str | None]]:
        collapsed = len(damage.COLLAPSED)
        measures = ["pixel"] * (PIXEL_CELLS - collapsed) + ["collapsed"] * collapsed
        return {"measure": measures + ["object"] * len(objects.ROWS), "class": damage.ROWS + objects.ROWS}

    def fields(self) -> dict[str, type]:
        return {"tp": int, "fp": int, "fn": int}

    def counters(self, tallies: Tallies) -> Floats:
        """The counts, then whether pixels and whether objects were measured."""
        samples, count = tallies.samples, len(tallies.lengths)
        measured = [np.bincount(samples[tallies.cells == cell], minlength=count) for cell in (0, PIXEL_CELLS)]
        return np.column_stack([tallies.dense(CELLS), *measured])

    def summarise(self, totals: Floats) -> list[Figure]:
        absent = math.nan if self.absent_is_null else 0.0
        pixels, buildings, measured = np.split(totals, [3 * PIXEL_CELLS, 3 * CELLS], axis=-1)
        figures = damage.summarise(pixels, absent) if measured[..., 0].any() else []
        return figures + (objects.summarise(buildings, absent) if measured[..., 1].any() else [])

    def slices(self, sample: str) -> dict[str, str]:
        return {"event": found[1]} if (found := EVENT.fullmatch(sample)) else {}

    def unit(self, sample: str) -> tuple[str, str]:
        return ("source tile", found[1]) if (found := BLENDED.fullmatch(sample)) else ("tile", sample)
