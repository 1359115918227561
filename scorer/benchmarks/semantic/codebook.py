"""From the values stored in a semantic label map to the rows or columns of a confusion matrix."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from scorer.arrays import Array
from scorer.benchmarks.semantic.dataset import Coding
from scorer.masks.remap import FORBIDDEN, remap
from scorer.masks.runs import RunMap
from scorer.metrics.label_map import LabelMap
from scorer.problems import refusal, some

HIGHEST = 0xFFFF  # value of a class


class Codebook:
    """The classes come first, then whatever is ignored, then the values that are `set_apart`."""

    def __init__(self, coding: Coding, classes: list[str], set_apart: Sequence[int] = ()) -> None:
        self.ids, ignored = coding.class_of(classes), coding.ignored(classes)
        self.classes, self.class_count, self.set_apart = classes, len(classes), set_apart
        self.advice = ""  # for a file that holds other values
        self.takes_options = False  # whether --ids and --ignore can mend it
        self.is_of_prediction = False  # those options would recode the truth too
        others = len(classes) if coding.others == "ignore" else FORBIDDEN
        self._unstorable = [value for value in ignored if not 0 <= value <= HIGHEST]
        storable = sorted(set(ignored) - set(self._unstorable))
        # It stands for nodata, and for ignored values such as -100.
        self.void = 255 if 255 in storable else min(storable, default=HIGHEST)
        first_ids = coding.first_ids(classes)
        self.first_ids = [first_ids.get(name, self.void) for name in classes]
        self._table = np.full(max([255, *self.ids, *storable, *set_apart]) + 2, others, np.int32)
        self._table[storable] = len(classes)
        self._table[list(set_apart)] = len(classes) + 1
        self._table[list(self.ids)] = list(self.ids.values())
        self.are_train_ids = all(value == index for value, index in self.ids.items())
        self.scaled_class = classes[self.ids[1]] if coding.is_binary(classes) else None  # 255 may mean it
        self._allowed = sorted({*self.ids, *ignored})
        self.plausible = set(self._allowed)
        # A black and white palette for two classes is just a palette.
        self.meanings: dict[int, int | None] = dict.fromkeys(ignored if len(classes) > 2 else ()) | self.ids

    @cached_property
    def _table_with_void(self) -> Array:
        """Only maps that need it pay for its length."""
        table = np.pad(self._table, (0, max(0, self.void + 2 - len(self._table))), "edge")
        table[self.void] = self.class_count
        return table

    def translate(self, stored: RunMap, also_ignored: Sequence[int] = ()) -> LabelMap:
        table = self._table
        if self._unstorable or also_ignored:
            is_void = np.isin(stored.values, [*self._unstorable, *also_ignored])
            if is_void.any():
                stored = stored.with_values(np.where(is_void, self.void, stored.values))
                table = self._table_with_void
        runs, census, is_allowed = remap(stored, table)
        if is_allowed:
            return LabelMap(runs, census)
        values = np.unique(stored.values[runs.values == FORBIDDEN]).tolist()
        message = f"holds the value {some(values)}; allowed are {_as_ranges(self._allowed)}"
        raise refusal("forbidden-value", f"{message}. {self._advice_on(values)}")

    def _advice_on(self, values: list[int]) -> str:
        if max(values) > max(127, 2 * max(self.ids, default=0)) and len(values) > 1:
            return "If the labels were scaled to 0..255 or smoothed, save them unscaled"
        if self.are_train_ids and values == [self.class_count] and self.is_of_prediction:
            return "If the predictions count from 1, subtract 1 from them. Otherwise use only those"
        if self.advice or not self.takes_options or len(values) > 3:
            return self.advice or "Use only those"
        ignored = sorted({*self._allowed, *values} - self.ids.keys())
        leave_out = f"If it is to be left out, pass --ignore {','.join(map(str, ignored))}"
        if self.scaled_class and values == [255]:
            return f"If 255 means the class {self.scaled_class}, pass --ids 0,1/255. {leave_out}"
        if self.are_train_ids and values == [self.class_count]:
            from_one = f"If the classes count from 1, pass --ids 1-{self.class_count} --ignore 0,255"
            # With 0 ignored too, leaving the last value out would shift every class's name.
            return f"{from_one}. {leave_out}" if 0 in self.ids else from_one
        return leave_out


def _as_ranges(values: list[int]) -> str:
    spans = np.split(values, np.flatnonzero(np.diff(values) > 1) + 1)
    return some((f"{s[0]} to {s[-1]}" if len(s) > 1 else s[0] for s in spans if len(s)), 12)
