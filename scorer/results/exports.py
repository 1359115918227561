"""The leaderboard as CSV, Markdown and JSON. Entrants choose names, so names stay text."""

import csv
import io
import json
import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

FORMULA_START = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]")
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&~$!:@#]|(?<=www)\.")


def visible(text: str) -> str:
    """Text that cannot steer a terminal or start a new line."""
    return CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def shown(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:,.4f}" if abs(value) < 1000 else f"{value:,.1f}"
    return visible(str(value))


def to_csv(leaderboard: pa.Table) -> bytes:
    text = io.StringIO()
    # Quoted throughout, or a spreadsheet that splits at ; would find a formula inside a name.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    for row in leaderboard.column_names, *(row.values() for row in leaderboard.to_pylist()):
        writer.writerow(_defused(cell) if isinstance(cell, str) else cell for cell in row)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles accents


def _defused(cell: str) -> str:
    cell = re.sub(r"([;\t\r\n]\s*)(?=[=+\-@])", r"\1'", cell)
    return f"'{cell}" if FORMULA_START.match(cell) else cell


def to_json(leaderboard: pa.Table) -> bytes:
    return json.dumps(leaderboard.to_pylist(), indent=2, ensure_ascii=False).encode() + b"\n"


def to_markdown(leaderboard: pa.Table, columns: Sequence[str], note: str) -> bytes:
    lines = [columns, ["---" if name in ("submission", "status") else "--:" for name in columns]]
    for row in leaderboard.select(columns).to_pylist():
        lines.append([MARKDOWN_SYNTAX.sub(r"\\\g<0>", shown(cell)) for cell in row.values()])
    return ("".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{note}\n").encode()
