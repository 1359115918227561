"""COCO's segmentations: polygons, and run-length masks as text or as numbers."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate

import msgspec
import numpy as np
from msgspec import Struct
from numpy import uint64 as at  # an unsigned index spares Numba its test for negative ones

from scorer.arrays import Array, Size
from scorer.formats import coco_polygons
from scorer.formats.coco_polygons import Polygons
from scorer.kernels import kernel
from scorer.limits import Limits
from scorer.masks.shapes import Shapes
from scorer.problems import Problem, Refusal

LONGEST_SEGMENTATION = 1 << 24  # bytes of JSON
STATED_SIZE = re.compile(rb'"size"\s*:\s*\[\s*([1-9]\d{0,8})\s*,\s*([1-9]\d{0,8})\s*\]')
NOT_AN_RLE = "has counts that are not a run-length encoding of the image"


class Rle(Struct, gc=False):
    size: tuple[int, int]  # height, width
    counts: str | list[int]


class _TextRle(Struct, gc=False):
    size: tuple[int, int]
    counts: str


_decode_texts = msgspec.json.Decoder(list[_TextRle]).decode
_decode_polygons = msgspec.json.Decoder(list[Polygons]).decode
_decode_list = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_json = msgspec.json.Decoder(Rle | Polygons | None, strict=False).decode


def read_shapes(segmentations: bytes, size: Size, limits: Limits, is_truth: bool = False) -> Shapes:
    """Of a JSON list of them, with pixels numbered down the columns. The refusal names each that is bad."""
    if len(segmentations) <= LONGEST_SEGMENTATION:
        with suppress(ValueError, msgspec.DecodeError):
            return _all_at_once(segmentations, size, limits, is_truth)
    edges, problems, spans = [], [], 0
    for number, segmentation in enumerate(_decode_list(segmentations)):
        try:
            edges.append(_edges_of_one(segmentation, size, limits, is_truth))
        except ValueError as error:
            problems.append(Problem("bad-object", f"object {number} of this image {error}"))
            continue
        spans += len(edges[-1]) // 2
        limits.enforce("spans", spans, "spans of pixels or so")
    if problems:
        raise Refusal(*problems)
    return Shapes.of_edges(edges, by_column=True)


def stated_size(segmentations: bytes) -> Size | None:
    """That of the first run-length mask in a JSON list, if there is one."""
    found = STATED_SIZE.search(segmentations)
    return (int(found[2]), int(found[1])) if found else None


def _all_at_once(segmentations: bytes, size: Size, limits: Limits, is_truth: bool) -> Shapes:
    """Raises ValueError if any is bad, or if they cannot be read together."""
    if segmentations.startswith(b"[["):
        return coco_polygons.draw(_decode_polygons(segmentations), size, limits, is_truth)
    masks = _decode_texts(segmentations)
    if {mask.size for mask in masks} - {size[::-1]}:
        raise ValueError(NOT_AN_RLE)
    return _of_texts([mask.counts for mask in masks], size, limits)


def _edges_of_one(segmentation: msgspec.Raw, size: Size, limits: Limits, is_truth: bool) -> Array:
    """Raises ValueError, saying what the object has."""
    if len(segmentation) > LONGEST_SEGMENTATION:
        raise ValueError(f"has a segmentation of more than {LONGEST_SEGMENTATION:,} bytes")
    try:
        mask = _decode_json(segmentation) if len(segmentation) > len(b"{}") else None
    except (msgspec.ValidationError, UnicodeError) as error:
        raise ValueError(f"has a segmentation that is neither polygons nor counts: {error}") from None
    if not mask:
        raise ValueError("lacks the bbox or segmentation that is needed")
    if not isinstance(mask, Rle):
        return coco_polygons.draw([mask], size, limits, is_truth).edges
    width, height = size
    if mask.size != (height, width):
        raise ValueError(f"has a mask of size {list(mask.size)}. It must be [{height}, {width}]")
    if isinstance(mask.counts, str):
        return _of_texts([mask.counts], size, limits).edges
    if sum(mask.counts) != width * height or min(mask.counts) < 0:
        raise ValueError(NOT_AN_RLE)
    spans = len(mask.counts) // 2  # a last count of zeros opens none
    return np.cumsum(mask.counts[: 2 * spans], dtype=np.int32)


def _of_texts(texts: Sequence[str], size: Size, limits: Limits) -> Shapes:
    text = np.frombuffer("".join(texts).encode(), np.uint8)
    limits.enforce("spans", len(text) // 2, "spans of pixels or so")
    stops = np.fromiter(accumulate(map(len, texts), initial=0), np.int64)
    edges, first, is_sound = _decode(text, stops, size[0] * size[1])
    if not is_sound or stops[-1] != len(text):
        raise ValueError(NOT_AN_RLE)
    return Shapes(edges, first, by_column=True)


@kernel
def _decode(text: Array, stops: Array, pixels: int) -> tuple[Array, Array, bool]:
    """A character holds five bits, and a sixth if more follow. From the fourth on, a count is relative."""
    edges, first = np.empty(text.size, np.int32), np.zeros(stops.size, np.int64)
    n = 0
    for mask in range(stops.size - 1):
        position = value = shift = last = before_last = 0
        for i in range(stops[mask], stops[mask + 1]):
            bits = int(text[at(i)]) - 48
            if not 0 <= bits < 64 or shift > 30:
                return edges, first, False
            value |= (bits & 31) << shift
            shift += 5
            if bits & 32:
                continue
            value -= (bits >> 4) << shift  # the last bit is the sign
            count = value + (before_last if n - first[mask] > 2 else 0)
            position += count
            if count < 0 or position > pixels:
                return edges, first, False
            edges[at(n)] = position
            n += 1
            before_last, last, value, shift = last, count, 0, 0
        if position != pixels or shift:
            return edges, first, False
        n -= n & 1  # a last count of zeros opens no span
        first[mask + 1] = n
    return edges[:n], first, True
