"""The value that building metrics count: a tile's buildings, as pixels and as objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scorer.arrays import Array, Floats, Size
from scorer.formats.annotations.xbd import CLASSES, TILE, Building, shapes_of
from scorer.kernels import kernel
from scorer.masks.components import Components, components
from scorer.masks.overlap import combine, overlap
from scorer.masks.runs import RunMap
from scorer.masks.shapes import Shapes
from scorer.metrics.base import once
from scorer.metrics.boxes import BoxIndex, Regions
from scorer.metrics.records import Record

NO_CLASS = 0
LEVELS = len(CLASSES) + 1

# A folded value is the damage level, plus LEVELS on a building. Predicted damage counts only there.
FOLDED = 2 * LEVELS
_IS_BUILDING = np.arange(256)[:, None] > 0  # by the value in a localization mask
_TRUTH_FOLD = (LEVELS * _IS_BUILDING + np.arange(LEVELS)).astype(np.int32)
_PREDICTED_FOLD = _TRUTH_FOLD * _IS_BUILDING


@dataclass(eq=False)
class Objects:
    boxes: Floats
    classes: Array  # 1 to 4, or NO_CLASS
    scores: Floats | None = None  # None if all are equal
    shapes: Shapes | None = None  # if given, IoU is of these and not of the boxes
    components: Components | None = None  # if they were found in a mask
    outlines: Sequence[Building] = ()  # of the truth
    size: Size = TILE  # of the truth
    # The boxes are the truth's own, as for a classifier, so finding them is not scored.
    are_given: bool = False

    @cached_property
    def index(self) -> BoxIndex:
        return BoxIndex(self.boxes)

    @cached_property
    def unclassified(self) -> Regions:
        return Regions(self.boxes[self.classes == NO_CLASS])

    @property
    def uids(self) -> list[str]:
        return [building.uid for building in self.outlines]

    @once
    def masks(self, by_column: bool) -> Shapes:
        return shapes_of(self.outlines, self.size, by_column)


@dataclass(eq=False)
class Tile:
    """Truth or prediction. Either half may be absent."""

    pixels: RunMap | None  # folded
    objects: Objects | None
    census: Record | None = None

    @once
    def overlaps(self, truth: Tile) -> Array:
        assert truth.pixels and self.pixels
        return overlap(truth.pixels, self.pixels)


def fold_truth(localization: RunMap, damage: RunMap) -> RunMap:
    """The localization mask must hold 0 to 255, and the damage mask 0 to 4."""
    return combine(localization, damage, _TRUTH_FOLD)


def fold_prediction(localization: RunMap, damage: RunMap) -> RunMap:
    """The same, but the result is 0 off buildings."""
    return combine(localization, damage, _PREDICTED_FOLD)


def objects_of_mask(folded: RunMap, with_shapes: bool = False) -> Objects:
    """The components of a folded prediction, each classed by its commonest damage level."""
    found = components(folded, FOLDED)
    shapes = Shapes.of_spans(found.spans, found.owners, len(found.boxes)) if with_shapes else None
    return Objects(found.boxes, commonest_levels(found.pixels), shapes=shapes, components=found)


@kernel
def commonest_levels(pixels: Array) -> Array:
    """From rows of the pixels of each folded value. Level 0 does not vote, and a tie goes to the lower."""
    commonest = np.zeros(len(pixels), np.int64)
    for row in range(len(pixels)):
        most = 0
        for level in range(1, LEVELS):
            if pixels[row, LEVELS + level] > most:
                commonest[row], most = level, pixels[row, LEVELS + level]
    return commonest
