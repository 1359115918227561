"""Reduce: merge one submission's parts into its tallies file, and picture its worst samples."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from scorer.arrays import Floats
from scorer.engine.conclude import conclude, set_aside
from scorer.engine.index import UNMATCHED, Index
from scorer.engine.job import Job, Wishes, load_truth
from scorer.engine.resume import load_sheets
from scorer.metrics.figures import pick
from scorer.problems import Refusal, StorageError, has_errors
from scorer.results import sheets
from scorer.results.entries import Entry
from scorer.results.folder import pictures_of
from scorer.storage.files import fetch, stream_groups
from scorer.storage.store import changed
from scorer.storage.tree import list_source

PICTURED_SAMPLES = 3


def reduce(job: Job, wishes: Wishes, group: Sequence[Index], member: int) -> Entry:
    index = group[member]
    try:
        return _reduce(job, wishes, index)
    except StorageError as error:
        return set_aside(index.submission, "failed", error)


def _reduce(job: Job, wishes: Wishes, index: Index) -> Entry:
    submission, findings = index.submission, index.findings
    job.out.require_owner(job.run_id)  # a task may outlive its run, and must then write no result
    _require_unchanged(job, index)
    fingerprints = index.fingerprints[index.fingerprints != UNMATCHED]
    if not len(fingerprints):
        return set_aside(submission, "invalid", findings)
    stored = load_sheets(job.out, submission.name)
    sheet = sheets.merge([sheet for sheet in stored.values() if sheet], fingerprints)
    if sheet is None:
        raise changed(f"{job.out.uri}/work")

    counters = None
    if not has_errors([*findings, *sheet.all_problems()]):
        findings += job.benchmark.review(sheet.tallies)
        counters = job.benchmark.counters(sheet.tallies)
        if wishes.with_report:
            _draw_worst(job, index, counters)
        else:
            job.out.remove([pictures_of(submission.name)])
    sheet = sheet._replace(version=index.version, findings=findings)
    return conclude(job, wishes, submission, index.listed, sheet, stored, counters)


def _require_unchanged(job: Job, index: Index) -> None:
    """Reads are pinned, but a file may have changed since it was read, and others may have come."""
    source = index.submission.source
    try:
        if list_source(source, job.out.uri).version == index.listed:
            return
    except Refusal:
        pass
    raise changed(source.uri)


def _draw_worst(job: Job, index: Index, counters: Floats) -> None:
    """The worst samples are those without which the score would be best."""
    benchmark = job.benchmark
    without_each = benchmark.summarise(counters.sum(axis=0) - counters)
    metric = next((m for m in benchmark.headline if pick(without_each, m) is not None), "")
    gains = pick(without_each, metric)
    if gains is None:  # without its only sample, there is no score
        gains = np.zeros(len(counters))
    worst = np.argsort(gains if benchmark.lower_is_better(metric) else -gains, kind="stable")
    positions = worst[:PICTURED_SAMPLES].tolist()
    predictions = [index.predictions[position] for position in positions]
    fetched = stream_groups([prediction.files for prediction in predictions])
    pictures = []
    for position, prediction, blobs in zip(positions, predictions, fetched, strict=True):
        if picture := benchmark.draw(_truth(job, position), prediction, blobs):
            picture.sample = prediction.name
            pictures.append(picture)
    job.out.write(pictures_of(index.submission.name), msgspec.msgpack.encode(pictures))


@lru_cache(maxsize=PICTURED_SAMPLES)
def _truth(job: Job, position: int) -> Any:
    """Submissions tend to share their worst samples."""
    sample = job.truth[position]
    return load_truth(job.benchmark, sample, fetch(sample.files))
