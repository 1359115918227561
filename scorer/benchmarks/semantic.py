"""Semantic segmentation of any dataset: confusion matrices, and the mIoU of each level."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from scorer.arrays import Array, Floats, Size, defined_mean, ratio
from scorer.benchmarks import drawing, frames
from scorer.benchmarks.base import Benchmark, Confusion, Matched, Sample, one_file_each, read_each
from scorer.benchmarks.codebook import Codebook
from scorer.benchmarks.dataset import Coding, Dataset
from scorer.benchmarks.pairing import choose
from scorer.masks.labels import read_labels
from scorer.masks.png import Bytes
from scorer.masks.resize import resize
from scorer.masks.runs import RunMap, uniform
from scorer.metrics import confusion
from scorer.metrics.confusion import NO_CLASS
from scorer.metrics.figures import Figure, Tallies, Tally
from scorer.pictures import Picture
from scorer.problems import Problem
from scorer.storage.files import Blob
from scorer.storage.tree import Tree

IGNORED = "(ignored)"
MOST_UNEVALUATED = 0.5  # of the pixels; past this, ids that could be trainIds are refused


class Truth(NamedTuple):
    grids: list[RunMap]  # matrix rows, at each size that is scored
    size: Size | None  # which a prediction must have


class View(NamedTuple):
    """One way to read the cells as classes."""

    classes: Sequence[str]
    truth_of: Array
    predicted_of: Array


class Semantic(Benchmark, frozen=True, kw_only=True, dict=True):
    dataset: Dataset
    pred_ids: Literal["train", "label"] | None = None

    headline: ClassVar[tuple[str, ...]] = ("miou", "pixel_accuracy", "mean_accuracy", "fw_iou")
    class_headline: ClassVar = ("iou", "accuracy", "tp", "fp", "fn")
    milliseconds: ClassVar = 0.6
    definitions: ClassVar = {
        "miou": "Mean over the classes that occur of TP / (TP + FP + FN), with pixels pooled over "
        "all samples. Ignored truth costs nothing; predicting an ignored value is a miss.",
        "miou_per_image": "Each sample's own mIoU, averaged. Not the benchmark's figure.",
        "pixel_accuracy": "The share of labelled pixels that are right.",
        "mean_accuracy": "Mean over the classes of TP / (TP + FN).",
        "fw_iou": "Class IoUs weighted by each class's share of the labelled pixels.",
    }

    def layout(self) -> tuple[str, str]:
        names = dict.fromkeys(p.rpartition("/")[2] for p in self.dataset.prediction_patterns())
        return self.dataset.truth.pattern, " or ".join(names)

    def set_apart(self) -> tuple[str, Sequence[int]] | None:
        """Predicted values that miss like any ignored one, but get a column of their own."""
        return None

    @cached_property
    def rows(self) -> list[str]:
        return [*self.dataset.classes, IGNORED]

    @cached_property
    def columns(self) -> list[str]:
        return self.rows + ([apart[0]] if (apart := self.set_apart()) else [])

    @cached_property
    def grids(self) -> list[Size | None]:
        sizes = [level.size or self.dataset.size for level in self.dataset.levels]
        return list(dict.fromkeys([self.dataset.size, *sizes]))

    @cached_property
    def truth_codes(self) -> Codebook:
        return Codebook(self.dataset.truth, self.dataset.classes)

    @cached_property
    def prediction_codes(self) -> Codebook:
        if self.pred_ids == "train":
            return Codebook(Coding(), self.dataset.classes)
        _, set_apart = self.set_apart() or ("", ())
        return Codebook(self.dataset.prediction_coding(), self.dataset.classes, set_apart)

    def survey(self, tree: Tree) -> tuple[Self, list[Sample], list[Problem]]:
        return self, *frames.find_truth(tree, self.dataset.truth.pattern, self.dataset.truth.exclude)

    def match(self, samples: Sequence[Sample], tree: Tree) -> Matched:
        names, patterns = [sample.name for sample in samples], self.dataset.prediction_patterns()
        wanted = frames.find_predictions(names, tree, patterns, self.dataset.prediction.unique_frames)
        files, problems = choose(wanted, tree)
        return Matched(one_file_each(names, files), problems)

    def load_truth(self, sample: Sample, blobs: list[Blob]) -> Any:
        return self.truth_from(read_each(blobs[:1], self._read_truth)[0])

    def _read_truth(self, data: Bytes) -> RunMap:
        codes = self.truth_codes
        return codes.translate(read_labels(data, self.limits, None, codes.plausible))

    def truth_from(self, rows: RunMap) -> Truth:
        return Truth([resize(rows, size) for size in self.grids], None if self.dataset.size else rows.size)

    def read_prediction(self, truth: Truth, blobs: list[Blob]) -> RunMap:
        def read(data: Bytes) -> RunMap:
            codes = self.prediction_codes
            labels = read_labels(data, self.limits, truth.size, codes.plausible)
            return codes.translate(labels, self._train_ids_advice)

        columns: RunMap = read_each(blobs, read)[0]
        return columns

    @cached_property
    def _train_ids_advice(self) -> str:
        if self.pred_ids or self.prediction_codes.are_train_ids:
            return ""
        return f"If they are trainIds (0 to {len(self.rows) - 2}), convert them or pass --pred-ids train"

    def tally(self, truth: Any, prediction: Sample, blobs: list[Blob]) -> Tally:
        return self.count(truth, self.read_prediction(truth, blobs))

    def count(self, truth: Truth, columns: RunMap) -> Tally:
        width = len(self.columns)
        tallies = [confusion.confuse(rows, resize(columns, rows.size), width) for rows in truth.grids]
        if len(tallies) == 1:
            return tallies[0]
        cells = [tally.cells + grid * len(self.rows) * width for grid, tally in enumerate(tallies)]
        return Tally(np.concatenate(cells), np.concatenate([tally.values for tally in tallies]))

    def draw(self, truth: Any, prediction: Sample, blobs: list[Blob]) -> Picture:
        grid = truth.grids[0]
        predicted = resize(self.read_prediction(truth, blobs), grid.size)
        return drawing.label_maps(grid, predicted, self.dataset.classes, self.dataset.colours)

    def outline(self, truth: Any) -> Any:
        return truth.size

    def blank_truth(self, outline: Any) -> Any:
        return self.truth_from(uniform(tuple(outline) if outline else (1, 1), len(self.rows) - 1))

    @property
    def cell_count(self) -> int:
        return len(self.grids) * len(self.rows) * len(self.columns)

    def cell_labels(self) -> dict[str, Sequence[str | None]]:
        grids = [f"{size[0]}x{size[1]}" if size else "native" for size in self.grids]
        cells = [(g, row, column) for g in grids for row in self.rows for column in self.columns]
        return dict(zip(("grid", "class", "predicted"), zip(*cells, strict=True), strict=True))

    def fields(self) -> dict[str, type]:
        return {"pixels": int}

    def view(self, groups: dict[str, list[str]], size: Size | None, drop_misses: bool = False) -> View:
        """With `drop_misses`, a pixel predicted as no group is not counted at all."""
        group_of = {name: index for index, members in enumerate(groups.values()) for name in members}
        codes = np.array([group_of.get(name, NO_CLASS) for name in self.columns], np.int32)
        grid, row, column = np.indices((len(self.grids), len(self.rows), len(self.columns))).reshape(3, -1)
        counted = (grid == self.grids.index(size or self.dataset.size)) & (row < len(self.rows) - 1)
        if drop_misses:
            counted &= codes[column] != NO_CLASS
        return View(list(groups), np.where(counted, codes[row], NO_CLASS).astype(np.int32), codes[column])

    @cached_property
    def views(self) -> dict[str, View]:
        """By the ending that they give to `miou`."""
        own = self.view({name: [name] for name in self.dataset.classes}, None)
        levels = {f"_{level.name}": self.view(level.groups, level.size) for level in self.dataset.levels}
        return {"": own} | levels

    def view_counts(self, view: View, tallies: Tallies, field: int = 0) -> Floats:
        pixels = np.ascontiguousarray(tallies.values[:, field])
        lookup = view.truth_of, view.predicted_of, len(view.classes)
        counts = confusion.class_counts(tallies.lengths, tallies.cells, pixels, *lookup)
        return counts.reshape(len(counts), -1)

    def counters(self, tallies: Tallies) -> Floats:
        counts = [self.view_counts(view, tallies) for view in self.views.values()]
        own_miou = defined_mean(confusion.iou(counts[0]))
        return np.column_stack([*counts, np.nan_to_num(own_miou), ~np.isnan(own_miou)])

    @property
    def counter_count(self) -> int:
        """How many of the counters are this class's. A subclass puts its own after them."""
        return sum(3 * len(view.classes) for view in self.views.values()) + 2

    def summarise(self, totals: Floats) -> list[Figure]:
        cuts = np.cumsum([3 * len(view.classes) for view in self.views.values()])
        own, *levels, per_image = np.split(totals, cuts, axis=-1)
        figures = confusion.summarise(own, self.dataset.classes)
        for (ending, view), counts in zip(list(self.views.items())[1:], levels, strict=True):
            ious = confusion.iou(counts)
            figures += [
                Figure(f"miou{ending}", defined_mean(ious)),
                Figure(f"iou{ending}", ious, view.classes),
            ]
        return [*figures, Figure("miou_per_image", ratio(per_image[..., 0], per_image[..., 1]))]

    def matrices(self, tallies: Tallies) -> Floats:
        return tallies.total(self.cell_count).reshape(len(self.grids), len(self.rows), -1)

    def confusion(self, tallies: Tallies) -> Confusion:
        matrix = self.matrices(tallies)[0].astype(np.int64)
        rows, columns = np.nonzero(matrix)
        return Confusion(self.rows, self.columns, rows, columns, matrix[rows, columns])

    def predicted_shares(self, tallies: Tallies) -> Floats:
        """The share of all pixels in each column."""
        pixels = self.matrices(tallies)[0].sum(axis=0)
        return ratio(pixels, pixels.sum())

    def review(self, tallies: Tallies) -> list[Problem]:
        codes, count = self.prediction_codes, len(self.dataset.classes)
        if not (codes.scaled_class or self._train_ids_advice):
            return []
        shares = self.predicted_shares(tallies)
        if codes.scaled_class and shares[count] and not shares[codes.ids[1]]:
            message = f"holds an ignored value, but no 1. If 255 means {codes.scaled_class}, save it as 1"
            return [Problem("scaled-labels", message)]
        if not self._train_ids_advice or not (share := codes.unevaluated_if_train_ids(shares)):
            return []
        message = (
            f"no class id is above {count - 1}, and {share:.0%} of the pixels carry ids that are "
            f"not evaluated. {self._train_ids_advice}; if they are labelIds, pass --pred-ids label"
        )
        return [Problem("train-ids", message, severity="error" if share > MOST_UNEVALUATED else "warning")]

    def spellings(self, sample: str) -> list[str]:
        paths = [sample, *(frames.usual_name(p, sample) for p in self.dataset.prediction_patterns())]
        return paths + [path.rpartition("/")[2] for path in paths]

    def slices(self, sample: str) -> dict[str, str]:
        folders = sample.split("/")[:-1]
        return dict(zip(frames.folder_roles(self.dataset.truth.pattern)[::-1], folders[::-1], strict=False))

    def unit(self, sample: str) -> tuple[str, str]:
        role = self.dataset.resample_by or ""
        return (role, group) if (group := self.slices(sample).get(role)) else ("sample", sample)
