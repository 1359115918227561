"""Text and JSON as people save them."""

import json
import re
from collections.abc import Callable
from typing import TypeVar

import msgspec

from scorer.masks.png import Bytes
from scorer.problems import about, refusal
from scorer.storage.store import absolute, store_for

T = TypeVar("T")

UNREADABLE = "\ufffd"
HALF_A_CHARACTER = re.compile(r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..")  # a lone surrogate
FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def read_given(path: str, reader: Callable[[bytes], T]) -> T:
    """A small file that the user named, through a reader whose refusals then name it."""
    uri = absolute(path)
    with about(uri):
        if (data := store_for(uri).read(uri)) is None:
            raise refusal("not-found", "does not exist. Check the path")
        return reader(data)


def write_given(path: str, data: bytes, mark: bytes, what: str) -> str:
    """Write a file that the user named. One that is there is replaced only if it holds `mark`."""
    uri = absolute(path)
    if (old := store_for(uri).read(uri)) and mark not in old:
        raise refusal("output-exists", f"exists, and is not {what}. Name another file", uri)
    store_for(uri).write(uri, data)
    return uri


def to_text(data: Bytes) -> str:
    """Bytes that do not decode become UNREADABLE, for the reader to refuse where it matters."""
    return str(data, json.detect_encoding(bytes(data[:4])), "replace")


def defused(cell: str) -> str:
    """Text that no spreadsheet takes for a formula, at whichever separator it splits."""
    return FORMULA.sub(r"\1'", cell)


def parse_json(data: Bytes, shape: type[T], what: str) -> T:
    try:
        try:
            return msgspec.json.decode(data, type=shape, strict=False)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeError):
            # The slower parser takes NaN, which Python writes, and says on which line it stops.
            text = HALF_A_CHARACTER.sub(lambda found: found[1] or UNREADABLE, to_text(data))
            return msgspec.convert(json.loads(text), shape, strict=False)
    except msgspec.ValidationError as error:
        raise refusal("bad-json", f"is not {what}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise refusal("bad-json", f"is not valid JSON: {error}. Save or upload it again") from None
