"""Read a tile's masks, label files and listed objects."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from scorer.arrays import Size
from scorer.benchmarks.reader import Files, Reader
from scorer.benchmarks.xbd import detections, drawing, mix_ups
from scorer.formats.annotations.xbd import (
    CLASSES,
    TILE,
    Building,
    boxes_of,
    rasterise,
    read_buildings,
    read_size,
)
from scorer.formats.labels import Meanings, read_labels
from scorer.masks.runs import RunMap, from_array, value_count
from scorer.metrics.records import Record
from scorer.metrics.tile import LEVELS, Objects, Tile, fold_prediction, fold_truth, objects_of_mask
from scorer.pictures import Picture
from scorer.problems import Problem, refusal, some
from scorer.storage.base import Bytes

UNCLASSIFIED = 255  # in many copies of the truth. The official targets have 0
DAMAGE_MEANINGS = {level: level for level in range(LEVELS)}
LOCALIZATION_MEANINGS = {value: min(value, 1) for value in (*range(LEVELS), 255)}


class Tiles(Reader, frozen=True):
    has_labels: bool = True  # of the truth. Without them, objects are not scored
    by_mask: bool = False  # whether objects are matched by their masks, and not their boxes
    first_level: int = 1  # the value that predictions give to no-damage
    as_they_stand: bool = False  # whether mix-ups go unchecked

    not_counted: ClassVar = ("as_they_stand",)

    def truth(self, files: Files) -> Tile:
        parts = files.read_each(
            localization=partial(_read_mask, files, None, LOCALIZATION_MEANINGS, checked_localization),
            damage=partial(_read_mask, files, None, DAMAGE_MEANINGS, checked_true_damage),
            pre_labels=lambda data: read_buildings(data, False, files.limits),
            post_labels=lambda data: read_buildings(data, True, files.limits),
        )
        size = (
            parts["damage"].size if "damage" in parts else files.read("post_labels", read_size, files.limits)
        )
        if "localization" in parts and parts["localization"].size != size:
            raise refusal("wrong-size", "its two masks differ in size")
        objects = self._objects(parts["post_labels"], size) if "post_labels" in parts else None
        if "pre_labels" in parts:
            masks = (from_array(rasterise(parts[role], size)) for role in ("pre_labels", "post_labels"))
            return Tile(fold_truth(*masks), objects)
        painted = np.flatnonzero(np.bincount(parts["damage"].values)).tolist()
        if objects and not {0, *objects.classes.tolist()}.issuperset(painted):
            files.warn(
                "stale-target",
                "its damage target holds a class that its labels lack. Pixel figures go by the target. "
                "If the labels were corrected, remake it with `scorer prepare xbd-targets`",
            )
        return replace(true_tile(parts["localization"], parts["damage"]), objects=objects)

    def _objects(self, buildings: Sequence[Building], size: Size) -> Objects:
        return Objects(
            boxes_of(buildings),
            np.array([building.level for building in buildings], np.int64),
            outlines=buildings,
            size=size,
        )

    def outline(self, truth: Tile) -> Size | None:
        assert truth.pixels
        return None if truth.pixels.size == TILE else truth.pixels.size

    def prediction(self, files: Files, outline: Any) -> Tile:
        size = (outline[0], outline[1]) if outline else TILE
        # A lone mask is read too: the entry is invalid for lack of the other, and this one may also be bad.
        masks = files.read_each(
            localization=partial(_read_mask, files, size, LOCALIZATION_MEANINGS, checked_localization),
            damage=partial(_read_mask, files, size, DAMAGE_MEANINGS, self.checked_damage),
            classes=partial(_read_mask, files, size, DAMAGE_MEANINGS, self.checked_classes),
        )
        tile = predicted_tile(masks["localization"], masks["damage"]) if len(masks) == 2 else Tile(None, None)
        if "classes" in masks:
            tile = tile_of_one_map(masks["classes"])
        if files.detail:
            tile.objects = detections.unpack(files.detail, size, self.by_mask, files.limits)
        elif tile.pixels and self.has_labels:
            tile.objects = objects_of_mask(tile.pixels, self.by_mask)
            files.limits.enforce("objects", len(tile.objects.boxes), "buildings")
        return tile

    def checked_classes(self, mask: RunMap) -> RunMap:
        if self.first_level != 1:
            message = "has no localization mask, which --pred-ids train needs: 0 cannot also mean ground"
            raise refusal("missing-file", message)
        return checked_damage(mask)

    def checked_damage(self, mask: RunMap) -> RunMap:
        if self.first_level == 1:
            return checked_damage(mask)
        if value_count(mask.values) > len(CLASSES):
            message = (
                f"holds {mask.values.max()}, but with --pred-ids train damage is 0 to {len(CLASSES) - 1}"
            )
            raise refusal("forbidden-value", message)
        return mask.with_values(mask.values + 1)

    def census(self, value: Tile) -> Record | None:
        return value.census

    def review(self, census: Mapping[int, int]) -> list[Problem]:
        return [] if self.as_they_stand else mix_ups.of_prediction(census)

    def review_truth(self, census: Mapping[int, int]) -> list[Problem]:
        return mix_ups.swapped(census)

    def draw(self, truth: Tile, prediction: Tile) -> Picture:
        return drawing.buildings(truth, prediction)


def true_tile(localization: RunMap, damage: RunMap) -> Tile:
    """Of masks that have been checked."""
    pixels = fold_truth(localization, damage)
    return Tile(pixels, None, mix_ups.census(localization, damage, pixels))


def predicted_tile(localization: RunMap, damage: RunMap) -> Tile:
    pixels = fold_prediction(localization, damage)
    return Tile(pixels, None, mix_ups.census(localization, damage, pixels))


def tile_of_one_map(classes: RunMap) -> Tile:
    localization = classes.with_values(np.minimum(classes.values, 1))
    pixels = fold_prediction(localization, classes)
    return Tile(pixels, None, mix_ups.census(localization, classes, pixels, is_one_map=True))


def _read_mask(
    files: Files, size: Size | None, meanings: Meanings, check: Callable[[RunMap], RunMap], data: Bytes
) -> RunMap:
    return check(read_labels(data, files.limits, size, meanings))


def checked_localization(mask: RunMap) -> RunMap:
    values = mask.values
    if value_count(values) > LEVELS and ((values != 0) & (values != 255)).any():
        raise refusal("forbidden-value", f"{_holds(mask)}. Use 0 for ground and 1 for buildings")
    return mask


def checked_true_damage(mask: RunMap) -> RunMap:
    return checked_damage(mask.with_values(mask.values * (mask.values != UNCLASSIFIED)))


def checked_damage(mask: RunMap) -> RunMap:
    if value_count(mask.values) > LEVELS:
        message = f"{_holds(mask)}. Damage is 1 ({CLASSES[0]}) to 4 ({CLASSES[-1]}), or 0"
        if 0 < mask.values[mask.values != UNCLASSIFIED].max(initial=0) < LEVELS and mask.values.min() >= 0:
            message += ". Only the truth may mark un-classified buildings with 255: save them as 0"
        elif mask.values.max() >= 200:
            message += ". The labels look scaled to 0..255: save them unscaled"
        raise refusal("forbidden-value", message)
    return mask


def _holds(mask: RunMap) -> str:
    values = np.unique(mask.values)
    return f"holds the value {some(values[(values < 0) | (values >= LEVELS)])}"
