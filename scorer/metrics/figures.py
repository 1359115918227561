"""Figures: what a metric declares that it gives, and their values."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from scorer.arrays import Floats

# By the key of each figure: a row for each question, and for a per-class figure a column for each class.
Values = dict[str, Floats]
Name = tuple[str, str | None]  # a figure's name, and a class


class Figure(NamedTuple):
    name: str
    definition: str = ""
    classes: Sequence[str] | None = None  # if it has a value for each of these
    is_count: bool = False
    lower_is_better: bool = False
    classes_are_samples: bool = False
    across_sets: str = ""  # the figure to use in its place between different sets of samples, such as slices
    kinds: Sequence[str] = ()  # of each of the classes, such as thing or stuff

    @property
    def key(self) -> str:
        return self.name if self.classes is None else f"{self.name}/CLASS"

    @property
    def sign(self) -> int:
        """Times this, a higher value is the better one."""
        return -1 if self.lower_is_better else 1

    @property
    def is_public(self) -> bool:
        """Whether it is a ratio over a whole set of samples, and so gives away little of the truth."""
        return not self.is_count and not self.classes_are_samples

    @property
    def names(self) -> list[Name]:
        return [(self.name, None)] if self.classes is None else [(self.name, c) for c in self.classes]


def outcome_counts(prefix: str, things: str, classes: Sequence[str] | None) -> list[Figure]:
    return [
        Figure(f"{prefix}tp", f"True positives, in {things}.", classes, is_count=True),
        Figure(f"{prefix}fp", f"False positives, in {things}.", classes, is_count=True, lower_is_better=True),
        Figure(f"{prefix}fn", f"False negatives, in {things}.", classes, is_count=True, lower_is_better=True),
    ]


def flatten(figures: Iterable[Figure], values: Mapping[str, Floats]) -> tuple[list[Name], Floats]:
    """Those of the figures that have values, side by side: a row for each question."""
    given = [figure for figure in figures if figure.key in values]
    names = [name for figure in given for name in figure.names]
    return names, np.column_stack([values[figure.key] for figure in given]) if given else np.zeros((1, 0))


def spelt(name: Name) -> str:
    return name[0] if name[1] is None else f"{name[0]}/{name[1]}"


def parse_name(text: str) -> Name:
    name, _, of_class = text.partition("/")
    return name, of_class or None


def by_name(names: Sequence[Name], row: Floats) -> dict[str, float | None]:
    """None means undefined."""
    return {spelt(n): None if math.isnan(v) else v for n, v in zip(names, row.tolist(), strict=True)}
