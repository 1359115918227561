"""Text and JSON as people save them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

import msgspec
import numpy as np

from scorer.limits import Limits
from scorer.problems import refusal
from scorer.storage.base import Bytes

UNREADABLE = "\ufffd"
PIECE = 1 << 18  # bytes, which stay in the processor's cache
HALF_A_CHARACTER = re.compile(r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..")  # a lone surrogate
NOT_FINITE = re.compile(rb"(?<=[:,\[\s])(NaN|-?Infinity)(?=\s*[,\]}])")
NUMBER = re.compile(r"[+-]?(\d{1,40}([.,]\d{0,40})?|[.,]\d{1,40})([eE][+-]?\d{1,3})?", re.ASCII)
FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def to_text(data: Bytes) -> str:
    """Bytes that do not decode become UNREADABLE, for the reader to refuse where it matters."""
    return str(data, json.detect_encoding(bytes(data[:4])), "replace")


def defused(cell: str) -> str:
    """Text that no spreadsheet takes for a formula, at whichever separator it splits."""
    return FORMULA.sub(r"\1'", cell)


def mentions(data: Bytes, *keys: str) -> bool:
    """Whether JSON has any of these keys, without parsing it."""
    encoding = json.detect_encoding(bytes(data[:4]))
    text = data if encoding.startswith("utf-8") else to_text(data).encode()
    return bool(re.search(f'"(?:{"|".join(keys)})"'.encode(), text))


def as_number(text: str) -> Decimal | None:
    """What 7, 007 and 7.0 have in common. None for other text."""
    return Decimal(text.replace(",", ".")) if NUMBER.fullmatch(text) else None


def unique_by_number(names: Iterable[str]) -> dict[Decimal | None, str]:
    """The names that are numbers, by number, except where two are the same number."""
    spellings = defaultdict(list)
    for name in names:
        spellings[as_number(name)].append(name)
    return {number: own[0] for number, own in spellings.items() if number is not None and len(own) == 1}


def parse_json[T](data: Bytes, shape: type[T], what: str, limits: Limits | None = None) -> T:
    """Only what `shape` names is turned into objects. Give `limits` for an entrant's file."""
    if limits and len(data) > limits.json_objects:
        limits.enforce("json_objects", _braces(data), "JSON objects")
    for spelling in _spellings(data):
        try:
            return msgspec.json.decode(spelling, type=shape, strict=False)
        except msgspec.ValidationError as error:
            raise refusal("bad-json", f"is not {what}: {error}") from None
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            reason = str(error).removeprefix("JSON is malformed: ")
    if place := re.search(r"byte (\d+)", reason):
        line = bytes(spelling).count(b"\n", 0, int(place[1])) + 1
        reason = reason.replace(place[0], f"line {line}")
    raise refusal("bad-json", f"is not valid JSON: {reason}. Save or upload it again")


def _braces(data: Bytes) -> int:
    """Eight times as fast as `bytes.count`."""
    pieces = np.array_split(np.frombuffer(data, np.uint8), 1 + len(data) // PIECE)
    return sum(int(np.count_nonzero(piece == ord("{"))) for piece in pieces)


def parse_toml(data: Bytes) -> dict[str, Any]:
    text = to_text(data)
    if UNREADABLE in text:
        raise refusal("bad-toml", "is not UTF-8 text. Save it as UTF-8")
    try:
        return msgspec.toml.decode(text, type=dict[str, Any])
    except msgspec.DecodeError as error:
        is_typeset = re.search("[\u201c\u201d\u00a0]|\r(?!\n)", text)
        advice = ". Use straight quotes, plain spaces and ordinary line ends" if is_typeset else ""
        raise refusal("bad-toml", f"is not valid TOML: {error}{advice}") from None


def _spellings(data: Bytes) -> Iterator[Bytes]:
    """As it is; as plain UTF-8; and with the NaN that Python writes in quotes, where it is still a number."""
    yield data
    data = HALF_A_CHARACTER.sub(lambda found: found[1] or UNREADABLE, to_text(data)).encode()
    yield data
    yield NOT_FINITE.sub(rb'"\1"', data, count=1_000_000)
