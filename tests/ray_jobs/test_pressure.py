"""Too little memory, too few nodes, a silent dashboard, and no Ray at all."""

import socket
import sys
import time
from concurrent.futures import Future
from types import SimpleNamespace

import pytest

import scorer
from ray_jobs import engines, executor, jobs
from scorer.engine import Executor, Lost, Task
from tests.support.cluster import autoscaling_cluster


@pytest.mark.parametrize(("kills", "is_lost"), [(3, False), (99, True)])
def test_a_task_that_is_killed_for_memory_is_tried_again_later_and_with_fewer_others(
    monkeypatch, kills, is_lost
):
    launches = []

    def remote(*_):
        launches.append(time.monotonic())
        future = Future()
        if len(launches) <= kills:
            future.set_exception(executor.OutOfMemoryError("the node is low on memory"))
        else:
            future.set_result(("done", "node"))
        return SimpleNamespace(future=lambda: future)

    for name, value in ("_run", SimpleNamespace(remote=remote)), ("FIRST_PAUSE", 0.05), ("LOOK_EVERY", 0.01):
        monkeypatch.setattr(executor, name, value)
    ray = executor.RayExecutor(None, 60, {})
    ray.submit(Task(print, ()))
    result = ray.next_done()[1]
    assert result == (Lost("its worker ran out of memory") if is_lost else "done")
    assert len(launches) == 4 and launches[3] - launches[2] >= 0.2
    ray.in_flight = 2
    assert not ray.has_room


def test_a_dashboard_that_never_answers_is_given_up(cli, monkeypatch):
    monkeypatch.setattr(jobs, "ANSWER_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ran = cli("job", "list", f"--address=http://127.0.0.1:{silent.getsockname()[1]}")
    assert ran.status == 2 and "timed out" in ran.err


def test_without_ray_it_is_missed_only_when_asked_for(cli, monkeypatch, drawn):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delitem(sys.modules, "ray_jobs.jobs")
    monkeypatch.setattr(engines, "REPAYS_RAY", 0)
    home = drawn / "idd-semantic"
    run = "idd-semantic", f"--gt={home}/gt", f"--pred={home}/submissions/careful"
    ran = cli("run", *run)
    assert ran.status == 0 and "Ray" not in ran.said
    for arguments in ("run", *run, "--engine=ray"), ("submit", *run, "--out=out"), ("job", "list"):
        ran = cli(*arguments)
        assert ran.status == 2 and "needs Ray, which is not installed" in ran.err


@pytest.mark.slow
def test_the_autoscaler_is_asked_for_what_the_work_needs_and_gets_it_back():
    import ray

    def comes_to(cpus):
        deadline = time.monotonic() + 300
        while ray.cluster_resources().get("CPU", 0) != cpus and time.monotonic() < deadline:
            time.sleep(0.5)
        return ray.cluster_resources().get("CPU", 0) == cpus

    with autoscaling_cluster() as address, ray.init(address):
        with engines.ray_executor(address) as running:
            running.expect(3.5 * executor.SECONDS_PER_CPU)
            assert comes_to(3)
        assert comes_to(0)

        # A task that avoids dead nodes must still wake the autoscaler.
        with engines.ray_executor(address) as running:
            running._give_up_on({ray.NodeID.from_random().hex()})
            running.submit(task := Task(abs, (-1,)))
            [future] = running._flights[task].copies
            assert future.result(timeout=300)[0] == 1


def test_a_run_says_how_much_work_is_left_and_a_finished_one_asks_for_nothing(streets):
    heard = []

    class Listening(Executor):
        expect = heard.append

    places = {"submissions": streets / "submissions", "out": streets / "out", "shard_size": 2}
    scorer.score("idd-semantic", streets / "gt", engine=lambda _: Listening(), **places)
    assert len(heard) > 10 and heard[0] > 5 * heard[-1]
    heard.clear()
    scorer.score("idd-semantic", streets / "gt", engine=lambda _: Listening(), **places)
    assert heard == []
