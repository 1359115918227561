"""What commands print. Names are shown as text, and never wrapped or cut."""

import sys
import traceback
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NoReturn

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from scorer.problems import Refusal, ScorerError, TruthError, visible
from scorer.results.entries import Problems
from scorer.results.exports import shown
from scorer.results.results import Results

FEW_EXAMPLES, MANY_ENTRIES = 3, 3
TEXT_COLUMNS = {
    "submission",
    "team",
    "id",
    "state",
    "command",
    "status",
    "class",
    "route",
    "metric",
    "sample",
}


def note(text: str) -> None:
    print(visible(text), file=sys.stderr)


def log(text: str) -> None:
    """A note on how the work is going. In a log file it has the time."""
    note(text if sys.stderr.isatty() else f"{datetime.now(UTC):%H:%M:%S} {text}")


def show_failure(error: Exception) -> None:
    if isinstance(error, Refusal):
        if isinstance(error, TruthError):
            note("The ground truth cannot be used.")
        lines = Problems.of(error.problems).lines()
    elif isinstance(error, ScorerError):
        lines = f"error: {error}".split("\n")
    else:
        lines = "".join([*traceback.format_exception(error), "This is a bug in scorer."]).split("\n")
    for line in lines:
        note(line)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(Text(heading), justify="left" if heading in TEXT_COLUMNS else "right", no_wrap=True)
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(shown(cell)) for cell in row))
    print()
    Console(width=100_000).print(table)


def span(low: Any, high: Any) -> str | None:
    return None if low is None else shown(low) if low == high else f"{shown(low)} to {shown(high)}"


def finish(results: Results, out: str | None, has_report: bool = True) -> NoReturn:
    """Show what a run found, and exit with its status."""
    out = out and visible(out.rstrip("/"))
    show_results(results, out and f"{out}/problems.parquet")
    if out:
        print(f"\nThe report is {out}/report.html" if has_report else f"\nThe tables are in {out}")
    sys.exit(0 if results.all_scored else 1)


def show_results(results: Results, complete_list: str | None = None) -> None:
    _show_leaderboard(results)
    if len(results.entries) == 1:
        _show_classes(results)
    show_problems(results, complete_list)


def _show_leaderboard(results: Results) -> None:
    first, *others = results.headline
    headings = {"ci_low": "95% interval", "p_beats_next": "beats next"}
    certainty = [heading for column, heading in headings.items() if results.has_values(column)]
    rows = []
    for row in results.leaderboard.to_pylist():
        lead = row[first] if row["status"] == "scored" else Text(row["status"], "red")
        chance = None if row["p_beats_next"] is None else f"{row['p_beats_next']:.1%}"
        firmness = [span(row["ci_low"], row["ci_high"]), chance][: len(certainty)]
        rows.append([row["rank"], row["submission"], lead, *firmness, *(row[name] for name in others)])
    show_table(["rank", "submission", first, *certainty, *others], rows)
    if results.has_values("rank"):
        if results.notes:
            print("", *results.notes, sep="\n")
    elif any(entry.summary for entry in results.entries):
        print(f"\nNo entry has {first}, so none is ranked. Choose another figure with --rank-by.")


def _show_classes(results: Results) -> None:
    entry, benchmark = results.entries[0], results.benchmark
    given = {figure.key: figure for figure in entry.summary.figures} if entry.summary else {}
    figures = list(filter(None, (given.get(f"{name}/CLASS") for name in benchmark.class_headline)))
    classes = dict.fromkeys(name for figure in figures for name in figure.classes or ())
    values = entry.figures()
    metrics, rows = [figure.name for figure in figures], []
    for name in classes:
        own = [(figure, values.get(f"{figure.name}/{name}")) for figure in figures]
        if any(value is not None and not figure.is_count for figure, value in own):
            rows.append([name, *(f"{v:,.0f}" if f.is_count and v is not None else v for f, v in own)])
    if rows:
        show_table(["route" if benchmark.classes_are_samples else "class", *metrics], rows)
    if len(rows) < len(classes):
        print(f"\nClasses that have no figure are not shown: {len(classes) - len(rows)} of {len(classes)}.")


def show_problems(results: Results, complete_list: str | None) -> None:
    verdicts = {
        "scored": "has warnings",
        "invalid": "is invalid",
        "failed": "failed, through no fault of its own",
    }
    troubled = [(f"{e.name} {verdicts[e.status]}", e.problems) for e in results.entries if e.problems.kinds]
    if results.truth_problems.kinds:
        troubled.append(("The ground truth has warnings", results.truth_problems))
    for heading, problems in troubled:
        show_lines(
            f"{heading}:", problems.lines(FEW_EXAMPLES) if len(troubled) > MANY_ENTRIES else problems.lines()
        )
    if troubled and complete_list:
        print(f"\nEvery problem is listed in {visible(complete_list)}")


def show_lines(heading: str, lines: Iterable[str]) -> None:
    print(f"\n{visible(heading)}")
    for line in lines:
        print(f"  {visible(line)}")
