"""What IDD adds to semantic scoring: the official script's figures, and ids of the wrong level."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from scorer.arrays import Floats
from scorer.benchmarks.semantic import Semantic, View
from scorer.metrics import confusion
from scorer.metrics.figures import Figure, Tallies
from scorer.problems import Problem

HIGHEST_ID = 39  # of any level
CLASSES_OF_LEVEL = {1: 7, 2: 16}
# The script takes level-3 ids for level-2 ids when it forms level 1.
SCRIPT_LEVEL1 = (0, 2), (2, 4), (4, 6), (6, 9), (9, 13), (13, 15), (15, 16)


class IddLite(Semantic, frozen=True, kw_only=True, dict=True):
    milliseconds: ClassVar = 0.1

    def set_apart(self) -> tuple[str, Sequence[int]]:
        first = len(self.dataset.classes) + 1
        return f"({first} to {HIGHEST_ID})", range(first, HIGHEST_ID + 1)

    def review(self, tallies: Tallies) -> list[Problem]:
        """Every value past the last class is misc by the rules, so these are only warnings."""
        count, shares = len(self.dataset.classes), self.predicted_shares(tallies)
        highest = np.flatnonzero(shares[:count]).max(initial=0)
        coarser = [level for level, n in CLASSES_OF_LEVEL.items() if n // 2 < highest < n < count]
        if shares[count:].sum() > 0.5 and shares[count] > shares[count + 1]:
            found = f"{shares[count:].sum():.0%} of the pixels are misc, as if scaled to 0..255"
        elif shares[count + 1] > 0.01:
            values = self.columns[-1].strip("()")
            found = f"{shares[count + 1]:.0%} of the pixels hold {values}, like ids of a finer level"
        elif coarser:
            found = f"no class above {highest} is predicted, like ids of level {coarser[0]}"
        else:
            return []
        message = f"{found}. It is scored as it stands; this benchmark takes 0 to {count - 1}"
        return [Problem("other-level", message, severity="warning")]


class IddSemantic(IddLite, frozen=True, kw_only=True, dict=True):
    headline: ClassVar = ("miou", "miou_level2", "miou_level1", "pixel_accuracy")
    milliseconds: ClassVar = 0.7
    definitions: ClassVar = Semantic.definitions | {
        "miou_level2": "mIoU of the 16 level-2 classes, at 1280x720.",
        "miou_level1": "mIoU of the 7 level-1 classes, at 1280x720.",
        "script_miou_level2": "What the official script prints: it drops pixels predicted as misc.",
        "script_miou_level1": "What the official script prints: it groups the wrong ids.",
    }

    @cached_property
    def script_views(self) -> dict[str, View]:
        level2, level1 = self.dataset.levels
        members = [self.dataset.classes[start:stop] for start, stop in SCRIPT_LEVEL1]
        groups = dict(zip(level1.groups, members, strict=True))
        return {
            level2.name: self.view(level2.groups, level2.size, drop_misses=True),
            level1.name: self.view(groups, level1.size, drop_misses=True),
        }

    def counters(self, tallies: Tallies) -> Floats:
        script = [self.view_counts(view, tallies) for view in self.script_views.values()]
        return np.column_stack([super().counters(tallies), *script])

    def summarise(self, totals: Floats) -> list[Figure]:
        figures, start = super().summarise(totals), self.counter_count
        for level, view in self.script_views.items():
            ious = np.ascontiguousarray(confusion.iou(totals[..., start : start + 3 * len(view.classes)]))
            figures.append(Figure(f"script_miou_{level}", ious.mean(axis=-1)))
            start += 3 * len(view.classes)
        return figures
