"""Tasks that a silent node holds up. Most tests use a simulated cluster, whose clock they turn."""

import math
import queue
import signal
import time
from concurrent.futures import Future
from functools import partial
from types import SimpleNamespace

import pytest

from ray_jobs import engines, executor
from scorer.engine import Task
from tests.support.cluster import cluster as real_cluster
from tests.support.cluster import send

MARKED_DEAD_AFTER = 65  # seconds of silence
GIVE_UP_AT = 3600


class SimulatedCluster:
    """Tasks take a second, or as long as their argument says. The node `far` gets those that name no node."""

    def __init__(self):
        self.now, self.silent_from, self.dead_from = 0.0, math.inf, math.inf
        self.running, self.finished, self.launches = [], queue.SimpleQueue(), 0

    def nodes(self):
        alive = {"near": True, "far": self.now < self.dead_from}
        return [{"NodeID": name, "Alive": alive[name], "Resources": {"CPU": 1}} for name in alive]

    def options(self, scheduling_strategy=None, label_selector=None):
        node = "near" if label_selector == {"ray.io/node-id": "!in(far)"} else scheduling_strategy
        return SimpleNamespace(remote=partial(self.remote, node=node))

    def remote(self, timeout, function, seconds, node="far"):
        future = Future()
        self.running.append((self.now + seconds, node, future))
        self.launches += 1
        return SimpleNamespace(future=lambda: future)

    def put(self, item):
        self.finished.put(item)

    def get(self, timeout):
        if self.finished.empty():
            self.now += timeout
            assert self.now < GIVE_UP_AT
        for end, node, future in self.running:
            is_heard = node == "near" or end <= self.silent_from
            if end <= self.now and is_heard and not future.done():
                future.set_result((None, node))
        return self.finished.get_nowait()

    def seconds_for(self, seconds, **options):
        start = self.now
        self.engine.submit(Task(print, (seconds,), **options))
        self.engine.next_done()
        return self.now - start


@pytest.fixture
def cluster(monkeypatch):
    cluster = SimulatedCluster()
    monkeypatch.setattr(executor, "_run", cluster)
    monkeypatch.setattr(executor, "_on", lambda node: node)
    monkeypatch.setattr(executor, "ray", SimpleNamespace(nodes=cluster.nodes, cancel=lambda *_, force: None))
    monkeypatch.setattr(executor, "time", SimpleNamespace(monotonic=lambda: cluster.now))
    cluster.engine = executor.RayExecutor("head:6379", 600, {})
    cluster.engine._done = cluster
    return cluster


def test_late_tasks_do_not_make_later_ones_wait_longer(cluster):
    cluster.seconds_for(1)
    cluster.silent_from = cluster.now
    waits = [cluster.seconds_for(1) for _ in range(6)]
    assert max(waits[1:]) <= executor.SOONEST_LATE + 2


@pytest.mark.parametrize(("first_task", "never_late_before"), [(40, 0), (1, 500), (None, 0)])
def test_no_task_waits_for_a_node_that_is_marked_dead(cluster, first_task, never_late_before):
    if first_task:
        cluster.seconds_for(first_task)
    cluster.silent_from, cluster.dead_from = cluster.now, cluster.now + MARKED_DEAD_AFTER
    assert cluster.seconds_for(1, never_late_before=never_late_before) <= MARKED_DEAD_AFTER + 2


@pytest.mark.parametrize(("seconds", "launches"), [(5, 1), (100, 2)])
def test_a_death_elsewhere_costs_a_long_task_one_copy_and_a_short_one_none(cluster, seconds, launches):
    cluster.dead_from = 3
    cluster.seconds_for(seconds)
    assert cluster.launches == launches


@pytest.mark.slow
def test_new_tasks_do_not_queue_behind_those_that_a_dead_node_never_answered(monkeypatch):
    # With ordinary lateness put off, a task that needs a copy shows that it was stuck.
    for name in "LATE_FACTOR", "LATE_IF_FIRST":
        monkeypatch.setattr(executor, name, 30)
    quick_death = {"RAY_health_check_period_ms": "1000", "RAY_health_check_timeout_ms": "6000"}
    with real_cluster(**quick_death) as running, engines.ray_executor(running.address) as engine:
        list(engine.outcomes(Task(time.sleep, (1,)) for _ in range(8)))
        time.sleep(3)  # so that the node is last seen idle, and is offered more
        silent = running.processes(running.nodes[0])
        send(silent, signal.SIGSTOP)
        try:
            while engine.workers == 2:
                list(engine.outcomes(Task(time.sleep, (1,)) for _ in range(4)))
            time.sleep(2)  # for Ray to take back the idle worker
            engine.submit(task := Task(time.sleep, (0,)))
            flight = engine._flights[task]
            assert engine.next_done() == (task, None)
            assert flight.launches == 1
        finally:
            send(silent)
