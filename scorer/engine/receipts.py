"""What `scorer prepare` has made in a folder, and what was there before it."""

import uuid
from collections.abc import Collection, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from scorer.problems import Problem, refusal
from scorer.results.folder import Folder

HOME = ".scorer-prepare"


class Receipt(Struct):
    item: str
    fingerprint: int
    outputs: list[str]
    record: Any
    warnings: list[Problem]


class Receipts:
    """Those of one kind of preparer. Files that it did not make are never written over."""

    def __init__(self, out: Folder, kind: str) -> None:
        self.out, self._home = out, f"{HOME}/{kind}"

    def open(self) -> tuple[list[Receipt], set[str]]:
        """The stored receipts, and the files that are there now."""
        present = {path for path in self.out.files() if not path.startswith(f"{HOME}/")}
        stored = self.out.read(f"{self._home}/foreign.json")
        if stored is None:
            self.out.write(f"{self._home}/foreign.json", stored := msgspec.json.encode(sorted(present)))
        self.foreign: frozenset[str] = frozenset(msgspec.json.decode(stored)) & present
        self.out.write(f"{self._home}/foreign.json", msgspec.json.encode(sorted(self.foreign)))
        contents = filter(None, map(self.out.read, self.out.files(f"{self._home}/receipts")))
        return [r for data in contents for r in msgspec.json.decode(data, type=list[Receipt])], present

    def write_output(self, path: str, data: bytes) -> None:
        if path in self.foreign:
            message = (
                f"would make {path}, which is already there and is not ours. Remove it, or give another --out"
            )
            raise refusal("output-exists", message)
        self.out.write(path, data)

    def add(self, receipts: Sequence[Receipt]) -> None:
        self.out.write(f"{self._home}/receipts/{uuid.uuid4().hex}.json", msgspec.json.encode(receipts))

    def keep_only(self, receipts: Collection[Receipt]) -> None:
        old = self.out.files(f"{self._home}/receipts")
        self.add(list(receipts))
        self.out.remove(old)
