"""One run, from a request to published results."""

import time
import uuid
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from scorer import __version__
from scorer.benchmarks.base import Benchmark
from scorer.benchmarks.registry import Record
from scorer.engine.conclude import CHANGED
from scorer.engine.executor import Engine, Executor, Progress, inline
from scorer.engine.job import Job, Wishes, make_readable
from scorer.engine.publish import ONLY, publish, withdraw_slices
from scorer.engine.samples import Samples, fingerprint
from scorer.engine.submissions import Submission
from scorer.engine.sweep import Sweep
from scorer.engine.truth import Survey, survey
from scorer.problems import Changed, Refusal, ScorerError
from scorer.results.entries import Entry, Problems
from scorer.results.folder import FORMAT_VERSION, PACKS, RUN, Folder, Input, Run
from scorer.results.leaderboard import ranking_metric
from scorer.results.results import Results
from scorer.results.slices import Grouping, read_slices
from scorer.storage.tree import Source, digest, list_source, printable

PASSES = 3  # inputs that change while they are scored are taken again, this often


@dataclass(frozen=True)
class Request:
    benchmark: Benchmark
    truth: Source | Survey  # a Survey if it comes from a manifest
    submissions: Sequence[Submission]
    out: Folder
    slices: str | None = None
    rank_by: str | None = None
    shard_size: int | None = None
    with_report: bool = True


def run(request: Request, engine: Engine = inline, progress: Progress | None = None) -> Results:
    """Raises ScorerError if the run cannot go on. A bad submission is a result, not an error."""
    if not request.submissions:
        raise ScorerError("there is nothing to score. Give --pred or --submissions")
    request.out.require_free_for(request.benchmark.name)
    with ExitStack() as cleanup:
        return _Runner(request, engine, progress or Progress(), cleanup).run()


class _Runner:
    def __init__(self, request: Request, engine: Engine, progress: Progress, cleanup: ExitStack) -> None:
        self._request, self._engine, self._progress, self._cleanup = request, engine, progress, cleanup
        self._id, self._started, self._clock = uuid.uuid4().hex, datetime.now(UTC), time.monotonic()
        self._executor: Executor | None = None
        self._tallied = 0

    def run(self) -> Results:
        passes_left = PASSES
        while True:
            try:
                return self._against_current_truth()
            except Changed as error:
                passes_left -= 1
                if not passes_left:
                    raise ScorerError(f"{error}. Run again when the truth is at rest") from None
                self._progress.note(f"{error}; starting again with what still holds.")
                if self._executor:
                    self._executor.abandon()

    def _against_current_truth(self) -> Results:
        request, out = self._request, self._request.out
        with self._survey() as truth:
            benchmark, names = truth.benchmark, [sample.name for sample in truth.samples]
            columns = read_slices(request.slices, benchmark, names) if request.slices else None
            rank_by = ranking_metric(benchmark, request.rank_by)
            wishes = Wishes(Grouping.of(benchmark, names, columns), rank_by, request.with_report)
            executor = self._start_executor(
                len(names) * len(request.submissions) * benchmark.milliseconds / 1000
            )
            record = self._claim(truth, wishes, executor)
            job = self._job(truth, record.benchmark)
        ready = time.monotonic()
        entries = self._score(executor, job, wishes)
        if isinstance(request.truth, Source) and _version(request.truth, out) != truth.version:
            raise Changed(f"{request.truth.uri} changed during the run")
        scored = time.monotonic()

        warnings = dict.fromkeys([*truth.warnings, *(w for entry in entries for w in entry.truth_warnings)])
        results = Results.of(benchmark, wishes.grouping, rank_by, entries, Problems.of(list(warnings)))
        out.require_owner(self._id)
        out.keep_only_tallies_of([entry.name for entry in entries if entry.status == "scored"])
        published = publish(results, out, with_report=request.with_report)
        out.require_owner(self._id)
        if withdraw_slices(out, published):
            self._progress.note(
                f"{ONLY}/ showed an earlier run, so it was emptied. Repeat `scorer report --only`."
            )
        out.clear(PACKS)
        record.submissions = [
            Input(
                printable(submission.source.uri), entry.fingerprint, entry.name, entry.status, entry.measured
            )
            for submission, entry in zip(request.submissions, entries, strict=True)
        ]
        stages = {"start": ready - self._clock, "score": scored - ready, "publish": time.monotonic() - scored}
        record.timings = {f"{stage}_seconds": round(seconds, 3) for stage, seconds in stages.items()}
        record.tallied, record.complete = self._tallied, True
        out.save(record)
        return results

    def _survey(self) -> AbstractContextManager[Survey]:
        truth = self._request.truth
        if isinstance(truth, Survey):
            return nullcontext(truth)
        return survey(self._request.benchmark, truth, self._request.out.uri)

    def _start_executor(self, seconds: float) -> Executor:
        if self._executor is None:
            self._executor = self._cleanup.enter_context(self._engine(seconds))
        return self._executor

    def _claim(self, truth: Survey, wishes: Wishes, executor: Executor) -> Run:
        request = self._request
        sources = [request.truth] if isinstance(request.truth, Source) else []
        record = Run(
            format_version=FORMAT_VERSION,
            scorer_version=__version__,
            id=self._id,
            benchmark=Record.of(truth.benchmark),
            settings={
                "rank_by": wishes.rank_by,
                "resampling_unit": wishes.grouping.unit_kind,
                "engine": executor.name,
                "shard_size": request.shard_size,
            },
            truth=Input(sources[0].uri if sources else "", truth.version),
            samples=len(truth.samples),
            started=self._started.isoformat(timespec="seconds"),
        )
        request.out.save(record)
        sources += [submission.source for submission in request.submissions]
        executor.require_visible([f"{request.out.uri}/{RUN}", *(source.uri for source in sources)])
        return record

    def _job(self, truth: Survey, record: Record) -> Job:
        rules = digest((record, "" if truth.is_versioned else self._id))
        fingerprints = np.array([fingerprint(sample, rules) for sample in truth.samples], np.uint64)
        make_readable(truth.samples, self._request.out)
        samples = Samples.of(truth.samples)
        return Job(
            self._id,
            truth.benchmark,
            self._request.out,
            samples,
            fingerprints,
            digest(fingerprints.tobytes()),
        )

    def _score(self, executor: Executor, job: Job, wishes: Wishes) -> list[Entry]:
        sweep = Sweep(executor, job, wishes, self._progress, self._request.shard_size)
        due = list(self._request.submissions)
        for _ in range(PASSES):
            self._progress.start(len(job.truth) * len(due), "samples")
            try:
                sweep.run(due)
            finally:
                self._progress.stop()
            due = [
                s for s in due if any(kind.code == CHANGED for kind in sweep.entries[s.name].problems.kinds)
            ]
            if not due:
                break
            self._progress.note(f"{len(due)} of the submissions changed while they were being scored.")
        self._tallied += sweep.tallied
        return [sweep.entries[submission.name] for submission in self._request.submissions]


def _version(source: Source, out: Folder) -> str | None:
    try:
        return list_source(source, out.uri).version
    except Refusal:
        return None
