"""What Cityscapes adds to semantic scoring: iIoU, in which every instance weighs the same."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from scorer.arrays import Array, Floats, Size, defined_mean
from scorer.benchmarks.base import Sample, read_each
from scorer.benchmarks.semantic import Semantic, Truth, View
from scorer.masks.labels import read_labels
from scorer.masks.overlap import overlap
from scorer.masks.png import Bytes
from scorer.masks.runs import RunMap, uniform
from scorer.metrics import confusion
from scorer.metrics.figures import Figure, Tallies, Tally, nonzero_tally
from scorer.problems import Problem, some
from scorer.storage.files import Blob
from scorer.storage.tree import Tree

# The average instance in pixels, as fixed by the benchmark.
AVERAGE_SIZE = {
    "person": 3462.4756337644,
    "rider": 3930.4788056518,
    "car": 12794.0202738185,
    "truck": 27855.1264367816,
    "bus": 35732.1511111111,
    "train": 67583.7075812274,
    "motorcycle": 6298.7200839748,
    "bicycle": 4672.3249222261,
}
INSTANCE_CATEGORIES = ("human", "vehicle")
TOWED = "(caravan or trailer)"  # not evaluated, yet vehicles when iIoU scores that category


class Instances(NamedTuple):
    runs: RunMap  # numbered from 0
    rows: Array  # of each instance
    weights: Floats  # of each of its pixels; 0 for what is not an instance


class InstanceTruth(NamedTuple):
    grids: list[RunMap]
    size: Size | None
    instances: Instances


class Cityscapes(Semantic, frozen=True, kw_only=True, dict=True):
    has_instances: bool = False

    headline: ClassVar = ("miou", "miou_category", "iiou", "iiou_category", "pixel_accuracy")
    definitions: ClassVar = Semantic.definitions | {
        "miou_category": "mIoU of the 7 categories.",
        "iiou": "mIoU of the 8 instance classes, with TP and FN weighted so that small and large "
        "instances count alike.",
        "iiou_category": "iIoU of the categories human and vehicle.",
    }

    def set_apart(self) -> tuple[str, Sequence[int]]:
        return TOWED, (29, 30)

    def survey(self, tree: Tree) -> tuple[Self, list[Sample], list[Problem]]:
        _, samples, warnings = super().survey(tree)
        files = {file.name.lower(): file for file in tree.files}
        names = [s.files[0].name.lower().removesuffix("labelids.png") + "instanceids.png" for s in samples]
        lacking = [sample.name for sample, name in zip(samples, names, strict=True) if name not in files]
        if not lacking:
            for sample, name in zip(samples, names, strict=True):
                sample.files.append(files[name])
        elif len(lacking) < len(samples):
            message = f"iIoU is left out, as there is no instanceIds map for {some(lacking, 3)}"
            warnings.append(Problem("missing-instances", message, severity="warning"))
        return replace(self, has_instances=not lacking), samples, warnings

    def load_truth(self, sample: Sample, blobs: list[Blob]) -> Any:
        truth: Truth = super().load_truth(sample, blobs)
        if not self.has_instances:
            return truth

        def read(data: Bytes) -> Instances:
            return self._instances(read_labels(data, self.limits, truth.size))

        return InstanceTruth(*truth, *read_each(blobs[1:], read))

    def _instances(self, runs: RunMap) -> Instances:
        ids, numbers = np.unique(runs.values, return_inverse=True)
        ignored = len(self.rows) - 1
        rows = np.array([self.truth_codes.ids.get(i // 1000, ignored) for i in ids.tolist()])
        sizes = np.array([AVERAGE_SIZE.get(self.rows[row], 0) for row in rows])
        weights = sizes / np.bincount(numbers, runs.lengths)
        return Instances(runs.with_values(numbers.astype(np.int32)), rows, weights)

    def blank_truth(self, outline: Any) -> Any:
        truth: Truth = super().blank_truth(outline)
        return InstanceTruth(*truth, self._instances(uniform(truth.grids[0].size, 0)))

    def count(self, truth: Any, columns: RunMap) -> Tally:
        cells, pixels = plain = super().count(truth, columns)
        if not self.has_instances:
            return plain
        runs, rows, weights = truth.instances
        instance, column, shared = overlap(runs, columns).T
        values = np.zeros((self.cell_count, 2))
        values[cells, 0] = pixels[:, 0]
        cell = rows[instance] * len(self.columns) + column
        values[:, 1] = np.bincount(cell, shared * weights[instance], self.cell_count)
        return nonzero_tally(values)

    def fields(self) -> dict[str, type]:
        return {"pixels": int, "instance_weight": float} if self.has_instances else {"pixels": int}

    @cached_property
    def _instance_views(self) -> dict[str, tuple[View, list[int]]]:
        """Each view, and the positions in it of the classes that have instances."""
        groups = self.dataset.levels[0].groups
        categories = self.view(groups | {"vehicle": [*groups["vehicle"], TOWED]}, None)
        chosen = {"": (self.views[""], AVERAGE_SIZE), "_category": (categories, INSTANCE_CATEGORIES)}
        return {end: (view, [view.classes.index(n) for n in names]) for end, (view, names) in chosen.items()}

    def counters(self, tallies: Tallies) -> Floats:
        blocks = [super().counters(tallies)]
        for view, positions in self._instance_views.values() if self.has_instances else ():
            counts = self.view_counts(view, tallies, field=1)
            counts[:, 1::3] = self.view_counts(view, tallies)[:, 1::3]  # FP is not weighted
            blocks.append(counts.reshape(len(counts), -1, 3)[:, positions].reshape(len(counts), -1))
        return np.column_stack(blocks)

    def summarise(self, totals: Floats) -> list[Figure]:
        figures, start = super().summarise(totals), self.counter_count
        for ending, (view, positions) in self._instance_views.items() if self.has_instances else ():
            ious = confusion.iou(totals[..., start : start + 3 * len(positions)])
            names = [view.classes[position] for position in positions]
            figures += [Figure(f"iiou{ending}", defined_mean(ious)), Figure(f"iiou{ending}", ious, names)]
            start += 3 * len(positions)
        return figures
