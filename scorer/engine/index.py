"""Index: list one submission, match its files to samples, and see what is left to do."""

import uuid
from dataclasses import dataclass

import msgspec
import numpy as np

from scorer.arrays import Array
from scorer.benchmarks.base import Sample
from scorer.engine.conclude import conclude, set_aside
from scorer.engine.job import Job, Wishes, make_readable
from scorer.engine.resume import load_sheets
from scorer.engine.samples import Samples, fingerprint
from scorer.engine.submissions import Submission
from scorer.problems import Problem, Refusal, StorageError, TruthError, located
from scorer.results.entries import Entry
from scorer.storage.tree import Tree, digest, list_source, open_tree, printable

UNMATCHED = 0  # in place of a fingerprint


@dataclass(frozen=True)
class Index:
    submission: Submission
    listed: str  # the version of its listing
    version: str  # the same, with the truth and the settings
    predictions: Samples
    fingerprints: Array
    to_do: Array
    packed_findings: Array  # flat, so that tally tasks do not unpickle them
    pack: str | None

    @property
    def findings(self) -> list[Problem]:
        return msgspec.msgpack.decode(self.packed_findings.data, type=list[Problem])


def index(job: Job, wishes: Wishes, submission: Submission) -> Index | Entry:
    """An Entry if there is nothing to do: the submission is unchanged, or cannot be opened."""
    if submission.faults:
        return set_aside(submission, "invalid" if submission.is_to_blame else "failed", submission.faults)
    try:
        if printable(submission.source.uri) != submission.source.uri:
            raise Refusal(Problem("bad-name", "has a name that is not UTF-8 text. Rename it"))
        return _index(job, wishes, submission)
    except TruthError:
        raise
    except Refusal as refused:
        return set_aside(submission, "invalid", refused.problems)
    except StorageError as error:
        return set_aside(submission, "failed", error)


def _index(job: Job, wishes: Wishes, submission: Submission) -> Index | Entry:
    listing = list_source(submission.source, job.out.uri)
    salt = "" if listing.is_versioned else uuid.uuid4().hex
    version = digest((job.version, listing.version, salt, wishes.with_report))
    stored = load_sheets(job.out, submission.name)
    for sheet in stored.values():
        if sheet and sheet.version == version:
            return conclude(job, wishes, submission, listing.version, sheet, stored)

    with open_tree(listing, job.benchmark.limits) as tree:
        predictions, findings = job.benchmark.match(list(job.truth), tree)
        predictions = [_admitted(prediction, tree, findings) for prediction in predictions]
        pack = make_readable(predictions, job.out)
    contexts = ((truth, submission.source.uri, salt) for truth in job.truth_fingerprints.tolist())
    marks = [fingerprint(p, c) if p else UNMATCHED for p, c in zip(predictions, contexts, strict=True)]
    fingerprints = np.array(marks, np.uint64)
    done = np.concatenate([[np.uint64(UNMATCHED)], *(s.fingerprints for s in stored.values() if s)])
    return Index(
        submission,
        listing.version,
        version,
        Samples.of(predictions),
        fingerprints,
        ~np.isin(fingerprints, done),
        np.frombuffer(msgspec.msgpack.encode(findings), np.uint8),
        pack,
    )


def _admitted(prediction: Sample | None, tree: Tree, findings: list[Problem]) -> Sample | None:
    if prediction is None:
        return None
    try:
        for file in prediction.files:
            tree.admit(file)
    except Refusal as refused:
        findings += located(refused.problems, sample=prediction.name)
        return None
    return prediction
