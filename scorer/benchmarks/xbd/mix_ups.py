"""Masks that are legal, but evidently swapped or numbered from 0. It shows in the masks alone."""

from collections.abc import Mapping

import numpy as np

from scorer.arrays import Array
from scorer.kernels import kernel
from scorer.masks.runs import RunMap, value_count
from scorer.metrics.records import Record
from scorer.metrics.tile import FOLDED, LEVELS
from scorer.problems import Problem

# A census has the pixels of each folded value, and then marks each mask's highest value, from these on.
HIGHEST_LOCALIZATION, HIGHEST_DAMAGE = FOLDED, FOLDED + LEVELS
ONE_MAP = HIGHEST_DAMAGE + LEVELS
STRAY = 0.05  # up to this share of the building pixels, a missing damage class is only a miss
OVERRIDE = "To score the masks as they stand, pass --pred-ids label"


def census(localization: RunMap, damage: RunMap, folded: RunMap, is_one_map: bool = False) -> Record:
    pixels = _census(localization.values, damage.values, folded.ends, folded.values)
    pixels[ONE_MAP] = is_one_map
    (values,) = pixels.nonzero()
    return {"value": values, "pixels": pixels[values]}


@kernel
def _census(localization: Array, damage: Array, ends: Array, folded: Array) -> Array:
    pixels, start = np.zeros(ONE_MAP + 1, np.int64), 0
    for run in range(ends.size):
        pixels[np.uint64(folded[run])] += ends[run] - start
        start = ends[run]
    highest = value_count(localization) - 1
    pixels[HIGHEST_LOCALIZATION + (1 if highest == 255 else highest)] = 1
    pixels[HIGHEST_DAMAGE + value_count(damage) - 1] = 1
    return pixels


def _highest(census: Mapping[int, int], first: int) -> int:
    return max(value - first for value in census if first <= value < first + LEVELS)


def swapped(census: Mapping[int, int]) -> list[Problem]:
    if _highest(census, HIGHEST_LOCALIZATION) < 2 or _highest(census, HIGHEST_DAMAGE) > 1:
        return []
    found = "the localization masks hold damage classes, and the damage masks only 0 and 1"
    return [Problem("swapped-masks", f"{found}, as if they were swapped")]


def of_prediction(census: Mapping[int, int]) -> list[Problem]:
    if found := swapped(census):
        return [Problem(found[0].code, f"{found[0].message}. {OVERRIDE}")]
    if ONE_MAP in census and 0 not in census:
        message = (
            "has no localization masks, and its damage masks have no 0, so every pixel would be a building"
        )
        return [Problem("no-ground", f"{message}. Add those masks, or set the ground to 0. {OVERRIDE}")]
    buildings = sum(census.get(value, 0) for value in range(LEVELS, FOLDED))
    # Blank damage masks are those of a model that only finds buildings.
    if census.get(LEVELS, 0) <= STRAY * buildings or not 0 < _highest(census, HIGHEST_DAMAGE) < LEVELS - 1:
        return []
    message = (
        f"no pixel holds 4, and {census[LEVELS] / buildings:.0%} of the predicted buildings' pixels hold 0, "
        f"as if damage were numbered from 0. If it is, add 1 or pass --pred-ids train. {OVERRIDE}"
    )
    return [Problem("train-ids", message)]
