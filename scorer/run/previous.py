"""When the truth changes, keep the results that went before, and say how it changed."""

from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa

from scorer.formats import parquet
from scorer.problems import ScorerError, some
from scorer.results import tally_files
from scorer.results.folder import FINISHED, PREVIOUS, RUN, TALLIES, Run, RunFolder, pictures_of
from scorer.results.intervals import moved_ranks
from scorer.results.results import PUBLISHED, Results
from scorer.results.stored import StoredRun
from scorer.storage.store import store_for

SEARCHED = 5  # of the latest kept runs, for tallies that hold again


class TruthChange(NamedTuple):
    added: list[str]
    removed: list[str]
    changed: list[str]

    def __str__(self) -> str:
        kinds = {"new": self.added, "gone": self.removed, "different": self.changed}
        return "; ".join(
            f"{len(names):,} {kind} ({some(names, 10)})" for kind, names in kinds.items() if names
        )


def previous_runs(out: RunFolder) -> list[str]:
    names = sorted(child.name for child in store_for(out.uri).children(f"{out.uri}/{PREVIOUS}"))
    return [f"{PREVIOUS}/{name}" for name in names[-SEARCHED:]]


def keep_if_truth_changed(out: RunFolder, earlier: Run, now: Run, results: Results) -> tuple[str, str] | None:
    """Copies the earlier results to a folder of their own, as a run like any other.

    Returns how the samples changed, and a note that also says what came of it.
    """
    if not any(submission.status == "scored" for submission in earlier.submissions):
        return None
    by_content = bool(earlier.truth.sha256 and now.truth.sha256)
    if by_content and earlier.truth.sha256 == now.truth.sha256:
        return None
    if not by_content and (earlier.truth.fingerprint, earlier.samples) == (
        now.truth.fingerprint,
        now.samples,
    ):
        return None
    change = moves = ""
    with suppress(ScorerError, pa.ArrowException):  # what is damaged is still kept
        stored = StoredRun.open(out.uri)
        if samples := str(truth_change(stored, results)):
            change = f"The truth's samples have changed since the last run: {samples}."
            moves = _moves(stored, results)
    folder = f"{PREVIOUS}/{earlier.started[:19].replace(':', '-')}-{earlier.id[:8]}"
    pictures = [pictures_of(submission.name, submission.version) for submission in earlier.submissions]
    copies = {name: name for name in (*PUBLISHED, *pictures, *out.files(TALLIES))} | {FINISHED: RUN}
    for path, name in copies.items():
        if (data := out.read(path)) is not None:
            out.write(f"{folder}/{name}", data)
    return change, " ".join(
        filter(None, [change, moves, f"The earlier results are kept in {out.uri}/{folder}"])
    )


def _moves(earlier: StoredRun, results: Results) -> str:
    """Among the submissions that are unchanged themselves."""
    rank_by, was = results.rank_by, {s.name: s.fingerprint for s in earlier.run.submissions}
    same = {e.name for e in results.entries if e.scored and was.get(e.name) == e.scored.fingerprint}
    sign = results.benchmark.figure(rank_by).sign
    before, after = (
        {
            r["submission"]: sign * r[rank_by]
            for r in board.to_pylist()
            if r["submission"] in same and r.get(rank_by) is not None
        }
        for board in (parquet.from_bytes(earlier.required("leaderboard.parquet")), results.leaderboard)
    )
    if moved := moved_ranks(before, after):
        return f"Because of that, these ranks moved: {some(moved, 10)}."
    return "No rank moved because of that." if len(before) > 1 else ""


def truth_change(earlier: StoredRun, results: Results) -> TruthChange:
    before, after = earlier.grouping.samples, results.grouping.samples
    was, now = dict.fromkeys(before, b""), dict.fromkeys(after, b"")
    scored = next((entry.scored for entry in results.entries if entry.scored), None)
    tallies = scored and tally_files.from_bytes(earlier.folder.read(scored.path) or b"")
    if tallies and earlier.run.truth.sha256:
        was.update(
            zip(before, earlier.tallies(earlier.scored[0]).identities["truth_sha256"].tolist(), strict=True)
        )
        now.update(zip(after, tallies.identities["truth_sha256"].tolist(), strict=True))
    changed = [name for name in after if was.get(name, now[name]) != now[name]]
    return TruthChange(
        [name for name in after if name not in was], [name for name in before if name not in now], changed
    )
