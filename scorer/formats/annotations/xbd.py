"""xBD label files, and the targets that their polygons make."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from scorer.arrays import Array, Floats, Size
from scorer.formats.text import parse_json
from scorer.limits import FARTHEST, Limits
from scorer.masks.shapes import Shapes, lift
from scorer.masks.simd import BLOCK
from scorer.problems import refusal, some
from scorer.storage.base import Bytes

SIDE = 1024
TILE = SIDE, SIDE  # as xBD ships them
CLASSES = ("no-damage", "minor-damage", "major-damage", "destroyed")
LEVEL_OF = {"un-classified": 0} | {name: level for level, name in enumerate(CLASSES, 1)}

Side = Annotated[int, Meta(ge=1)]

_KIND = r"(?P<kind>pre|post|localization|damage)"
_ROLE = r"(?:[_-](?P<role>target|prediction))?"
_NAMES = (
    re.compile(rf"(?P<split>test|hold)[_-]{_KIND}[_-](?P<tile>.+?){_ROLE}\.(?i:png|tiff?|npy|bmp|json)"),
    re.compile(rf"(?P<tile>.+)_{_KIND}(?:_disaster)?{_ROLE}\.(?i:png|tiff?|npy|bmp|json)"),
)


class Name(NamedTuple):
    tile: str
    is_post: bool  # post-disaster, or damage
    role: str | None  # target or prediction; images and labels have none


def parse_name(base_name: str) -> Name | None:
    """What a file is, in the dataset's layout or the challenge's."""
    for pattern in _NAMES:
        if found := pattern.fullmatch(base_name):
            parts = found.groupdict()
            tile = f"{parts['split']}_{parts['tile']}" if "split" in parts else parts["tile"]
            return Name(tile, parts["kind"] in ("post", "damage"), parts["role"])
    return None


class _Properties(Struct):
    uid: Any = ""
    subtype: str | None = None


class _Feature(Struct):
    wkt: str
    properties: _Properties | None = None


class _Features(Struct):
    xy: list[_Feature]


class _Labels(Struct):
    features: _Features


class _Metadata(Struct):
    width: Side = SIDE
    height: Side = SIDE


class _Header(Struct):
    metadata: _Metadata | None = None


class Building(NamedTuple):
    uid: str
    level: int  # what it is painted with: 1 before the event, 0 to 4 after
    ring: Floats  # x, y

    @property
    def box(self) -> list[float]:
        xs, ys = self.ring.T.tolist()
        return [min(xs), min(ys), max(xs), max(ys)]


def read_buildings(data: Bytes, is_post: bool, limits: Limits) -> list[Building]:
    features = parse_json(data, _Labels, "an xBD label file").features.xy
    limits.enforce("objects", len(features), "buildings")
    buildings = []
    for number, (feature, ring) in enumerate(zip(features, _outer_rings(features), strict=True)):
        properties = feature.properties or _Properties()
        level = LEVEL_OF.get((properties.subtype or "").strip().lower()) if is_post else 1
        if level is None:
            message = f"building {number} has subtype {properties.subtype!r}. Use {some(LEVEL_OF)}"
            raise refusal("unknown-subtype", message)
        buildings.append(Building(str(properties.uid), level, ring))
    return buildings


def boxes_of(buildings: Sequence[Building]) -> Floats:
    """The `box` of each."""
    return _boxes(*_points_of(buildings))


def _boxes(points: Array, starts: Sequence[int]) -> Array:
    firsts = np.array(starts[:-1], np.int64)
    return np.hstack([np.minimum.reduceat(points, firsts), np.maximum.reduceat(points, firsts)])


def _points_of(buildings: Sequence[Building]) -> tuple[Floats, list[int]]:
    """Those of all the rings, and where each ring starts and the last ends."""
    rings = [building.ring for building in buildings]
    return np.concatenate([np.zeros((0, 2)), *rings]), list(accumulate(map(len, rings), initial=0))


def read_size(data: Bytes, limits: Limits) -> Size:
    """Of the tile that a label file describes."""
    metadata = parse_json(data, _Header, "an xBD label file").metadata or _Metadata()
    limits.enforce("pixels", metadata.width * metadata.height, "pixels")
    return metadata.width, metadata.height


def _outer_rings(features: Sequence[_Feature]) -> list[Floats]:
    import shapely

    with np.errstate(invalid="ignore"):  # a coordinate may be NaN
        polygons = shapely.from_wkt([feature.wkt for feature in features], on_invalid="fix")
    points, owners = shapely.get_coordinates(shapely.get_exterior_ring(polygons), return_index=True)
    lengths = np.bincount(owners, minlength=len(features))
    is_bad = lengths == 0
    is_bad[owners[~(np.abs(points) < FARTHEST).all(axis=1)]] = True
    if is_bad.any():
        number = int(is_bad.argmax())
        found = f"building {number} has wkt {features[number].wkt[:24]!r}..."
        raise refusal("bad-polygon", f"{found}, not POLYGON ((x y, x y, ...)) in pixels")
    return [points[start:stop] for start, stop in pairwise([0, *np.cumsum(lengths).tolist()])]


def rasterise(buildings: Sequence[Building], size: Size = TILE) -> Array:
    """Later buildings cover earlier ones. Rounding and OpenCV's fill give the official targets."""
    import cv2

    target = np.zeros(size[::-1], np.uint8)
    for building in buildings:
        cv2.fillPoly(target, [np.rint(building.ring).astype(np.int32)], (building.level,))
    return target


def patch(building: Building) -> tuple[int, int, Array]:
    """The left, top and 0/1 mask of one building's pixels. The mask is empty off the tile."""
    import cv2

    points = np.rint(building.ring).astype(np.int32)
    left, top = np.clip(points.min(axis=0), 0, SIDE).tolist()
    right, bottom = np.clip(points.max(axis=0) + 1, 0, SIDE).tolist()
    mask = np.zeros((bottom - top, right - left), np.uint8)
    if mask.size:
        cv2.fillPoly(mask, [points - np.array([left, top], np.int32)], (1,))
    x, y, width, height = cv2.boundingRect(mask) if mask.size else (0, 0, 0, 0)
    return left + x, top + y, mask[y : y + height, x : x + width]


def shapes_of(buildings: Sequence[Building], size: Size, by_column: bool) -> Shapes:
    """Each building's own pixels, even where another covers it."""
    import cv2

    (width, height), edges = size, []
    flat = np.zeros(width * height + BLOCK, np.uint8)
    canvas = flat[:-BLOCK].reshape(height, width)
    points, starts = _points_of(buildings)
    rounded = np.rint(points).astype(np.int32)
    corners = np.clip(_boxes(rounded, starts) + np.array([0, 0, 1, 1]), 0, (*size, *size))
    for (start, stop), (left, top, right, bottom) in zip(pairwise(starts), corners.tolist(), strict=True):
        cv2.fillPoly(canvas, [rounded[start:stop]], (1,))
        if by_column:
            drawn = canvas[top:bottom, left:right].copy()
            canvas[top:bottom, left:right] = 0
            canvas.reshape(width, height)[left:right, top:bottom] = drawn.T
            edges.append(lift(flat, height, top, left, bottom, right))
        else:
            edges.append(lift(flat, width, left, top, right, bottom))
    return Shapes.of_edges(edges, by_column)
