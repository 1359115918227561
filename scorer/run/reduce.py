"""Reduce: merge one submission's parts into one file, and look for mix-ups in the whole."""

from collections.abc import Sequence

from scorer.benchmarks.base import CENSUS, TRUTH_CENSUS, pooled
from scorer.limits import one_large_thing
from scorer.problems import StorageError, has_errors
from scorer.results import tally_files
from scorer.results.entries import Entry
from scorer.results.folder import new_part
from scorer.results.tallies import NO_KEY, merge
from scorer.run.conclude import conclude, load_tallies, set_aside, spent
from scorer.run.index import BYTES_PER_SAMPLE, Index
from scorer.run.job import Job, Reporting
from scorer.storage.base import changed
from scorer.storage.tree import current_version


def reduce(job: Job, reporting: Reporting, group: Sequence[Index], member: int) -> Entry:
    index = group[member]
    try:
        with one_large_thing(len(job.truth) * BYTES_PER_SAMPLE):
            return _reduce(job, reporting, index)
    except StorageError as error:
        return set_aside(index.submission, "failed", error)


def _reduce(job: Job, reporting: Reporting, index: Index) -> Entry:
    submission, benchmark = index.submission, job.benchmark
    job.out.require_owner(job.run_id)
    # Reads are pinned, but a file may have changed since it was read, and others may have come.
    if current_version(submission.source, job.out.uri) != index.listed:
        raise changed(submission.source.uri)
    keys = index.keys[index.keys != NO_KEY]
    if not len(keys):
        return set_aside(submission, "invalid", index.findings)
    stored = load_tallies(job, submission, index.reused)
    tallies = merge(list(filter(None, stored.values())), keys, job.provisos.values())
    if tallies is None:
        raise changed(f"{job.out.uri}/{submission.home}")
    merged_paths = spent(job, stored, tallies)
    del stored

    tallies.truth_version = job.truth_version
    tallies.version = index.version
    tallies.findings = index.findings
    if not has_errors(tallies.all_problems()):
        records = tallies.records()
        tallies.findings += benchmark.review({n: pooled(records.get(n, ())) for n in (CENSUS, TRUTH_CENSUS)})
    path = new_part(submission.home)
    if has_errors(tallies.all_problems()):
        job.out.write(path, tally_files.part_bytes(tallies))
    else:
        job.out.write(
            path, tally_files.table_bytes(tallies, benchmark, submission.name, reporting.grouping.samples)
        )
    return conclude(job, reporting, submission, index.listed, tallies, path, merged_paths)
