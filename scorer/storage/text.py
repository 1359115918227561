"""JSON and CSV as people save them."""

import csv
import io
import json
import re
from collections.abc import Callable, Sequence
from itertools import islice, zip_longest
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from scorer.arrays import Floats
from scorer.limits import Limits
from scorer.masks.png import Bytes
from scorer.problems import Refusal, refusal, some
from scorer.storage.store import absolute, store_for

T = TypeVar("T")

DELIMITERS = ",;\t| "
HEADER_WITHIN = 50  # lines
UNREADABLE = "\ufffd"

# Each is a whole way of writing numbers: its pattern, and what turns it into Python's.
NOTATIONS = (
    (re.compile(r"[^.,]*|[^.,]*,[^.,]*|[+-]?\d{1,3}(\.\d{3})+,\d+"), str.maketrans(",", ".", ".")),
    (re.compile(r"[^,]*|[+-]?[1-9]\d{0,2}(,\d{3})+\.\d+"), str.maketrans("", "", ",")),
)
FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
TYPOGRAPHY = str.maketrans("\u2212", "-", "\u00a0\u202f")


def read_given(path: str, reader: Callable[[bytes], T]) -> T:
    """A small file that the user named, through a reader whose refusals then name it."""
    uri = absolute(path)
    try:
        if (data := store_for(uri).read(uri)) is None:
            raise refusal("not-found", "does not exist. Check the path")
        return reader(data)
    except Refusal as refused:
        raise Refusal(*refused.located(file=uri)) from None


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
            return msgspec.convert(json.loads(to_text(data)), shape, strict=False)
    except msgspec.ValidationError as error:
        raise refusal("bad-json", f"is not {what}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise refusal("bad-json", f"is not valid JSON: {error}. Save or upload it again") from None


class Table(NamedTuple):
    columns: dict[str, list[str]]  # by lower-case name; cells are stripped
    lines: list[int]  # the line of each row in the file

    def numbers(self, names: Sequence[str]) -> Floats:
        """The named columns as finite numbers, a row for each row."""
        cells = [cell for name in names for cell in self.columns[name]]
        try:
            values = np.fromiter(map(float, cells), np.float64, len(cells))
        except ValueError:
            values = np.array([_number(cell) for cell in self._in_python_notation(cells, names)])
        bad = np.flatnonzero(~np.isfinite(values)).tolist()
        if bad:
            message = f"{self._quote(cells, names, bad[0])}, not a finite number"
            if len(bad) > 1:
                message += f" (nor are {len(bad) - 1:,} more cells)"
            raise refusal("bad-number", f"{message}. Every row needs one in each of {some(names)}")
        return values.reshape(len(names), -1).T

    def _in_python_notation(self, cells: list[str], names: Sequence[str]) -> list[str]:
        plain = [cell.translate(TYPOGRAPHY) for cell in cells]
        for pattern, translation in NOTATIONS:
            if all(map(pattern.fullmatch, plain)):
                return [cell.translate(translation) for cell in plain]
        odd = next(i for i, cell in enumerate(cells) if "," in cell)
        message = (
            f"{self._quote(cells, names, odd)}: the file mixes commas and points, so this could be "
            "read in two ways. Use one decimal mark and no thousands separators"
        )
        raise refusal("bad-number", message)

    def _quote(self, cells: list[str], names: Sequence[str], position: int) -> str:
        column, row = divmod(position, len(self.lines))
        return f"line {self.lines[row]}, {names[column]} is {cells[position][:40]!r}"


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan


def read_table(data: Bytes, required: Sequence[str], limits: Limits) -> Table:
    """The table under the first line that names all the `required` columns."""
    if data[:4] in (b"PK\3\4", b"\xd0\xcf\x11\xe0"):
        raise refusal("bad-csv", "is a workbook, not a CSV file. Export it as CSV")
    text = to_text(data)
    limits.enforce("csv_rows", max(text.count("\n"), text.count("\r")), "rows")
    try:
        reader, names = _find_header(text, required)
        rows, lines = [], []
        for row in reader:
            if any(row):
                rows.append(row)
                lines.append(reader.line_num)
    except csv.Error as error:
        raise refusal("bad-csv", f"is not a readable CSV file: {error}") from None
    _refuse_spilled_cells(rows, lines, len(names))
    cells = [list(map(str.strip, c)) for c in islice(zip_longest(*rows, fillvalue=""), len(names))]
    cells += [[""] * len(rows)] * (len(names) - len(cells))
    if repeated := [name for name in required if names.count(name) > 1]:
        raise refusal("bad-csv", f"has more than one column named {some(repeated)}. Keep one")
    return Table({name: column for name, column in zip(names, cells, strict=True) if name}, lines)


def _find_header(text: str, required: Sequence[str]) -> tuple[Any, list[str]]:
    nearest: list[str] = []
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        for row in islice(reader, HEADER_WITHIN):
            names = [cell.strip().lstrip("#\ufeff ").lower() for cell in row]
            if set(required) <= set(names):
                return reader, names
            nearest = max(nearest, names, key=lambda n: (len(set(required) & set(n)), bool(n)))
    missing = [name for name in required if name not in nearest]
    found = f"the header is {some(name[:30] for name in nearest)}" if len(missing) < len(required) else ""
    message = f"has no column {some(missing)} ({found or 'no header was found'})"
    raise refusal("missing-column", f"{message}. Start the file with {','.join(required)}")


def _refuse_spilled_cells(rows: list[list[str]], lines: list[int], width: int) -> None:
    if max(map(len, rows), default=0) > width:
        for row, line in zip(rows, lines, strict=True):
            if any(row[width:]):
                message = (
                    f"line {line} has {len(row)} cells under {width} headings. "
                    "Name every column, and separate cells by ; if numbers have decimal commas"
                )
                raise refusal("bad-csv", message)
