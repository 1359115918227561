"""What every task of a run is given."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from scorer.arrays import Array
from scorer.benchmarks.base import Benchmark, Sample
from scorer.engine.samples import Samples
from scorer.problems import Refusal, TruthError, located
from scorer.results.folder import PACKS, Folder
from scorer.results.slices import Grouping
from scorer.storage.files import Blob
from scorer.storage.repack import needs_repacking, repack


@dataclass(frozen=True)
class Job:
    """Two jobs of one version score alike, so they are equal."""

    run_id: str = field(compare=False)
    benchmark: Benchmark = field(compare=False)
    out: Folder = field(compare=False)
    truth: Samples = field(compare=False)
    truth_fingerprints: Array = field(compare=False)  # these cover the rules and settings too
    version: str  # of all of them together


@dataclass(frozen=True)
class Wishes:
    """What to make of the tallies. None of this changes one."""

    grouping: Grouping
    rank_by: str
    with_report: bool  # intervals and pictures


def load_truth(benchmark: Benchmark, sample: Sample, blobs: list[Blob]) -> Any:
    if not sample.files:  # it comes from a manifest
        return benchmark.blank_truth(msgspec.json.decode(sample.detail))
    try:
        return benchmark.load_truth(sample, blobs)
    except Refusal as refused:
        raise TruthError(*located(refused.problems, file=blobs[0].name, sample=sample.name)) from None


def make_readable(samples: Sequence[Sample | None], out: Folder) -> str | None:
    """Copy the samples' files into the work folder if tasks could not read them well where they are."""
    files = [file for sample in samples if sample for file in sample.files]
    if not needs_repacking(files):
        return None
    path = f"{PACKS}/{uuid.uuid4().hex}"
    repack(files, f"{out.uri}/{path}")
    return path
