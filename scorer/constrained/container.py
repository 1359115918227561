"""Run one untrusted image through docker or podman, and say how it ended."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections import deque
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from scorer.constrained.cgroup import MemoryWatch
from scorer.constrained.outputs import excess, unlock
from scorer.problems import Problem, ScorerError

NOBODY = 65534
KILLED = 137
POLL_SECONDS = 0.05
START_SECONDS = 120  # the engine's own, before the entrant's time begins
MOST_PROCESSES, MOST_OPEN_FILES = 512, 1024
MOST_USER_THREADS = 16384  # counts those outside the container too
CHUNK = 4096


class EngineError(Exception):
    """Docker or podman failed. Never the entrant's fault."""


@dataclass(frozen=True)
class Budget:
    cpus: float = 4
    memory: str = "512m"
    memory_swap: str | None = None  # memory plus swap; by default there is no swap
    seconds: float = 600
    output_bytes: int = 1 << 30


class Ending(NamedTuple):
    fault: Problem | None
    seconds: float | None = None
    peak_bytes: int | None = None


class Containers:
    def __init__(self, program: str | None) -> None:
        complaints = []
        for name in [program] if program else ["docker", "podman"]:
            self._program = os.path.abspath(found) if (found := shutil.which(name)) else ""
            answer = self._call("info") if self._program else None
            if answer and not answer.returncode:
                self._is_podman = "podman" in self._call("--version").stdout.lower()
                return
            complaints.append(
                f"{name} {f'says: {_last_line(answer.stderr)}' if answer else 'is not installed'}"
            )
        raise ScorerError(f"no container engine works ({'; '.join(complaints)})")

    def run(self, image: str, inputs: Path, outputs: Path, budget: Budget) -> Ending:
        """Raises EngineError if the engine fails this image, and ScorerError if it would fail them all."""
        if self._call("image", "inspect", "--", image).returncode:
            pulled = self._call("pull", "--", image)
            if pulled.returncode:
                return Ending(Problem("no-image", f"the image cannot be found: {_last_line(pulled.stderr)}"))
        confined = [*self._confinement(image, inputs, outputs), "--", image]
        created = self._call("create", *_limits(budget), *confined)
        if created.returncode or "discarded" in created.stderr.lower():  # a limit that would not hold
            self._remove(created.stdout.strip())
            unlimited = self._call("create", *confined)
            self._remove(unlimited.stdout.strip())
            if not unlimited.returncode:
                raise ScorerError(f"the container engine refuses the limits: {_last_line(created.stderr)}")
            if "command" in unlimited.stderr.lower():
                return Ending(Problem("crashed", f"cannot be started: {_last_line(unlimited.stderr)}"))
            raise EngineError(_last_line(unlimited.stderr))
        container = created.stdout.strip()
        # Podman's monitor leaves a file named oom in the folder that it was started from.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            try:
                return self._watch(container, outputs, budget, Path(scratch))
            finally:
                self._remove(container)

    def _confinement(self, image: str, inputs: Path, outputs: Path) -> list[str]:
        # Declared volumes would be unbounded disk. In memory, they count against the limit.
        volumes = self._inspect("image", image)["Config"].get("Volumes") or {}
        scratch = {"/tmp", *map(os.path.normpath, volumes)} - {"/input", "/output"}
        user = f"{os.getuid() or NOBODY}:{os.getgid() or NOBODY}"
        return [
            f"--user={user}",
            "--network=none",
            "--cap-drop=ALL",
            "--security-opt=no-new-privileges",
            "--read-only",
            "--log-driver=none",
            "--no-healthcheck",
            f"--volume={inputs}:/input:ro,z",
            f"--volume={outputs}:/output:rw,z",
            *(f"--tmpfs={path.partition(':')[0]}:rw,exec,mode=1777" for path in sorted(scratch)),
            *(["--http-proxy=false"] if self._is_podman else []),
            *(["--userns=keep-id"] if self._is_podman and os.getuid() else []),
        ]

    def _watch(self, container: str, outputs: Path, budget: Budget, scratch: Path) -> Ending:
        memory, tail, overrun = MemoryWatch(), deque[bytes](maxlen=2), None
        command = [self._program, "start", "--attach", container]
        pipes: Any = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, cwd=scratch, **pipes) as attached:
            assert attached.stdout
            reader = threading.Thread(
                target=tail.extend, args=[iter(partial(attached.stdout.read, CHUNK), b"")]
            )
            reader.start()
            started, pid = time.monotonic() + START_SECONDS, 0
            try:
                while attached.poll() is None and not overrun:
                    if not pid and (pid := self._pid(container)):
                        memory.attach(pid, container)
                        started = time.monotonic()
                    memory.look()
                    time.sleep(POLL_SECONDS)
                    overrun = _overrun(time.monotonic() - started, outputs, budget)
            finally:
                while reader.is_alive():  # a container that is still starting cannot be killed
                    self._call("kill", container)
                    reader.join(timeout=1)
        state = self._inspect("container", container)["State"]
        began, ended = (datetime.fromisoformat(state[moment]) for moment in ("StartedAt", "FinishedAt"))
        said = b"".join(tail).decode(errors="replace").strip()[-400:] or "nothing"
        if began.year == 1:
            if "exec" in said:  # a command that cannot be executed is the entrant's fault
                return Ending(Problem("crashed", f"cannot be started: {_last_line(said)}"))
            raise EngineError(_last_line(said))
        if ended.year == 1:
            raise EngineError(f"it let go of the running container, and said: {_last_line(said)}")
        unlock(outputs)
        seconds, status = max(0, (ended - began).total_seconds()), state["ExitCode"]
        # Podman may deny an OOM kill, and a container whose child was killed may exit 0.
        was_killed = memory.kills or state["OOMKilled"] or (scratch / "oom").exists()
        fault = overrun or _overrun(seconds, outputs, budget)
        if was_killed or (status == KILLED and not fault):
            fault = Problem("out-of-memory", f"was killed for using more than {budget.memory} of memory")
        elif status and not fault:
            fault = Problem("crashed", f"exited with status {status}. It said: {said}")
        return Ending(fault, seconds, memory.peak)

    def _pid(self, container: str) -> int:
        """0 unless it is running. Podman 4.3 fails to inspect a container that ends at that moment."""
        try:
            return int(self._inspect("container", container)["State"]["Pid"])
        except EngineError:
            return 0

    def _remove(self, container: str) -> None:
        if container:
            self._call("kill", container)
            self._call("rm", "--force", "--volumes", container)

    def _inspect(self, kind: str, name: str) -> Any:
        answer = self._call(kind, "inspect", "--", name)
        if answer.returncode:
            raise EngineError(_last_line(answer.stderr))
        return json.loads(answer.stdout)[0]

    def _call(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [self._program, *arguments]
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def _limits(budget: Budget) -> list[str]:
    return [
        f"--cpus={budget.cpus}",
        f"--memory={budget.memory}",
        f"--memory-swap={budget.memory_swap or budget.memory}",
        f"--pids-limit={MOST_PROCESSES}",
        f"--ulimit=fsize={budget.output_bytes}",
        # Podman would otherwise ask for more of these two than a confined host can give.
        f"--ulimit=nofile={MOST_OPEN_FILES}",
        f"--ulimit=nproc={MOST_USER_THREADS}",
    ]


def _overrun(seconds: float, outputs: Path, budget: Budget) -> Problem | None:
    if seconds > budget.seconds:
        return Problem("out-of-time", f"did not finish within {budget.seconds:g} s")
    return excess(outputs, budget.output_bytes)
