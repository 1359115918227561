"""The engine's tasks as Ray tasks, with a cure for hung workers and silent nodes."""

import faulthandler
import gc
import math
import os
import queue
import sys
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import ray
from ray.exceptions import NodeDiedError, ObjectLostError, OutOfMemoryError, RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ray_jobs import GC_THRESHOLD
from ray_jobs.connection import connected
from ray_jobs.environment import environment
from ray_jobs.probe import complaints
from scorer import __version__
from scorer.arrays import keep_freed_buffers
from scorer.engine import Executor, Lost, Task, outcome_of
from scorer.problems import ScorerError
from scorer.storage.store import is_local

# A task is late after this many times the slowest recent one of its kind, within these seconds.
LATE_FACTOR, SOONEST_LATE, LATE_IF_FIRST = 3, 8.0, 45.0
MOST_COPIES = 4
MOST_LAUNCHES = 8  # of a task whose nodes keep dying
LOOK_EVERY = 1.0
PROBE_TIMEOUT = 30.0
SECONDS_PER_CPU = 120.0  # of work: with less, a new node would hardly have started before the end
ASK_EVERY = 10.0
FIRST_PAUSE = 2.0  # after a task was killed for lack of memory


@ray.remote(num_cpus=1, max_retries=0)
def _run(timeout: float, function: Callable[..., Any], *arguments: Any) -> tuple[Any, str]:
    keep_freed_buffers()
    # This timer needs no GIL, so it ends even a worker that is stuck in compiled code.
    faulthandler.dump_traceback_later(timeout, exit=True, file=sys.__stderr__ or 2)
    thresholds = gc.get_threshold()
    gc.set_threshold(GC_THRESHOLD)
    try:
        return outcome_of(function, *arguments), ray.get_runtime_context().get_node_id()
    finally:
        faulthandler.cancel_dump_traceback_later()
        gc.set_threshold(*thresholds)  # the worker may run the caller's own tasks too


class _Copy(NamedTuple):
    reference: Any
    launched: float


@dataclass
class _Flight:
    """One task, and the copies of it that are under way. The first to finish counts."""

    started: float
    copies: dict[Future[Any], _Copy] = field(default_factory=dict)
    launches: int = 0
    may_be_stranded: bool = False  # a node has died since the last launch
    paused_until: float = 0  # while it has no copies


class RayExecutor(Executor):
    name = "ray"

    def __init__(self, address: str | None, task_timeout: float, settings: dict[str, str]) -> None:
        super().__init__()
        self._address, self._timeout, self._settings = address, task_timeout, settings
        self._flights: dict[Task, _Flight] = {}
        self._durations: dict[object, deque[float]] = defaultdict(lambda: deque(maxlen=64))
        self._nodes: list[str] = []
        self._last_heard_from: str | None = None
        self._on_any_node = _run
        self._looked = 0.0
        self._asked_cpus, self._asked_at = 0, -math.inf
        self._most_in_flight = math.inf  # lowered when memory runs short

    def _start(self) -> None:
        with ExitStack() as cleanup:
            cleanup.enter_context(environment(self._settings))
            cleanup.enter_context(connected(self._address))
            cleanup.callback(self.abandon)
            self._count_workers()
            self._cleanup = cleanup.pop_all()

    def _stop(self) -> None:
        self._cleanup.close()

    def require_visible(self, uris: Iterable[str]) -> None:
        if self._address is None:
            return
        paths = [uri for uri in uris if is_local(uri) and os.path.exists(uri)]
        probe = ray.remote(num_cpus=0, max_retries=0)(complaints())
        asked = [
            probe.options(scheduling_strategy=_on(node)).remote(__version__, paths) for node in self._nodes
        ]
        for answer in ray.wait(asked, num_returns=len(asked), timeout=PROBE_TIMEOUT)[0] if asked else ():
            try:
                complaint = ray.get(answer)
            except RayError:  # a node that has just died will not be given work
                continue
            if complaint:
                raise ScorerError(complaint)

    @property
    def has_room(self) -> bool:
        return super().has_room and self.in_flight < self._most_in_flight

    def expect(self, seconds: float) -> None:
        """Waiting tasks alone would let an autoscaler only double the cluster at each boot."""
        if self._address and time.monotonic() - self._asked_at > ASK_EVERY:
            self._ask_for(int(seconds / SECONDS_PER_CPU))

    def _ask_for(self, cpus: int) -> None:
        if cpus != self._asked_cpus:
            from ray.autoscaler.sdk import request_resources

            with suppress(Exception):  # a cluster that takes no requests still does the work
                request_resources(num_cpus=cpus)
            self._asked_cpus, self._asked_at = cpus, time.monotonic()

    def share[T](self, value: T) -> T:
        return cast(T, ray.put(value))

    def submit(self, task: Task) -> None:
        self.in_flight += 1
        self._flights[task] = _Flight(time.monotonic())
        self._launch(task)

    def next_done(self) -> tuple[Task, Any]:
        while True:
            self._look_around()
            self._resume_paused()
            try:
                task, future = self._done.get(timeout=LOOK_EVERY)
            except queue.Empty:
                continue
            flight = self._flights.get(task)
            if flight is None or future not in flight.copies:
                continue  # another copy has already counted
            copy = flight.copies.pop(future)
            try:
                result, self._last_heard_from = future.result()
                # Not since the first launch, or each late task would make the next one wait longer.
                self._durations[task.function].append(time.monotonic() - copy.launched)
                self._most_in_flight += 1 / self._most_in_flight
            except RayError as error:
                if isinstance(error, OutOfMemoryError) and flight.launches < MOST_COPIES:
                    self._back_off(flight)
                    continue
                if isinstance(error, NodeDiedError | ObjectLostError) and flight.launches < MOST_LAUNCHES:
                    self._launch(task)  # not the task's fault
                    continue
                result = Lost(_reason(error))
            self._land(task)
            return task, result

    def abandon(self) -> None:
        for task in list(self._flights):
            self._land(task)
        self._ask_for(0)

    def _back_off(self, flight: _Flight) -> None:
        """Ray kills the newest task when memory runs short, whichever task took it."""
        self._most_in_flight = max(1, min(self._most_in_flight, self.in_flight, self.workers) / 2)
        flight.paused_until = time.monotonic() + FIRST_PAUSE * 2 ** (flight.launches - 1)

    def _resume_paused(self) -> None:
        running = sum(bool(flight.copies) for flight in self._flights.values())
        for task, flight in self._flights.items():
            if (
                not flight.copies
                and flight.paused_until < time.monotonic()
                and running < self._most_in_flight
            ):
                flight.started, running = time.monotonic(), running + 1
                self._launch(task)

    def _launch(self, task: Task, node: str | None = None) -> None:
        remote = _run.options(scheduling_strategy=_on(node)) if node else self._on_any_node
        reference = remote.remote(self._timeout, task.function, *task.arguments)
        future, flight = reference.future(), self._flights[task]
        flight.copies[future] = _Copy(reference, time.monotonic())
        flight.launches += 1
        flight.may_be_stranded = False
        future.add_done_callback(lambda finished: self._done.put((task, finished)))

    def _land(self, task: Task) -> None:
        self.in_flight -= 1
        for copy in self._flights.pop(task).copies.values():
            ray.cancel(copy.reference, force=True)

    def _count_workers(self) -> None:
        cpus = {n["NodeID"]: n["Resources"].get("CPU", 0) for n in ray.nodes() if n["Alive"]}
        self._nodes = [node for node, count in cpus.items() if count]
        self._workers = max(1, int(sum(cpus.values())))  # waiting tasks wake an autoscaler

    def _look_around(self) -> None:
        """Start late tasks again on a node that is known to answer. Ray would wait six minutes."""
        now = time.monotonic()
        if self._address is None or now - self._looked < LOOK_EVERY:
            return
        self._looked = now
        earlier_nodes = set(self._nodes)
        self._count_workers()
        if dead := earlier_nodes.difference(self._nodes):
            self._give_up_on(dead)
        for task, flight in self._flights.items():
            if flight.copies and self._nodes and self._is_late(task, flight):
                # The node that answered last comes first, but may be the one that has fallen silent.
                nodes = sorted(self._nodes, key=lambda node: node != self._last_heard_from)
                self._launch(task, nodes[(flight.launches - 1) % len(nodes)])

    def _give_up_on(self, nodes: set[str]) -> None:
        for flight in self._flights.values():  # Ray does not say which of them were there
            flight.may_be_stranded = True
        # Tasks with the same options share a queue, and that one still waits for these nodes' workers.
        self._on_any_node = _run.options(label_selector={"ray.io/node-id": f"!in({','.join(nodes)})"})

    def _is_late(self, task: Task, flight: _Flight) -> bool:
        waited = time.monotonic() - flight.started
        if flight.may_be_stranded and waited > SOONEST_LATE:
            return flight.launches < MOST_LAUNCHES
        if self._last_heard_from is None or flight.launches >= MOST_COPIES:
            return False
        durations = self._durations[task.function]
        usual = LATE_FACTOR * max(durations) if durations else LATE_IF_FIRST
        patience = max(usual, SOONEST_LATE, task.never_late_before)
        return waited > patience * (2.0**flight.launches - 1)


def _on(node: str) -> NodeAffinitySchedulingStrategy:
    return NodeAffinitySchedulingStrategy(node, soft=True)


def _reason(error: RayError) -> str:
    if isinstance(error, ray.exceptions.WorkerCrashedError):
        return "its worker died, or ran past --task-timeout"
    if isinstance(error, OutOfMemoryError):
        return "its worker ran out of memory"
    return f"{type(error).__name__}: {str(error).strip().splitlines()[-1]}"
