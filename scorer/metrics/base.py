"""What a metric is."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import wraps
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
from msgspec import Struct

from scorer.arrays import Array, Floats
from scorer.metrics.figures import Figure, Values
from scorer.metrics.records import Record, Records
from scorer.metrics.weights import Counters, Weights


class Matrix(NamedTuple):
    """A confusion matrix, as its cells that are not zero."""

    truth: Sequence[str]
    predicted: Sequence[str]
    rows: Array
    columns: Array
    pixels: Array


class Metric(Struct, frozen=True, dict=True):
    """Its fields are its settings. When they or `rules_version` change, samples are counted again."""

    name: ClassVar[str]  # of its record. Metrics of one name share a record, which the first counts
    columns: ClassVar[dict[str, Any]]  # of its record, with their NumPy types
    rules_version: ClassVar[int] = 1
    table_name: ClassVar[str] = ""  # of the table that it can make on request

    def figures(self) -> list[Figure]:
        raise NotImplementedError(f"{type(self).__name__} must declare its figures")

    def count(self, truth: Any, prediction: Any) -> Record | None:
        """None, for every sample, if the truth or the submission lacks what this metric needs."""
        raise NotImplementedError(f"{type(self).__name__} must count a sample")

    def compute(self, records: Iterable[Records], weights: Weights, wanted: Collection[str]) -> Values:
        """The wanted figures, for each question. The records can be gone through more than once."""
        raise NotImplementedError(f"{type(self).__name__} must compute its figures, or be Additive")

    def cell_names(self) -> Sequence[str | None]:
        """What the numbers in the column `cell` stand for, if the record has that column."""
        return ()

    def labels(self, cells: Array) -> dict[str, tuple[Sequence[str | None], Array]]:
        """Columns that say what the cells are, for `tallies/`. Each is names, and positions in them."""
        return {"class": (self.cell_names(), cells)} if self.cell_names() else {}

    def across_sets(self) -> Metric:
        """The same record's figures in the form that is fair between different sets of samples."""
        return self

    def table(self, records: Iterable[Records], samples: Sequence[str]) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must make its table")

    def matrix(self, records: Iterable[Records]) -> Matrix | None:
        return None

    def curves(self, records: Iterable[Records]) -> dict[str, Floats]:
        """Precision at evenly spaced recalls from 0 to 1, by the name of each curve."""
        return {}


class Additive(Metric, frozen=True):
    """A metric whose figures come from sums over the samples."""

    def counters(self, records: Records) -> Counters:
        """What is summed, with a row for each sample. By default it is each column, by cell."""
        cells = len(self.cell_names())
        return {name: records.summed(records[name], cells) for name in self.columns if name != "cell"}

    def finish(self, totals: Counters) -> Values:
        """Every figure, from summed counters that have a row for each question."""
        raise NotImplementedError(f"{type(self).__name__} must finish its sums")

    def compute(self, records: Iterable[Records], weights: Weights, wanted: Collection[str]) -> Values:
        def stream() -> Iterator[tuple[Array, Counters]]:
            return ((block.samples, self.counters(block)) for block in records)

        blocks = [{key: values[key] for key in wanted} for values in map(self.finish, weights.totals(stream))]
        return {key: np.concatenate([block.pop(key) for block in blocks]) for key in wanted}


def once[Function: Callable[..., Any]](function: Function) -> Function:
    """Keep each result on the first argument, so that metrics and submissions share the work."""

    @wraps(function)
    def remembering(value: Any, *arguments: Any) -> Any:
        kept, key = value.__dict__, (function, *arguments)
        if key not in kept:
            kept[key] = function(value, *arguments)
        return kept[key]

    return cast(Function, remembering)
