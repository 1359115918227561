"""The label files and images of xBD tiles, as preparers need them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from scorer.annotations.xbd import SIDE, TILE, Building, rasterise, read_buildings
from scorer.arrays import Array
from scorer.benchmarks.base import Sample, no_samples
from scorer.benchmarks.pairing import Wanted, choose
from scorer.benchmarks.xbd_files import Found, by_tile, file_stem
from scorer.limits import Limits
from scorer.masks.encode import encode
from scorer.masks.png import Bytes
from scorer.masks.runs import from_array
from scorer.metrics.damage import CLASSES
from scorer.problems import Problem, refusal
from scorer.storage.files import File
from scorer.storage.tree import Tree

PRE, POST = False, True


class Need(NamedTuple):
    """One file that every tile must have."""

    found: Found
    is_post: bool
    usual_name: str  # with {} for the tile's stem


def label_needs(tree: Tree, *moments: bool) -> list[Need]:
    labels = by_tile(tree.ending(".json"), None)
    if not labels:
        raise no_samples(tree, "xBD label file such as labels/TILE_post_disaster.json")
    return [Need(labels, is_post, "labels/{}.json") for is_post in moments]


def image_needs(tree: Tree, *moments: bool) -> list[Need]:
    images = by_tile(tree.ending(".png"), None)
    return [Need(images, is_post, "images/{}.png") for is_post in moments]


def find_tiles(tree: Tree, needs: Sequence[Need]) -> tuple[list[Sample], list[Problem]]:
    """The tiles that the first need knows of, each with its files in the order of the needs."""
    tiles = sorted({tile for tile, _ in needs[0].found})
    wanted = [
        Wanted(tile, name.format(file_stem(tile, is_post)), found.get((tile, is_post), []))
        for tile in tiles
        for found, is_post, name in needs
    ]
    files, problems = choose(wanted, tree)
    of_tile: dict[str, list[File]] = defaultdict(list)
    for want, file in zip(wanted, files, strict=True):
        of_tile[want.sample] += [file] if file else []
    return [Sample(tile, found) for tile, found in of_tile.items() if len(found) == len(needs)], problems


def buildings_reader(is_post: bool, limits: Limits) -> Callable[[Bytes], list[Building]]:
    return lambda data: read_buildings(data, is_post, limits)


def read_image(data: Bytes) -> Array:
    """As OpenCV holds it: blue first."""
    import cv2

    declared = tuple(int.from_bytes(data[at : at + 4]) for at in (16, 20))  # before any memory is spent
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) if declared == TILE else None
    if image is None or image.shape[:2] != TILE:
        raise refusal("bad-image", f"is not a sound PNG of {SIDE}x{SIDE}")
    return image


def target_png(buildings: Sequence[Building]) -> bytes:
    return encode(from_array(rasterise(buildings)))


def count_by_class(names: Iterable[str], what: str) -> list[str]:
    counts = Counter(names)
    return [f"{counts.total():,} {what}: " + ", ".join(f"{counts[name]:,} {name}" for name in CLASSES)]


def empty_mask(number: int, file: str) -> Problem:
    return Problem(
        "empty-building", f"building {number} covers no pixel, so it is skipped", file, severity="warning"
    )
