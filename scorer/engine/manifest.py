"""Read the whole truth once: to find its faults, or to outline it for entrants."""

import tempfile
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from scorer.benchmarks.base import Benchmark, Sample
from scorer.benchmarks.registry import Record
from scorer.engine.executor import Executor, Progress
from scorer.engine.job import load_truth, make_readable
from scorer.engine.truth import Survey, survey
from scorer.problems import Problem, ScorerError, TruthError, located
from scorer.results.folder import Folder
from scorer.storage.files import stream_groups
from scorer.storage.text import parse_json, read_given, write_given
from scorer.storage.tree import Source, digest

MANIFEST_VERSION = 1
SHARD = 32


class Manifest(Struct):
    manifest_version: int
    benchmark: Record
    samples: dict[str, Any]  # each one's outline


def inspect_truth(benchmark: Benchmark, source: Source, progress: Progress) -> tuple[Manifest, list[Problem]]:
    """The manifest and any warnings. Raises TruthError with every fault."""
    outlines: dict[str, Any] = {}
    problems: list[Problem] = []
    with tempfile.TemporaryDirectory() as scratch, survey(benchmark, source) as truth, Executor() as executor:
        make_readable(truth.samples, Folder(scratch))
        shards = [truth.samples[start : start + SHARD] for start in range(0, len(truth.samples), SHARD)]
        progress.start(len(truth.samples), "samples")
        try:
            for shard, (outlined, found) in executor.map(_inspect, shards, truth.benchmark):
                outlines |= outlined
                problems += found
                progress.advance(len(shard))
        finally:
            progress.stop()
    problems.sort(key=lambda problem: problem.sample or "")
    if len(outlines) < len(truth.samples):
        raise TruthError(*problems, *truth.warnings)
    manifest = Manifest(MANIFEST_VERSION, Record.of(truth.benchmark), dict(sorted(outlines.items())))
    return manifest, truth.warnings + problems


def _inspect(benchmark: Benchmark, samples: Sequence[Sample]) -> tuple[dict[str, Any], list[Problem]]:
    outlines: dict[str, Any] = {}
    problems: list[Problem] = []
    for sample, blobs in zip(samples, stream_groups([sample.files for sample in samples]), strict=True):
        try:
            truth = load_truth(benchmark, sample, blobs)
        except TruthError as error:
            problems += error.problems
        else:
            outlines[sample.name] = benchmark.outline(truth)
            problems += located(benchmark.truth_warnings(truth), sample=sample.name)
    return outlines, problems


def write_manifest(manifest: Manifest, path: str) -> str:
    return write_given(path, msgspec.json.encode(manifest) + b"\n", b'{"manifest_version"', "a manifest")


def read_manifest(path: str) -> Survey:
    """Samples without files, for which the engine takes a blank truth."""
    manifest = read_given(path, lambda data: parse_json(data, Manifest, "a manifest from `scorer manifest`"))
    if manifest.manifest_version > MANIFEST_VERSION:
        raise ScorerError(f"{path} was written by a newer scorer. Upgrade to read it")
    samples = [Sample(name, [], msgspec.json.encode(o)) for name, o in sorted(manifest.samples.items())]
    return Survey(manifest.benchmark.restore(), samples, [], digest(manifest))
