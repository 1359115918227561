"""Publish: write the tables and the report, for a run or again from its stored tallies."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scorer.arrays import Array
from scorer.engine.executor import Executor
from scorer.problems import Problem, ScorerError, some
from scorer.results import report
from scorer.results.entries import Entry, Problems, Summary, summarise
from scorer.results.folder import Folder
from scorer.results.leaderboard import ranking_metric
from scorer.results.results import Results
from scorer.results.slices import Grouping, read_slices
from scorer.results.stored import StoredRun
from scorer.storage.store import absolute

REPORT, ONLY, SCOPE = "report.html", "only", "slice.txt"


def publish(
    results: Results, out: Folder, with_report: bool = True, pictured: Sequence[str] = ()
) -> list[str]:
    """The names of the files that it wrote or removed."""
    if with_report:
        out.write(REPORT, report.render(results, report.load_pictures(out, results, pictured)))
    else:
        out.remove([REPORT])
    files = results.files()
    for name, data in files.items():
        out.write(name, data)
    return [REPORT, *files]


def withdraw_slices(out: Folder, names: Sequence[str]) -> bool:
    """Remove the files of these names that `--only` wrote of an earlier run. True if there were any."""
    outdated = [path for path in out.files(ONLY) if path.rpartition("/")[2] in names]
    out.remove(outdated)
    return bool(outdated)


def resummarise(
    stored: StoredRun, slices: str | None = None, rank_by: str | None = None, only: Sequence[str] = ()
) -> Results:
    """With `only`, the results hold nothing that comes from any other sample."""
    benchmark, grouping = stored.benchmark, stored.grouping
    if slices:
        columns = grouping.columns | read_slices(slices, benchmark, grouping.samples)
        grouping = Grouping.of(benchmark, grouping.samples, columns)
    positions = grouping.select(only)
    grouping = grouping.restricted(benchmark, positions)
    rank_by = ranking_metric(benchmark, rank_by or stored.run.settings["rank_by"])
    with Executor() as executor:
        summaries = dict(executor.map(_summary, stored.scored, stored, grouping, positions, rank_by))
    problems = stored.problems()
    entries = [
        Entry(s.name, s.status, problems[s.name], summaries.get(s.name), s.fingerprint, measured=s.measured)  # type: ignore[arg-type]
        for s in stored.run.submissions
    ]
    if not only:
        return Results.of(benchmark, grouping, rank_by, entries, problems[None])
    entries = [replace(entry, problems=_without_details(entry.problems)) for entry in entries]
    return Results.of(benchmark, grouping, rank_by, entries, Problems.of([]))


def _summary(stored: StoredRun, grouping: Grouping, positions: Array, rank_by: str, name: str) -> Summary:
    tallies = stored.tallies(name).take(positions)
    summary = summarise(stored.benchmark, grouping, tallies, stored.benchmark.counters(tallies), rank_by)
    hidden = set(stored.grouping.samples) - set(grouping.samples)
    if not stored.benchmark.classes_are_samples or not hidden:
        return summary
    kept = np.array([of_class not in hidden for _, of_class in summary.keys])
    keys = [key for key in summary.keys if key[1] not in hidden]
    return summary._replace(keys=keys, values=summary.values[kept], slices=summary.slices[:, kept])


def _without_details(problems: Problems) -> Problems:
    """Messages, files and counts may all speak of other samples."""
    codes = [kind.code for kind in problems.kinds if kind.severity == "error"]
    return Problems.of([Problem(code, f"{code}; the full report has the details") for code in codes])


def republish(
    path: str,
    slices: str | None = None,
    rank_by: str | None = None,
    pictured: Sequence[str] = (),
    only: Sequence[str] = (),
    to: str | None = None,
) -> tuple[Results, Folder]:
    """Rewrite a finished run's tables and report; with `only`, write that slice's elsewhere."""
    stored = StoredRun.open(path)
    if to and not only:
        raise ScorerError("--to goes with --only")
    if pictured and only:
        raise ScorerError("--entry draws the truth, so it does not go with --only")
    for name in pictured:
        stored.require_scored(name)
    results = resummarise(stored, slices, rank_by, only)
    if not only:
        stored.folder.require_owner(stored.run.id)
        publish(results, stored.folder, pictured=pictured)
        stored.run.settings["rank_by"] = results.rank_by
        stored.folder.require_owner(stored.run.id)
        stored.folder.save(stored.run)
        return results, stored.folder

    name = "-".join(re.findall(r"\w+", " ".join(only)))
    target = Folder(absolute(to) if to else f"{stored.folder.uri}/{ONLY}/{name}")
    scope = " and ".join(only)
    mark = f"{results.benchmark.name}: {scope}\n".encode()
    # Above all, a private slice must not land where a public one is served.
    if (others := target.contents()) and target.read(SCOPE) != mark:
        raise ScorerError(f"{target.uri} holds something else ({some(others, 3)}). Give a new or empty --to")
    files = {SCOPE: mark, REPORT: report.render(results, {}, scope)} | results.files()
    for name, data in files.items():
        target.write(name, data)
    return results, target
