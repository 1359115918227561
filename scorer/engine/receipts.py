"""What `scorer prepare` has made in a folder, and what was there before it."""

import uuid
from collections.abc import Collection, Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from scorer.arrays import Array
from scorer.limits import Limits
from scorer.masks.png import decode
from scorer.problems import Problem, Refusal, refusal
from scorer.results.folder import Folder
from scorer.storage.store import store_for

HOME = ".scorer-prepare"


class Receipt(Struct):
    item: str
    fingerprint: int
    outputs: dict[str, int]  # sizes
    record: Any
    warnings: list[Problem]


class Receipts:
    """Those of one kind of preparer. Files that it did not make are never written over."""

    def __init__(self, out: Folder, kind: str) -> None:
        self.out, self._home = out, f"{HOME}/{kind}"

    def open(self) -> tuple[list[Receipt], set[str]]:
        """The stored receipts, and the files of ours that are there now."""
        entries = store_for(self.out.uri).walk(self.out.uri)
        sizes = {entry.name: entry.size for entry in entries if not entry.name.startswith(f"{HOME}/")}
        contents = filter(None, map(self.out.read, self.out.files(f"{self._home}/receipts")))
        receipts = [r for data in contents for r in msgspec.json.decode(data, type=list[Receipt])]
        edited = {path for r in receipts for path, size in r.outputs.items() if sizes.get(path, size) != size}
        known = self.out.read(f"{self._home}/foreign.json")
        self.foreign = sizes.keys() & {*(sizes if known is None else msgspec.json.decode(known)), *edited}
        self.out.write(f"{self._home}/foreign.json", msgspec.json.encode(sorted(self.foreign)))
        return receipts, sizes.keys() - self.foreign

    def write_output(self, path: str, data: bytes) -> bool:
        """False if someone else's file is there, which must then have the same content."""
        if path not in self.foreign:
            self.out.write(path, data)
            return True
        if not _same_content(self.out.read(path) or b"", data):
            message = "is already there, differs, and is not ours. Remove it, or give another --out"
            raise refusal("output-exists", message, path)
        return False

    def add(self, receipts: Sequence[Receipt]) -> None:
        self.out.write(f"{self._home}/receipts/{uuid.uuid4().hex}.json", msgspec.json.encode(receipts))

    def keep_only(self, receipts: Collection[Receipt]) -> None:
        old = self.out.files(f"{self._home}/receipts")
        self.add(list(receipts))
        self.out.remove(old)


def _same_content(theirs: bytes, ours: bytes) -> bool:
    try:
        return theirs == ours or np.array_equal(_pixels(theirs), _pixels(ours))
    except Refusal:
        return False


def _pixels(png: bytes) -> Array:
    return decode(png, Limits()).runs.to_array()
