"""COCO's instance annotations and results, as a table of numbers with the masks left unparsed."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from scorer.arrays import Array
from scorer.formats.text import mentions, parse_json
from scorer.limits import FARTHEST, Limits
from scorer.storage.base import Bytes

CLASS, SCORE, X, Y, WIDTH, HEIGHT, AREA, CROWD = range(8)  # the columns of the table; NaN is not given
BOX = slice(X, HEIGHT + 1)
NOT_GIVEN = float("nan")
AT_A_TIME = 1024  # annotations, which stay in the processor's cache from one column to the next
Side = Annotated[int, Meta(ge=0, le=FARTHEST)]


class Box(Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    """Some tools write [] for none."""

    x: float | None = None
    y: float = NOT_GIVEN
    width: float = NOT_GIVEN
    height: float = NOT_GIVEN


NO_BOX = Box()


class Annotation(Struct, gc=False):
    category_id: int
    image_id: int | str | None = None
    file_name: str | None = None  # which some tools give in place of an id
    bbox: Box | None = None
    score: float | None = None
    area: float | None = None
    iscrowd: bool | float = False
    segmentation: msgspec.Raw = msgspec.Raw()  # parsed only if it is needed

    @property
    def image(self) -> int | str:
        return self.image_id if self.image_id is not None else self.file_name or ""

    @property
    def box(self) -> list[float]:
        box = self.bbox
        return [] if box is None or box.x is None else [box.x, box.y, box.width, box.height]

    @property
    def has_mask(self) -> bool:
        return len(self.segmentation) > len(b"null")


class Image(Struct, gc=False):
    id: int | str
    file_name: str = ""
    width: Side = 0
    height: Side = 0


class Category(Struct, frozen=True):
    id: int
    name: str = ""


class Dataset(Struct, dict=True):
    annotations: list[Annotation]
    images: list[Image] = []
    categories: list[Category] = []

    @cached_property
    def has_masks(self) -> Array:
        """For each annotation."""
        lengths = np.fromiter([len(annotation.segmentation) for annotation in self.annotations], np.int64)
        return lengths > len(b"null")


def claims_results(data: Bytes) -> bool:
    """A training log or a list of images does not, whether or not it is valid JSON."""
    if mentions(data, "image_id", "file_name") and mentions(data, "category_id", "bbox", "segmentation"):
        return True
    return mentions(data, "annotations") and mentions(data, "images", "categories")


def read_dataset(data: Bytes, limits: Limits | None) -> Dataset:
    """A list of results is a dataset without images and categories."""
    shape: Any = list[Annotation] | Dataset
    content = parse_json(data, shape, "a COCO results list or a COCO dataset", limits)
    return content if isinstance(content, Dataset) else Dataset(content)


def to_table(annotations: Sequence[Annotation], class_of: Mapping[int, int]) -> Array:
    """An unknown category has no CLASS. A box that is given, but not as four numbers, has an infinite X."""
    table = np.empty((len(annotations), CROWD + 1))
    for start in range(0, len(annotations), AT_A_TIME):
        _fill(table[start : start + AT_A_TIME], annotations[start : start + AT_A_TIME], class_of)
    return table


def _fill(table: Array, annotations: Sequence[Annotation], class_of: Mapping[int, int]) -> None:
    def column(values: Iterable[float | None]) -> Array:
        return np.fromiter(values, np.float64, len(table))  # None becomes NaN

    boxes = [a.bbox or NO_BOX for a in annotations]
    table[:, CLASS] = column([class_of.get(a.category_id) for a in annotations])
    table[:, SCORE] = column([a.score for a in annotations])
    table[:, X] = column([box.x for box in boxes])
    table[:, Y] = column([box.y for box in boxes])
    table[:, WIDTH] = column([box.width for box in boxes])
    table[:, HEIGHT] = column([box.height for box in boxes])
    table[:, AREA] = column([a.area for a in annotations])
    table[:, CROWD] = column([a.iscrowd for a in annotations])
    for row in np.flatnonzero(np.isnan(table[:, BOX]).any(axis=1)).tolist():
        if boxes[row].x is not None:
            table[row, X] = np.inf


class Packed(Struct, array_like=True):
    """One image's objects."""

    rows: bytes
    masks: bytes | None  # their segmentations, as a JSON list. None if the file has only boxes
    size: tuple[int, int] = (0, 0)  # of the truth
    order: int = 0

    @property
    def table(self) -> Array:
        return np.frombuffer(self.rows).reshape(-1, CROWD + 1)

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode(self)


unpack = msgspec.msgpack.Decoder(Packed).decode
