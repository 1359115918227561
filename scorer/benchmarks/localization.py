"""IDD localization: an estimated trajectory for each route, against GPS."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from scorer import pictures
from scorer.arrays import Array, Floats
from scorer.benchmarks.base import Benchmark, Matched, Sample, no_samples, one_file_each
from scorer.benchmarks.pairing import Wanted, choose
from scorer.masks.png import Bytes
from scorer.metrics import trajectory
from scorer.metrics.figures import Figure, Tally
from scorer.metrics.trajectory import Route
from scorer.problems import Problem, Refusal, refusal
from scorer.storage.files import Blob, File
from scorer.storage.tables import Table, read_table
from scorer.storage.tree import Tree

TRUTH_COLUMNS = ("latitude", "longitude", "altitude")
COLUMNS = ("tx", "ty", "tz")
TIME = re.compile(r"(?:\d{4}-\d\d-\d\d[T ])?(\d\d?)[-:](\d\d?)[-:](\d\d?)(?:[-.,:](\d+))?")
PLOTTED_POINTS = 240


@dataclass(frozen=True)
class Truth:
    cell: int
    times: pa.StringArray
    route: Route

    @cached_property
    def plotted(self) -> tuple[Array, Array]:
        """The rows that a picture shows, and their seconds from the start."""
        rows = np.unique(np.linspace(0, len(self.times) - 1, PLOTTED_POINTS).astype(int))
        times = np.array(list(map(_seconds, self.times.take(rows).to_pylist())), float)
        return rows, rows if np.isnan(times).any() else (times - times[0]) % 86400


def _seconds(text: str) -> float | None:
    if not (found := TIME.fullmatch(text)):
        return None
    hours, minutes, seconds, fraction = found.groups("0")
    return 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")


def _by_route(files: Sequence[File]) -> dict[str, list[File]]:
    found = defaultdict(list)
    for file in files:
        found[file.base_name.lower().removesuffix(".csv").removesuffix("_gt")].append(file)
    return found


class Localization(Benchmark, frozen=True, kw_only=True, dict=True):
    routes: list[str] = []

    headline: ClassVar = ("error_m", "error_m_pooled", "script_error")
    class_headline: ClassVar = ("error_m", "rmse_m", "median_error_m", "max_error_m", "end_error_m")
    milliseconds: ClassVar = 3.0
    classes_are_samples: ClassVar = True
    definitions: ClassVar = {
        "error_m": "Mean over the routes of the mean distance in metres from the true position, "
        "after the estimate is rotated, scaled and shifted to fit.",
        "error_m_pooled": "The mean distance over all rows, so that longer routes weigh more.",
        "script_error": "What the official script prints. It takes degrees for radians, so these "
        "are not metres.",
    }

    def layout(self) -> tuple[str, str]:
        return (
            f"d0_gt.csv, ... (timestamp,{','.join(TRUTH_COLUMNS)})",
            f"d0.csv, ... (timestamp,{','.join(COLUMNS)})",
        )

    def survey(self, tree: Tree) -> tuple[Self, list[Sample], list[Problem]]:
        found = _by_route(tree.ending("_gt.csv"))
        if not found:
            raise no_samples(tree, "route named like d0_gt.csv")
        routes = sorted(found)
        _, problems = choose([Wanted(route, "", found[route]) for route in routes], tree)
        if problems:
            raise Refusal(*problems)
        return replace(self, routes=routes), [Sample(route, found[route]) for route in routes], []

    def match(self, samples: Sequence[Sample], tree: Tree) -> Matched:
        plain = _by_route([file for file in tree.ending(".csv") if not file.name.lower().endswith("_gt.csv")])
        found = _by_route(tree.ending("_gt.csv")) | plain
        files, problems = choose([Wanted(r, f"{r}.csv", found.get(r, [])) for r in self.routes], tree)
        return Matched(one_file_each(self.routes, files), problems)

    def load_truth(self, sample: Sample, blobs: list[Blob]) -> Truth:
        table = read_table(blobs[0].read(), ("timestamp", *TRUTH_COLUMNS), self.limits)
        fixes = table.numbers(TRUTH_COLUMNS)
        if len(off := np.flatnonzero((np.abs(fixes) >= (90, 360, 1e7)).any(axis=1))):
            message = f"line {table.lines[off[0]]} is not on Earth. Give degrees, and altitude in metres"
            raise refusal("bad-number", message)
        if (fixes == fixes[:1]).all():
            raise refusal("stationary", "must hold at least two different positions")
        return Truth(self.routes.index(sample.name), table.columns["timestamp"], Route.from_fixes(fixes))

    def _read(self, truth: Truth, data: Bytes) -> Floats:
        table = read_table(data, ("timestamp", *COLUMNS), self.limits)
        problems = _time_problems(table, truth.times)
        try:
            estimate = table.numbers(COLUMNS)
        except Refusal as refused:
            problems += refused.problems
        if problems:
            raise Refusal(*problems)
        return estimate

    def tally(self, truth: Truth, prediction: Sample, blobs: list[Blob]) -> Tally:
        counts = trajectory.count(truth.route, self._read(truth, blobs[0].read()))
        return Tally(np.array([truth.cell], np.int32), counts[None])

    def draw(self, truth: Truth, prediction: Sample, blobs: list[Blob]) -> pictures.Picture:
        rows, seconds = truth.plotted
        fitted = trajectory.fit(self._read(truth, blobs[0].read()), truth.route)[rows]
        errors = trajectory.errors(truth.route.degrees[rows], truth.route.to_degrees(fitted))
        series = truth.route.metres[rows, :2], fitted[:, :2], seconds, errors
        return pictures.Picture(route=pictures.RoutePlot(*(np.round(s, 2).tolist() for s in series)))

    def outline(self, truth: Truth) -> Any:
        return truth.times.to_pylist()

    def blank_truth(self, outline: Any) -> Truth:
        return Truth(0, pa.array(outline), Route.from_fixes(np.linspace((0, 0, 0), (1, 1, 1), len(outline))))

    def cell_labels(self) -> dict[str, Sequence[str | None]]:
        return {"class": self.routes}

    def fields(self) -> dict[str, type]:
        return {name: int if name in ("routes", "rows") else float for name in trajectory.FIELDS}

    def summarise(self, totals: Floats) -> list[Figure]:
        return trajectory.summarise(totals, self.routes)

    def lower_is_better(self, metric: str) -> bool:
        return True

    def unit(self, sample: str) -> tuple[str, str]:
        return "route", sample


def _time_problems(table: Table, expected: pa.StringArray) -> list[Problem]:
    times = table.columns["timestamp"]
    if len(times) != len(expected):
        message = f"has {len(times):,} rows, but the route has {len(expected):,}. Give one for each timestamp"
        return [Problem("row-count", message)]
    if times.equals(expected):
        return []
    pairs = zip(table.lines, times.to_pylist(), expected.to_pylist(), strict=True)
    wrong = [
        (line, a, b) for line, a, b in pairs if a != b and (_seconds(a) is None or _seconds(a) != _seconds(b))
    ]
    if not wrong:
        return []
    line, found, due = wrong[0]
    message = (
        f"line {line} has timestamp {found[:40]!r} where {due!r} is due ({len(wrong):,} rows differ). "
        "Keep the route's own timestamps, in their order"
    )
    return [Problem("timestamps", message)]
