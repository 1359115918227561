"""What the kernel says of a running container's memory, where the host shows it."""

from contextlib import suppress
from pathlib import Path

ROOT = Path("/sys/fs/cgroup")


class MemoryWatch:
    """A cgroup goes when its container ends, so this keeps the last that it saw."""

    def __init__(self) -> None:
        self.peak: int | None = None
        self.kills = 0
        self.folder: Path | None = None

    def attach(self, pid: int, container_id: str) -> None:
        with suppress(OSError):
            for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines():
                _, controllers, path = line.split(":", 2)
                # Where the engine runs in a virtual machine, the pid here is some other process.
                if container_id in path and (
                    "memory" in controllers.split(",") or not (controllers or self.folder)
                ):
                    self.folder = ROOT / controllers / path.lstrip("/")

    def look(self) -> None:
        if self.folder is None:
            return
        for peak, events in (
            ("memory.peak", "memory.events"),
            ("memory.max_usage_in_bytes", "memory.oom_control"),
        ):
            with suppress(OSError, KeyError):
                self.kills = int(
                    dict(map(str.split, (self.folder / events).read_text().splitlines()))["oom_kill"]
                )
                self.peak = int((self.folder / peak).read_text())
