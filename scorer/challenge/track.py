"""One night of one track: take the uploads in, score what is new, and apply the rules."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime

import pyarrow as pa
from msgspec.structs import replace

from scorer.api import score
from scorer.challenge import boards, rules, uploads
from scorer.challenge.file import OF_RUN, Scoring, Track
from scorer.challenge.intake import Shelf, take_in
from scorer.challenge.measures import measure
from scorer.challenge.offers import find_offers
from scorer.challenge.splits import Split, divided
from scorer.challenge.uploads import KEPT, Measures, Record, Standings, Upload
from scorer.challenge.views import View, board_view, view_of
from scorer.engine import Engine, Progress
from scorer.problems import Problem, ScorerError, some
from scorer.results.intervals import moved_ranks
from scorer.results.results import Results
from scorer.results.stored import StoredRun
from scorer.storage.folder import Folder
from scorer.storage.tree import Source

STATUSES = ("scored", "failed", "invalid")  # against two truths, an upload has the later of its two


def run_folders(name: str, track: Track) -> list[tuple[str, Scoring]]:
    return [(f"runs/{name}", track), *([(f"runs/{name}.also", track.also)] if track.also else [])]


@dataclass
class TrackNight:
    name: str
    record: Record
    splits: list[Split]
    out: Folder
    runs: list[StoredRun] = field(default_factory=list)
    chosen: dict[str, Upload] = field(default_factory=dict)
    problems: dict[str, list[Problem]] = field(default_factory=dict)  # by upload
    revisions: list[str] = field(default_factory=list)  # for the organisers

    @classmethod
    def of(cls, name: str, track: Track, splits: list[Split], out: Folder) -> TrackNight:
        record = uploads.load(out, name, Record)
        return cls(name, replace(record, track=track) if record else Record(track=track), splits, out)

    @property
    def track(self) -> Track:
        return self.record.track

    @property
    def rank_by(self) -> str:
        return str(self.track.options.get("rank_by") or self.splits[0].benchmark.headline[0])

    def run(self, forbidden: list[str], engine: Engine, progress: Progress) -> None:
        record, earlier = self.record, self.record.measures
        self._take_in(forbidden)
        self._score(engine, progress)
        record.measures = measure(self.runs[0], self.splits[0], earlier) if self.runs else {}
        rules.apply_rules(record.uploads, self.track)
        merits = self.merits(record.measures)
        for upload in record.uploads:
            if upload.counted and upload.name not in merits:
                upload.counted = False
                upload.reason = f"unranked: it has no {self.rank_by} on the public samples"
        rules.mark_copies(record.uploads, {name: own.counts_digest for name, own in record.measures.items()})
        self.chosen = rules.choose(record.uploads, self.track, merits)
        if self.revisions:
            self.revisions += self._moved_by_truth(earlier)

    def board(self, is_final: bool) -> tuple[Results, pa.Table]:
        positions = [split.private if is_final else split.public for split in self.splits]
        results = boards.board_of(
            next(iter(self.runs), None), self.splits[0], positions[0], self.chosen, self.rank_by
        )
        table = boards.as_table(results, self.chosen)
        if len(self.runs) > 1 and self.chosen:
            table = boards.with_second_truth(table, self.runs, positions, self.chosen)
        return results, table

    def view(self, results: Results, table: pa.Table, now: datetime) -> View:
        """Also adds the standings to the history, if they have changed."""
        rows = [(row["team"], row["rank"], row[self.rank_by]) for row in table.to_pylist()]
        history = self.record.history
        if rows != (history[-1].rows if history else []):
            history.append(Standings(now, self.rank_by, rows))
        board = board_view(self.track, results, table, now, "public")
        return view_of(self.record, results, board, self.chosen, self.problems)

    def _take_in(self, forbidden: list[str]) -> None:
        benchmark, known = self.splits[0].benchmark, self.record.uploads
        with ExitStack() as cleanup:
            offers = find_offers(self.track.submissions, benchmark, forbidden, cleanup)
            if not offers and sum(not upload.is_withdrawn for upload in known) > 1:
                raise ScorerError(
                    f"{self.track.submissions} holds no uploads, though it did before. Check the path"
                )
            take_in(known, offers, Shelf(self.out, f"{KEPT}/{self.name}", benchmark.limits, forbidden))
        uploads.save(self.out, self.name, self.record)  # the times are safe, whatever happens next

    def _score(self, engine: Engine, progress: Progress) -> None:
        self.problems = {upload.name: list(upload.faults) for upload in self.record.uploads}
        due = [upload for upload in self.record.uploads if upload.copy and not upload.is_withdrawn]
        if not due:
            return
        share = sum(upload.status == "failed" for upload in due) / len(due)  # as are those that are new
        statuses = dict.fromkeys((upload.name for upload in due), 0)
        for number, (folder, scoring) in enumerate(run_folders(self.name, self.track)):
            results = score(
                scoring.load_benchmark(),
                scoring.gt,
                {upload.name: Source(f"{self.out.uri}/{upload.copy}", scoring.inside) for upload in due},
                out=f"{self.out.uri}/{folder}",
                slices=scoring.slices,
                samples=scoring.samples,
                exclude=scoring.exclude,
                report=False,
                engine=lambda seconds: engine(seconds * share),
                progress=progress,
                **{key: value for key, value in scoring.options.items() if key in OF_RUN},
            )
            self.revisions += filter(None, [results.truth_change])
            for entry in results.entries:
                statuses[entry.name] = max(statuses[entry.name], STATUSES.index(entry.status))
                prefix = "On the second truth: " * number
                rows = entry.problems.table.to_pylist() if entry.problems.kinds else ()
                self.problems[entry.name] += [
                    Problem(**row | {"message": prefix + row["message"]}) for row in rows
                ]
            # The truth may have changed since it was first listed.
            self.runs.append(stored := StoredRun.open(f"{self.out.uri}/{folder}"))
            first = self.splits[0] if number else None
            self.splits[number] = divided(scoring, stored.benchmark, stored.grouping, first)
        for upload in due:
            upload.status = STATUSES[statuses[upload.name]]  # type: ignore[assignment]

    def merits(self, measures: Mapping[str, Measures], is_private: bool = False) -> dict[str, float]:
        sign = self.splits[0].benchmark.figure(self.rank_by).sign
        values = {
            name: own.private if is_private else own.public.get(self.rank_by)
            for name, own in measures.items()
        }
        return {name: sign * value for name, value in values.items() if value is not None}

    def _moved_by_truth(self, earlier: Mapping[str, Measures]) -> list[str]:
        """Both boards with the uploads that were there before, under the old truth and the new."""
        both = [
            {name: own[name] for name in earlier.keys() & self.record.measures}
            for own in (earlier, self.record.measures)
        ]
        entries = [rules.choose(self.record.uploads, self.track, self.merits(own)) for own in both]
        lines = []
        for board in "public", "private":
            merits = [self.merits(own, board == "private") for own in both]
            before, after = (
                {team: of[upload.name] for team, upload in chosen.items() if upload.name in of}
                for chosen, of in zip(entries, merits, strict=True)
            )
            moved = some(moved_ranks(before, after), len(before))
            lines.append(
                f"Because of that, these {board} ranks moved: {moved}."
                if moved
                else f"No {board} rank moved."
            )
        return lines


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
