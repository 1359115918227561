"""Rank the entries, and say how firm each rank is."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from scorer.benchmarks.base import Benchmark
from scorer.results import intervals
from scorer.results.entries import Entry

STATUS_ORDER = ("scored", "invalid", "failed")
CERTAINTY = {
    "ci_low": pa.float64(),
    "ci_high": pa.float64(),
    "rank_low": pa.int64(),
    "rank_high": pa.int64(),
    "p_beats_next": pa.float64(),
}


def rank(entries: Sequence[Entry], benchmark: Benchmark, rank_by: str) -> tuple[list[Entry], pa.Table]:
    """The entries in leaderboard order, and that table."""
    sign = benchmark.figure(rank_by).sign
    figures = {entry.name: entry.figures() for entry in entries}
    merits = {name: sign * value for name, of in figures.items() if (value := of.get(rank_by)) is not None}
    ordered = sorted(
        entries, key=lambda e: (STATUS_ORDER.index(e.status), -merits.get(e.name, -np.inf), e.name)
    )
    ranked = ordered[: len(merits)]
    rows: list[dict[str, Any]] = [
        {**figures[e.name], **e.measured, "submission": e.name, "status": e.status} for e in ordered
    ]
    places = intervals.ranks(np.array([[merits[entry.name] for entry in ranked]]))[0]
    for row, place in zip(rows, places.tolist(), strict=False):
        row["rank"] = place

    resamples = [e.summary.resamples for e in ranked if e.summary and e.summary.resamples is not None]
    if resamples:
        resampled_merits = sign * np.array(resamples)
        resampled_places = intervals.ranks(resampled_merits.T).T
        for position, row in enumerate(rows[: len(ranked)]):
            row["ci_low"], row["ci_high"] = intervals.interval(resamples[position])
            row["rank_low"], row["rank_high"] = intervals.interval(resampled_places[position])
            if position + 1 < len(ranked):
                row["p_beats_next"] = intervals.chance_of_beating(*resampled_merits[position : position + 2])

    summaries = [figure.name for figure in benchmark.figures if figure.classes is None]
    metrics = dict.fromkeys([*summaries, rank_by], pa.float64())
    measured = {name: pa.float64() for entry in entries for name in entry.measured}
    identity = {"rank": pa.int64(), "submission": pa.string(), "status": pa.string()}
    return ordered, pa.Table.from_pylist(rows, pa.schema(identity | metrics | CERTAINTY | measured))
