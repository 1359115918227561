"""Give a submission its verdict, and leave exactly one sheet for it."""

from collections.abc import Sequence

from scorer.arrays import Floats
from scorer.engine.executor import Lost
from scorer.engine.job import Job, Wishes
from scorer.engine.resume import new_part
from scorer.engine.submissions import Submission
from scorer.problems import Changed, Problem, StorageError, has_errors
from scorer.results import sheets
from scorer.results.entries import Entry, Problems, Status, summarise
from scorer.results.folder import tallies_of
from scorer.results.sheets import Sheet

CHANGED = "changed"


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
    wishes: Wishes,
    submission: Submission,
    listed: str,
    sheet: Sheet,
    stored: dict[str, Sheet | None],
    counters: Floats | None = None,
) -> Entry:
    """A scored submission's sheet belongs in `tallies/`; an invalid one's stays in the work folder."""
    name, benchmark, problems = submission.name, job.benchmark, sheet.all_problems()
    is_valid = not has_errors(problems)
    home = (
        tallies_of(name) if is_valid else next((p for p, s in stored.items() if s is sheet), new_part(name))
    )
    if stored.get(home) is not sheet:
        names = (name, wishes.grouping.samples) if is_valid else None
        job.out.write(home, sheets.to_bytes(sheet, benchmark, names))
    job.out.remove([path for path in stored if path != home])

    summary = None
    if is_valid:
        counters = benchmark.counters(sheet.tallies) if counters is None else counters
        resample = wishes.rank_by if wishes.with_report else None
        summary = summarise(benchmark, wishes.grouping, sheet.tallies, counters, resample)
    own = Problems.of([problem for problem in problems if not problem.of_truth])
    of_truth = [problem for problem in problems if problem.of_truth]
    return Entry(
        name, "scored" if is_valid else "invalid", own, summary, listed, of_truth, submission.measured
    )
