"""Tables and figures for a paper."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from scorer.page import charts
from scorer.problems import visible
from scorer.report.pairs import all_pairs
from scorer.results import exports
from scorer.results.results import Results
from scorer.storage.base import Bytes

SUFFIXES = {"latex": "tex", "markdown": "md", "csv": "csv"}
LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after the end of a row, these two would be read as its arguments
    "*": "{*}",
}
SMALLEST_P = 1e-4


class Table(NamedTuple):
    caption: str
    rows: pa.Table
    best: dict[str, float]  # by column: the value to set in bold
    digits: int = 4

    def cells(self) -> list[list[tuple[str, bool]]]:
        """Each one's text, and whether it is the best of its column."""
        return [
            [
                (self._text(name, value), value is not None and value == self.best.get(name))
                for name, value in row.items()
            ]
            for row in self.rows.to_pylist()
        ]

    def is_text(self, column: str) -> bool:
        return bool(self.rows[column].type == pa.string())

    def _text(self, column: str, value: Any) -> str:
        if column in ("p", "p_holm") and value is not None and value < SMALLEST_P:
            return f"< {SMALLEST_P}"
        return f"{value:.{self.digits}f}" if isinstance(value, float) else exports.shown(value)


def tables(results: Results, board: pa.Table | None = None) -> dict[str, Table]:
    """`board` stands for the leaderboard of a contest, which has more columns."""
    name = "submission" if board is None else "team"
    caption = f"Every two entries compared by {results.rank_by}. p_holm is p after Holm's correction."
    found = {
        "leaderboard": _leaderboard(results, results.leaderboard if board is None else board, name),
        "classes": by_class(results, name),
        "pairs": Table(caption, all_pairs(results), {}),
    }
    return {kind: table for kind, table in found.items() if table}


def _best(results: Results, rows: pa.Table, figure_of: dict[str, str]) -> dict[str, float]:
    best = {}
    for column, figure in figure_of.items():
        if values := rows[column].drop_null().to_pylist():
            best[column] = min(values) if results.benchmark.figure(figure).lower_is_better else max(values)
    return best


def _leaderboard(results: Results, board: pa.Table, name: str) -> Table:
    board = board.filter(board["rank"].is_valid())
    known = {figure.name for figure in results.benchmark.figures} | {results.rank_by}
    columns = ["rank", name, "method", *results.shown_columns[3:]]
    columns += [column for column in board.column_names if column.startswith(("also_", "fall"))]
    rows = board.select(
        [
            c
            for c in columns
            if c in board.column_names and (c in ("rank", name) or board[c].null_count < len(board))
        ]
    )
    figures = {c: c.removeprefix("also_") for c in rows.column_names if c.removeprefix("also_") in known}
    return Table(
        " ".join([f"{results.benchmark.description}.", *results.notes]), rows, _best(results, rows, figures)
    )


def by_class(results: Results, name: str) -> Table | None:
    """Of the first per-class figure that the entries have, in the dataset's order."""
    entries = [entry for entry in results.entries if entry.summary]
    given = {figure.key: figure for entry in entries if entry.summary for figure in entry.summary.figures}
    figure = next(filter(None, (given.get(f"{own}/CLASS") for own in results.benchmark.class_headline)), None)
    if figure is None:
        return None
    values = [entry.figures() for entry in entries]
    # A space keeps a class from taking the heading of the first column.
    names = {f"{c} " if c == name else c: f"{figure.name}/{c}" for c in figure.classes or ()}
    columns = {
        column: pa.array([own.get(key) for own in values], pa.float64()) for column, key in names.items()
    }
    rows = pa.table({name: pa.array([entry.name for entry in entries], pa.string())} | columns)
    return Table(
        f"{figure.name} of each {'route' if figure.classes_are_samples else 'class'}.",
        rows,
        _best(results, rows, names),
        3,
    )


def figures(results: Results) -> dict[str, str]:
    """As SVG. There are none without intervals."""
    if not results.has_values("ci_low"):
        return {}
    rows = [row for row in results.leaderboard.to_pylist() if row["ci_low"] is not None]
    spans = [(row["submission"], row["ci_low"], row[results.rank_by], row["ci_high"]) for row in rows]
    shares = results.rank_shares
    return {
        "intervals": charts.intervals(spans, results.rank_by),
        "stability": charts.rank_stability([entry.name for entry in results.entries[: len(shares)]], shares),
    }


def files(
    results: Results, board: pa.Table | None = None, formats: Sequence[str] = tuple(SUFFIXES)
) -> dict[str, Bytes]:
    written: dict[str, Bytes] = {f"{name}.svg": svg.encode() for name, svg in figures(results).items()}
    for name, table in tables(results, board).items():
        written |= {f"{name}.{SUFFIXES[form]}": as_bytes(table, form) for form in formats}
    return written


def as_bytes(table: Table, form: str) -> bytes:
    if form == "csv":
        return exports.to_csv(table.rows)
    return "\n".join([*(_latex(table) if form == "latex" else _markdown(table)), ""]).encode()


def _markdown(table: Table) -> list[str]:
    names, escape = table.rows.column_names, exports.as_markdown
    rows = [list(map(escape, names)), ["---" if table.is_text(name) else "--:" for name in names]]
    rows += [[f"**{text}**" if is_best else escape(text) for text, is_best in row] for row in table.cells()]
    return [*(f"| {' | '.join(row)} |" for row in rows), "", escape(table.caption)]


def _latex(table: Table) -> list[str]:
    def escape(text: str) -> str:
        return re.sub(".", lambda found: LATEX.get(found[0], found[0]), visible(text))

    names = table.rows.column_names
    rows = [
        [rf"\textbf{{{text}}}" if is_best else escape(text) for text, is_best in row] for row in table.cells()
    ]
    return [
        f"% {visible(table.caption)} This needs the package booktabs.",
        rf"\begin{{tabular}}{{{''.join('l' if table.is_text(name) else 'r' for name in names)}}}",
        r"\toprule",
        " & ".join(map(escape, names)) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
