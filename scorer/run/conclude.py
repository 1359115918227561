"""Find the tallies that a submission has so far, and give it its verdict from them."""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from scorer.engine import Lost
from scorer.problems import Changed, Problem, StorageError, has_errors
from scorer.results import tally_files
from scorer.results.entries import Entry, Problems, Scored, Status
from scorer.results.folder import RunFolder, tallies_of
from scorer.results.summary import summarise, with_findings
from scorer.results.tallies import Tallies
from scorer.run.job import Job, Reporting
from scorer.run.submissions import Submission
from scorer.storage.base import Span, changed
from scorer.storage.store import store_for

CHANGED = "changed"


def load_tallies(job: Job, submission: Submission, others: Sequence[str] = ()) -> dict[str, Tallies | None]:
    """By path. None marks a file that is damaged."""
    names = dict.fromkeys([submission.name, job.earlier_names.get(submission.home, submission.name)])
    paths = [*job.out.files(submission.home), *map(tallies_of, names), *others]
    contents = store_for(job.out.uri).read_spans([Span(f"{job.out.uri}/{path}") for path in paths])
    found = {}
    for path, data in zip(paths, contents, strict=True):
        if not isinstance(data, StorageError):
            found[path] = tally_files.from_bytes(data)
        elif not isinstance(data, Changed):
            raise data
    return found


def load_merged(out: RunFolder, path: str) -> Tallies:
    if (tallies := tally_files.from_bytes(out.read(path) or b"")) is None:
        raise changed(f"{out.uri}/{path}")
    return tallies


def spent(job: Job, stored: Mapping[str, Tallies | None], merged: Tallies) -> list[str]:
    """The files that are of no more use. One made against other truth is kept if it has more to give."""
    keys = merged.identities["key"]
    return [
        path
        for path, own in stored.items()
        if not own or own.truth_version == job.truth_version or np.isin(own.identities["key"], keys).all()
    ]


def set_aside(submission: Submission, status: Status, why: Sequence[Problem] | StorageError | Lost) -> Entry:
    if isinstance(why, Lost):
        why = [Problem("crashed", f"scoring it crashed or hung ({why.reason}). The next run tries again")]
    elif isinstance(why, StorageError):
        why = [
            Problem(CHANGED if isinstance(why, Changed) else "storage", f"{why}. The next run tries again")
        ]
    return Entry(submission.name, status, Problems.of(why), measured=submission.measured)


def conclude(
    job: Job,
    reporting: Reporting,
    submission: Submission,
    listed: str,
    tallies: Tallies,
    path: str,
    outdated: Sequence[str],
) -> Entry:
    """`path` holds the merged tallies. Tasks change nothing that is published: the driver moves it there."""
    if parts := [other for other in outdated if other != path and other.startswith(submission.home)]:
        job.out.require_owner(job.run_id)  # a newer run may be counting on them
        job.out.remove(parts)
    problems = tallies.all_problems()
    own = Problems.of([problem for problem in problems if not problem.of_truth])
    of_truth = [problem for _, problem in tallies.problems if problem.of_truth]
    of_truth += [replace(p, file=f"{submission.name}: {p.file}") for p in tallies.findings if p.of_truth]
    if has_errors(problems):
        return Entry(submission.name, "invalid", own, None, submission.measured, of_truth)

    resample = reporting.rank_by if reporting.with_intervals else None
    records = tallies.records()
    summary = summarise(job.benchmark, reporting.grouping, records, resample)
    if reporting.with_page:
        summary = with_findings(summary, job.benchmark, len(job.truth), records)
    names = "\n".join(reporting.grouping.samples).encode()
    sha256, truth_sha256 = (
        hashlib.sha256(names + tallies.identities[side].tobytes()).hexdigest()
        for side in ("sha256", "truth_sha256")
    )
    scored = Scored(path, tallies.version, listed, sha256, truth_sha256)
    return Entry(submission.name, "scored", own, summary, submission.measured, of_truth, scored)
