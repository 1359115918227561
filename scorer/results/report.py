"""report.html: one page that holds its data, style and script, and asks for nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from importlib import resources
from typing import Any

import jinja2
import msgspec
import numpy as np

from scorer.benchmarks.base import Confusion
from scorer.metrics.figures import Key, key_name
from scorer.pictures import Picture
from scorer.results import intervals
from scorer.results.entries import Entry
from scorer.results.folder import Folder, pictures_of
from scorer.results.results import Results

ILLUSTRATED, DETAILED = 3, 40  # leading entries that get pictures; a confusion matrix and rank plot
MOST_SLICES, MOST_CONFUSED_CLASSES, PROBLEM_EXAMPLES = 200, 40, 5


def load_pictures(folder: Folder, results: Results, chosen: Sequence[str] = ()) -> dict[str, list[Picture]]:
    leaders = [entry.name for entry in results.entries if entry.summary][:ILLUSTRATED]
    stored = {name: folder.read(pictures_of(name)) for name in dict.fromkeys([*chosen, *leaders])}
    return {name: msgspec.msgpack.decode(data, type=list[Picture]) for name, data in stored.items() if data}


def render(results: Results, pictures: dict[str, list[Picture]], scope: str = "") -> bytes:
    page = resources.files(__package__) / "page"
    style, script = ((page / name).read_text("utf-8") for name in ("report.css", "report.js"))
    template = jinja2.Template(
        (page / "report.html.j2").read_text("utf-8"), autoescape=True, trim_blocks=True
    )
    definitions = results.benchmark.definitions
    html: str = template.render(
        results=results,
        scope=scope,
        scored=sum(entry.status == "scored" for entry in results.entries),
        troubled=[entry for entry in results.entries if entry.problems.kinds],
        examples=PROBLEM_EXAMPLES,
        definitions={name: text for name, text in definitions.items() if results.has_values(name)},
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<" in it, no name can close the element that holds the data.
        data=msgspec.json.encode(_data(results, pictures)).decode().replace("<", "\\u003c"),
    )
    return html.encode()


def _data(results: Results, pictures: dict[str, list[Picture]]) -> dict[str, Any]:
    benchmark, scored = results.benchmark, [entry for entry in results.entries if entry.summary]
    keys = dict.fromkeys(key for entry in scored if entry.summary for key in entry.summary.keys)
    mapped = [m for m in benchmark.class_headline if not m.endswith(("tp", "fp", "fn"))]
    classes = {m: names for m in mapped if (names := [key[1] for key in keys if key[0] == m and key[1]])}
    slices = list(results.grouping.slices.items())
    detailed = {entry.name for entry in scored[:DETAILED]} | pictures.keys()
    lower = benchmark.lower_is_better(results.rank_by)
    return {
        "rankBy": results.rank_by,
        "lowerIsBetter": {name: benchmark.lower_is_better(name) for name in [*results.headline, *classes]},
        "columns": results.headline,
        "board": results.leaderboard.to_pylist(),
        "classes": classes,
        "slices": [[column, group, len(members)] for (column, group), members in slices[:MOST_SLICES]],
        "slicesLeftOut": max(0, len(slices) - MOST_SLICES),
        "details": [_details(entry, classes, results.rank_by, entry.name in detailed) for entry in scored],
        "rankShares": _rank_shares(
            results.entries[: len(results.entries) - results.leaderboard["rank"].null_count],
            -1 if lower else 1,
        ),
        "pictures": list(pictures.items()),
    }


def _details(entry: Entry, classes: dict[str, list[str]], rank_by: str, in_full: bool) -> dict[str, Any]:
    assert entry.summary
    keys, values, slices, _, confusion = entry.summary
    rounded: dict[Key, float] = dict(zip(keys, values.round(4).tolist(), strict=True))
    ranking = [position for position, key in enumerate(keys) if key_name(key) == rank_by]
    return {
        "name": entry.name,
        "classes": {metric: [rounded.get((metric, c)) for c in names] for metric, names in classes.items()},
        "slices": slices[:MOST_SLICES, ranking].round(4).ravel().tolist(),
        "confusion": _confusion(confusion) if confusion and in_full else None,
    }


def _confusion(confusion: Confusion) -> dict[str, Any]:
    """The largest true classes, each as shares of its pixels."""
    matrix = confusion.to_array()[:-1]  # ignored truth costs nothing
    sizes = matrix.sum(axis=1)
    rows = np.sort(np.argsort(-sizes, kind="stable")[: min(MOST_CONFUSED_CLASSES, np.count_nonzero(sizes))])
    shares = matrix[rows] / sizes[rows, None]
    others = 1 - shares[:, rows].sum(axis=1)
    return {
        "classes": [confusion.truth[row] for row in rows],
        "shares": np.column_stack([shares[:, rows], np.abs(others)]).round(3).tolist(),
    }


def _rank_shares(ranked: Sequence[Entry], sign: int) -> list[list[float]]:
    """For each leading entry, the share of resamples that put it at each leading rank."""
    resamples = [e.summary.resamples for e in ranked if e.summary and e.summary.resamples is not None]
    if len(resamples) < 2:
        return []
    shown = min(DETAILED, len(resamples))
    places = intervals.ranks(sign * np.array(resamples).T).T[:shown]
    return [(np.bincount(row, minlength=shown + 1)[1 : shown + 1] / len(row)).tolist() for row in places]
