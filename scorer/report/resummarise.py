"""A finished run's figures, worked out again from its stored tallies, on all its samples or some."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scorer.arrays import Array
from scorer.benchmarks.base import Benchmark, RecordsByName
from scorer.engine import Executor
from scorer.problems import Problem, ScorerError
from scorer.results.entries import Entry, Problems, Scored
from scorer.results.folder import tallies_of
from scorer.results.results import Results
from scorer.results.slices import Grouping
from scorer.results.stored import StoredRun
from scorer.results.summary import Summary, summarise, with_findings


def ratios_alone(results: Results) -> Results:
    """Counts, confusion and finer slices would let an entrant work out the truth of single samples."""
    if (ranking := results.benchmark.figure(results.rank_by)).is_count:
        raise ScorerError(f"{results.rank_by} is a count, which only --detail publishes. Rank by a ratio")
    entries = []
    for entry in results.entries:
        if summary := entry.summary:
            ratios = [f for f in summary.figures if f.is_public or f.key == ranking.key]
            summary = summary.narrowed(ratios)._replace(
                slice_values=np.zeros(0), slice_places=None, confusion=None, worst=None, curves=None
            )
        entries.append(replace(entry, summary=summary))
    counts = [f.name for f in results.benchmark.figures if f.is_count and f.classes is None]
    grouping, board = replace(results.grouping, columns={}), results.leaderboard.drop_columns(counts)
    return replace(results, entries=entries, grouping=grouping, leaderboard=board)


def resummarise(
    stored: StoredRun,
    rank_by: str | None = None,
    only: Sequence[str] = (),
    with_intervals: bool = True,
    with_page: bool = False,
) -> Results:
    benchmark, positions = stored.benchmark, stored.grouping.select(only)
    grouping = stored.grouping.restricted(benchmark, positions)
    rank_by = rank_by or stored.rank_by
    benchmark.figure(rank_by)

    def of_submission(name: str) -> Summary:
        records = stored.tallies(name).records(positions)
        summary = _summary(benchmark, grouping, records, rank_by if with_intervals else None)
        return with_findings(summary, benchmark, len(grouping.samples), records) if with_page else summary

    with Executor() as executor:
        summaries = dict(executor.map(of_submission, stored.scored))
    problems, entries = stored.problems(), []
    for s in stored.run.submissions:
        scored = Scored(tallies_of(s.name), s.version, s.fingerprint, s.sha256, stored.run.truth.sha256)
        own = _without_details(problems[s.name]) if only else problems[s.name]
        summary = summaries.get(s.name)
        entries.append(
            Entry(s.name, s.status or "failed", own, summary, s.measured, scored=scored if summary else None)
        )
    return Results.of(benchmark, grouping, rank_by, entries, Problems.of([]) if only else problems[None])


def summary_on(
    stored: StoredRun, grouping: Grouping, positions: Array | None, rank_by: str | None, name: str
) -> Summary:
    return _summary(stored.benchmark, grouping, stored.tallies(name).records(positions), rank_by)


def _summary(
    benchmark: Benchmark, grouping: Grouping, records: RecordsByName, rank_by: str | None
) -> Summary:
    summary = summarise(benchmark, grouping, records, rank_by)
    return summary.narrowed(
        [f._replace(classes=grouping.samples) if f.classes_are_samples else f for f in summary.figures]
    )


def _without_details(problems: Problems) -> Problems:
    """Messages, files and counts may all speak of other samples."""
    codes = [kind.code for kind in problems.kinds if kind.severity == "error"]
    return Problems.of([Problem(code, f"{code}; the full report has the details") for code in codes])
