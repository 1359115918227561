"""Take every submission through index, tally and reduce, with few tasks in flight."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from scorer.arrays import Array
from scorer.engine import plan
from scorer.engine.conclude import set_aside
from scorer.engine.executor import Executor, Lost, Progress, Task
from scorer.engine.index import Index, index
from scorer.engine.job import Job, Wishes
from scorer.engine.plan import Cell
from scorer.engine.reduce import reduce
from scorer.engine.submissions import Submission
from scorer.engine.tally import Failures, tally
from scorer.problems import ScorerError, StorageError
from scorer.results.entries import Entry


@dataclass
class _Member:
    submission: Submission
    to_do: Array
    pack: str | None
    open_cells: int = 0


@dataclass
class _Group:
    indexes: Sequence[Index]  # shared: only tasks look inside
    members: list[_Member]
    failures: Failures = field(default_factory=dict)


class Sweep:
    """Submissions are indexed only as tally tasks run short, so few indexes exist at a time."""

    def __init__(
        self, executor: Executor, job: Job, wishes: Wishes, progress: Progress, shard_size: int | None
    ) -> None:
        self._executor, self._progress, self._shard_size = executor, progress, shard_size
        self._out, self._samples = job.out, len(job.truth)
        self._job, self._wishes = executor.share(job), executor.share(wishes)
        self._urgent: deque[Task] = deque()
        self._cells: deque[tuple[_Group, Cell]] = deque()
        self._handlers: dict[Task, Callable[[Any], None]] = {}
        self._ungrouped: list[Index] = []
        self.entries: dict[str, Entry] = {}
        self.tallied = 0

    def run(self, submissions: Sequence[Submission]) -> None:
        self._total = self._unindexed = len(submissions)
        waiting = deque(submissions)
        while self._handlers or self._cells or waiting:
            while self._executor.has_room and (self._urgent or self._cells or waiting):
                if self._urgent:
                    self._executor.submit(self._urgent.popleft())
                elif self._cells:
                    self._start_cell(*self._cells.popleft())
                else:
                    submission = waiting.popleft()
                    self._add(partial(self._indexed, submission), index, self._wishes, submission)
            if self._handlers:
                self._settle(*self._executor.next_done())

    def _add(self, handler: Callable[[Any], None], function: Callable[..., Any], *arguments: Any) -> None:
        task = Task(function, (self._job, *arguments))
        self._handlers[task] = handler
        self._urgent.append(task)

    def _settle(self, task: Task, result: Any) -> None:
        is_of_many = task.function is tally and len(task.arguments[-1].members) > 1
        if not (is_of_many and isinstance(result, Lost)) and task.deserves_another_try(result):
            self._urgent.append(task)
        elif isinstance(result, ScorerError):  # of the truth or the output: nothing can be scored
            raise result
        else:
            self._handlers.pop(task)(result)

    def _indexed(self, submission: Submission, result: Index | Entry | Lost) -> None:
        self._unindexed -= 1
        if isinstance(result, Index):
            self._ungrouped.append(result)
            self._progress.advance(spared=self._samples - int(result.to_do.sum()))
        else:
            self._finished(submission, None, result)
            self._progress.advance(spared=self._samples)
        if self._ungrouped and (len(self._ungrouped) >= plan.group_size(self._total) or not self._unindexed):
            self._plan(self._ungrouped)
            self._ungrouped = []

    def _plan(self, indexes: list[Index]) -> None:
        members = [_Member(found.submission, found.to_do.copy(), found.pack) for found in indexes]
        group = _Group(self._executor.share(indexes), members)
        size = self._shard_size or plan.shard_size(self._samples, self._total, self._executor.workers)
        for cell in plan.cells([member.to_do for member in members], size):
            self._cells.append((group, cell))
            for position in cell.members:
                members[position].open_cells += 1
        for position, member in enumerate(members):
            if not member.open_cells:
                self._close(group, position)

    def _start_cell(self, group: _Group, cell: Cell) -> None:
        hopeless = tuple(position for position in cell.members if position in group.failures)
        if hopeless:
            self._tallied(group, Cell(cell.samples, hopeless), {})
        if live := tuple(position for position in cell.members if position not in hopeless):
            cell = Cell(cell.samples, live)
            self._add(partial(self._tallied, group, cell), tally, group.indexes, cell)

    def _tallied(self, group: _Group, cell: Cell, result: Failures | Lost) -> None:
        if isinstance(result, Lost) and len(cell.members) > 1:  # find the culprit: one at a time
            self._cells.extendleft((group, Cell(cell.samples, (position,))) for position in cell.members)
            return
        group.failures |= {cell.members[0]: result} if isinstance(result, Lost) else result
        for position in cell.members:
            member = group.members[position]
            count = int(member.to_do[cell.samples].sum())
            if position in group.failures:
                self._progress.advance(spared=count)
            else:
                self._progress.advance(count)
                self.tallied += count
            member.open_cells -= 1
            if not member.open_cells:
                self._close(group, position)

    def _close(self, group: _Group, position: int) -> None:
        member = group.members[position]
        finished = partial(self._finished, member.submission, member.pack)
        if position in group.failures:
            finished(set_aside(member.submission, "failed", group.failures[position]))
        else:
            self._add(finished, reduce, self._wishes, group.indexes, position)

    def _finished(self, submission: Submission, pack: str | None, result: Entry | Lost) -> None:
        entry = set_aside(submission, "failed", result) if isinstance(result, Lost) else result
        self.entries[submission.name] = entry
        if pack:
            with suppress(StorageError):  # the run clears them all at its end
                self._out.remove([pack])
