"""What the engine asks of a benchmark."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from msgspec import Struct

from scorer.arrays import Array, Floats
from scorer.limits import Limits
from scorer.masks.png import Bytes
from scorer.metrics.figures import Figure, Tallies, Tally
from scorer.pictures import Picture
from scorer.problems import Problem, Refusal, located, some
from scorer.storage.files import Blob, File
from scorer.storage.tree import Tree


class Sample(Struct, array_like=True, gc=False):
    """Where one sample's truth, or one prediction for it, is to be found."""

    name: str
    files: list[File]
    detail: bytes = b""  # its part of a file that all samples share


class Matched(NamedTuple):
    predictions: list[Sample | None]  # for each sample of the truth
    problems: list[Problem]


def one_file_each(names: Sequence[str], files: Sequence[File | None]) -> list[Sample | None]:
    return [Sample(name, [file]) if file else None for name, file in zip(names, files, strict=True)]


class Benchmark(Struct, frozen=True, kw_only=True, dict=True):
    """The rules and settings of one way to score. Its fields are stored with the results.

    A method refuses bad input by raising Refusal, with a message that reveals no truth.
    """

    name: str
    description: str = ""
    limits: Limits = Limits()

    rules_version: ClassVar[int] = 1  # raise it when a tally changes, so that runs score again
    headline: ClassVar[tuple[str, ...]]  # the summary metrics worth a column; the first ranks
    class_headline: ClassVar[tuple[str, ...]] = ()  # the per-class ones
    definitions: ClassVar[dict[str, str]] = {}
    milliseconds: ClassVar[float] = 1.0  # roughly what one tally costs, to choose an engine
    takes_listing_beside_folder: ClassVar[bool] = False  # whether x.json and x/ are one input
    classes_are_samples: ClassVar[bool] = False

    def layout(self) -> tuple[str, str]:
        """How truth and predictions are laid out, for people."""
        raise NotImplementedError

    # Finding files

    def survey(self, tree: Tree) -> tuple[Self, list[Sample], list[Problem]]:
        """This benchmark with what the truth adds to it, the samples, and any warnings."""
        raise NotImplementedError

    def match(self, samples: Sequence[Sample], tree: Tree) -> Matched:
        raise NotImplementedError

    # Counting one sample

    def load_truth(self, sample: Sample, blobs: list[Blob]) -> Any:
        """Called once for many predictions, so it does all that it can in advance."""
        raise NotImplementedError

    def truth_warnings(self, truth: Any) -> list[Problem]:
        return []

    def tally(self, truth: Any, prediction: Sample, blobs: list[Blob]) -> Tally:
        raise NotImplementedError

    def draw(self, truth: Any, prediction: Sample, blobs: list[Blob]) -> Picture | None:
        return None

    # Checking without truth

    def outline(self, truth: Any) -> Any:
        """What entrants may know of one sample, as JSON values."""
        return None

    def blank_truth(self, outline: Any) -> Any:
        """A stand-in against which `tally` refuses just what it would against the truth."""
        raise NotImplementedError

    # Summing

    def cell_labels(self) -> dict[str, Sequence[str | None]]:
        """Columns that say what each cell of a tally counts."""
        raise NotImplementedError

    def fields(self) -> dict[str, type]:
        """The values of a cell: `int` for counts, `float` for sums."""
        raise NotImplementedError

    @property
    def cell_count(self) -> int:
        return len(next(iter(self.cell_labels().values())))

    def counters(self, tallies: Tallies) -> Floats:
        """A row for each sample, such that `summarise` needs only a sum of rows."""
        return tallies.dense(self.cell_count)

    def summarise(self, totals: Floats) -> list[Figure]:
        """The last axis holds summed counters. Any axes before it are kept."""
        raise NotImplementedError

    def review(self, tallies: Tallies) -> list[Problem]:
        """Faults that show only in a submission as a whole. They must not depend on the truth."""
        return []

    def confusion(self, tallies: Tallies) -> "Confusion | None":
        return None

    def lower_is_better(self, metric: str) -> bool:
        return metric.partition("/")[0].removeprefix("object_") in ("fp", "fn")

    def possible_figures(self) -> list[Figure]:
        """Every figure that a submission might get, with meaningless values."""
        empty = Tallies(np.zeros(1, np.int32), np.zeros(0, np.int32), np.zeros((0, len(self.fields()))))
        return self.summarise(self.counters(empty)[0] + 1)

    # Grouping samples

    def spellings(self, sample: str) -> list[str]:
        """Other names by which people may call a sample."""
        return [sample.rpartition("/")[2]]

    def slices(self, sample: str) -> dict[str, str]:
        return {}

    def unit(self, sample: str) -> tuple[str, str]:
        """The kind and name of the group of samples that is resampled as one."""
        return "sample", sample


class Confusion(NamedTuple):
    truth: Sequence[str]
    predicted: Sequence[str]
    rows: Array  # of the cells that are not zero
    columns: Array
    pixels: Array

    def to_array(self) -> Array:
        matrix = np.zeros((len(self.truth), len(self.predicted)), np.int64)
        matrix[self.rows, self.columns] = self.pixels
        return matrix


def read_each(blobs: Sequence[Blob], *readers: Callable[[Bytes], Any]) -> list[Any]:
    """Each blob through its reader. A refusal names every bad file, not just the first."""
    results, problems = [], []
    for blob, reader in zip(blobs, readers, strict=True):
        try:
            results.append(reader(blob.read()))
        except Refusal as refused:
            problems += located(refused.problems, file=blob.name)
    if problems:
        raise Refusal(*problems)
    return results


def no_samples(tree: Tree, expected: str) -> Refusal:
    found = f"It holds {some((file.name for file in tree.files), 3)}" if tree.files else "It is empty"
    return Refusal(Problem("no-samples", f"has no {expected}. {found}"))
