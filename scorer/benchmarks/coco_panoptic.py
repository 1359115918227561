"""The COCO panoptic format: one JSON listing, and a folder of PNGs."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

import numpy as np
from msgspec import Meta, Struct

from scorer.arrays import Array
from scorer.benchmarks.base import no_samples
from scorer.benchmarks.pairing import Wanted
from scorer.limits import Limits
from scorer.metrics.panoptic import segment_table
from scorer.problems import about, refusal, some
from scorer.storage.files import File
from scorer.storage.text import parse_json, to_text
from scorer.storage.tree import Tree, tidy

Id = Annotated[int, Meta(ge=-(2**62), le=2**62)]
Flag = bool | Annotated[float, Meta(ge=0, le=1, multiple_of=1)]  # pandas writes 1 as 1.0
UNKNOWN_AREA = -1


class Segment(Struct, gc=False):
    id: Id
    category_id: Id


class TruthSegment(Segment, gc=False):
    iscrowd: Flag = False
    area: Annotated[float, Meta(ge=UNKNOWN_AREA, le=2**62)] | None = None


class Image(Struct, gc=False):
    image_id: int | str
    file_name: str = ""  # a surplus entry may lack these
    segments_info: Sequence[Segment] | None = None


class TruthImage(Image, gc=False):
    segments_info: Sequence[TruthSegment] | None = None


class Category(Struct, frozen=True):
    id: int
    isthing: Flag
    name: str = ""
    color: Any = None  # only for pictures


class Listing(Struct):
    annotations: Sequence[Image]


class TruthListing(Listing):
    annotations: Sequence[TruthImage]
    categories: list[Category]


AnyListing = TypeVar("AnyListing", bound=Listing)


def find_listing(tree: Tree, shape: type[AnyListing]) -> tuple[File, AnyListing]:
    files = tree.ending(".json")
    if len(files) > 1:
        files = [file for file in files if '"segments_info"' in to_text(tree.read(file))]
    if not files:
        raise no_samples(tree, "panoptic JSON file")
    if len(files) > 1:
        names = some(file.name for file in files)
        raise refusal("two-candidates", f"holds several panoptic JSON files: {names}. Name or keep one")
    what = "a panoptic listing with annotations [{image_id, file_name, segments_info}]"
    with about(files[0].name):
        return files[0], parse_json(tree.read(files[0]), shape, what)


def find_pngs(tree: Tree, listing: File, images: Sequence[tuple[str, Image]]) -> list[Wanted]:
    """In the folder named like the listing, or else wherever the name occurs."""
    folder = listing.name.rpartition(".")[0]
    by_ending = defaultdict(list)  # a/b/c.png is under /a/b/c, a/b/c, b/c and c
    for file in tree.ending(".png"):
        parts = f"/{file.name[:-4]}".split("/")
        for first in range(len(parts)):
            by_ending["/".join(parts[first:])].append(file)
    stems = [re.sub(r"(?i)\.(png|jpe?g)$", "", tidy(image.file_name)) for _, image in images]
    uses = Counter(stem.rpartition("/")[2] for stem in set(stems))
    wanted = []
    for (sample, _), stem in zip(images, stems, strict=True):
        base = stem.rpartition("/")[2]
        flattened = by_ending.get(f"/{folder}/{base}", []) if uses[base] == 1 else []
        files = by_ending.get(f"/{folder}/{stem}") or by_ending.get(stem) or flattened
        wanted.append(Wanted(sample, f"{folder}/{stem}.png", files))
    return wanted


def segments_of(image: Image, class_of: dict[int, int], limits: Limits) -> Array:
    segments = image.segments_info or ()
    limits.enforce("segments", len(segments), "segments")
    rows = np.zeros((len(segments), 4), np.int64)
    try:
        rows[:, 1] = [class_of[segment.category_id] for segment in segments]
    except KeyError:
        unknown = sorted({segment.category_id for segment in segments} - class_of.keys())
        message = f"has category_id {some(unknown)}, which is none of the benchmark's: {some(class_of)}"
        raise refusal("unknown-category", message) from None
    rows[:, 0] = [segment.id for segment in segments]
    if isinstance(image, TruthImage) and image.segments_info:
        rows[:, 2] = [segment.iscrowd for segment in image.segments_info]
        rows[:, 3] = [UNKNOWN_AREA if s.area is None else s.area for s in image.segments_info]
    return segment_table(rows)
