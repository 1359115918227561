"""Localization and damage masks from xBD label files."""

import re
from collections.abc import Sequence
from typing import ClassVar

from scorer.annotations.xbd import parse_name, read_buildings
from scorer.benchmarks.base import Sample
from scorer.prepare.base import Made, Preparer, Write
from scorer.prepare.tiles import POST, label_needs, target_png
from scorer.problems import Problem
from scorer.storage.files import Blob
from scorer.storage.tree import Tree


class XbdTargets(Preparer, frozen=True, kw_only=True):
    kind: ClassVar = "xbd-targets"
    unit: ClassVar = "label files"
    milliseconds: ClassVar = 5.0

    def find(self, trees: Sequence[Tree]) -> tuple[list[Sample], list[Problem]]:
        labels = [file for files in label_needs(trees[0], POST)[0].found.values() for file in files]
        # Each split gets its targets/ beside its labels/.
        paths = (
            re.sub(r"(?:(?<![^/])labels/)?([^/]*)\.\w+$", r"targets/\1_target.png", f.name, count=1)
            for f in labels
        )
        return [Sample(path, [file]) for path, file in zip(paths, labels, strict=True)], []

    def make(self, item: Sample, blobs: list[Blob], write: Write) -> Made:
        name = parse_name(item.files[0].base_name)
        write(
            item.name, target_png(read_buildings(blobs[0].read(), bool(name and name.is_post), self.limits))
        )
        return Made()
