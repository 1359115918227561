"""What a container wrote: how much of it, and whether it is safe to read."""

import os
import stat
import subprocess
from pathlib import Path

from scorer.problems import Problem
from scorer.storage.tree import printable

BLOCK = 4096  # what even an empty file costs
MOST_LEVELS = 8  # so that every path is short enough to open


def excess(outputs: Path, most_bytes: int) -> Problem | None:
    used, deepest = 0, str(outputs).count("/") + MOST_LEVELS
    for folder, folders, files in os.walk(outputs):
        if folder.count("/") > deepest:
            return Problem("too-much-output", f"nested folders more than {MOST_LEVELS} deep")
        for name in *folders, *files:
            try:
                used += max(BLOCK, os.lstat(f"{folder}/{name}").st_size)
            except OSError:  # it is being changed as we look
                used += BLOCK
            if used >= most_bytes:
                return Problem("too-much-output", f"wrote more than {most_bytes / 2**20:g} MB")
    return None


def irregular_files(outputs: Path) -> list[Problem]:
    """A link could point at the truth, which the scorer can read although the container could not."""
    problems = []
    for folder, folders, files in os.walk(outputs):
        for name in *folders, *files:
            path = Path(folder, name)
            mode = path.lstat().st_mode
            if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
                message = "is a link or other special file. Write plain files only"
                problems.append(Problem("link-in-output", message, printable(str(path.relative_to(outputs)))))
    return problems


# These two call programs because Python's own walks fail on a very deep tree.
def unlock(outputs: Path) -> None:
    """So that nothing hides in a folder that cannot be listed. Links are not followed."""
    subprocess.run(["chmod", "-R", "u+rwX", outputs], capture_output=True)


def discard(outputs: Path) -> None:
    """Leaves the disk to the next entry."""
    subprocess.run(["rm", "-rf", "--", outputs], capture_output=True)
