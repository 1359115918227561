"""Running totals for training loops: update with arrays, merge across processes, compute."""

import copy
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, Self, TypeVar

import msgspec
import numpy as np
from msgspec import UNSET, UnsetType
from numpy.typing import ArrayLike

from scorer.arrays import Array, Floats
from scorer.benchmarks import coco_panoptic as coco
from scorer.benchmarks import registry
from scorer.benchmarks.base import Benchmark
from scorer.benchmarks.dataset import Dataset
from scorer.benchmarks.panoptic import Panoptic
from scorer.benchmarks.semantic import MOST_UNEVALUATED, Semantic
from scorer.engine.executor import usable_cores
from scorer.masks.png import pack_colours
from scorer.masks.runs import RunMap, from_array
from scorer.metrics import damage, panoptic
from scorer.metrics.figures import Figure, Tallies, Tally, by_name, flatten, nonzero_tally
from scorer.problems import Refusal, ScorerError, about, has_errors

T = TypeVar("T")
Segments = Sequence[Mapping[str, Any]]

REPAYS_THREADS = 200_000  # pixels in an image
STAND_IN = 0xFFFF  # for an ignored value that no PNG could hold, such as -100


class _Accumulator:
    def __init__(self, rules: Benchmark) -> None:
        self._rules = rules
        self._totals: Floats | None = None
        self.samples = 0

    def merge(self, *others: Self) -> Self:
        """A new accumulator that has seen what this one and the others have."""
        merged = copy.copy(self)
        for other in others:
            if type(other) is not type(self) or other._rules != self._rules:
                raise ScorerError("merge(a, b, ...) takes accumulators with the same settings")
            if other._totals is not None:
                merged._add(other._totals, other.samples)
        return merged

    def reset(self) -> None:
        self._totals, self.samples = None, 0

    def compute(self) -> dict[str, float | None]:
        """Each `metric` and `metric/class`, as `scorer run` names them. None means undefined."""
        if self._totals is None:
            raise ScorerError("there is nothing to compute. Call update() first")
        return by_name(*flatten(self._summarise(self._totals)))

    def _summarise(self, totals: Floats) -> list[Figure]:
        return self._rules.summarise(totals)

    def _add(self, totals: Floats, samples: int) -> None:
        self._totals = totals if self._totals is None else self._totals + totals
        self.samples += samples

    def _add_rows(self, counters: Sequence[Floats] | Floats) -> None:
        """Called once a batch is wholly counted, so that a refused batch adds nothing."""
        for row in counters:  # one by one, so that batch size changes no digit
            self._add(row, 1)


def _each(
    count: Callable[..., T], *more: Sequence[Any], same_size: bool = True, **arrays: ArrayLike
) -> list[T]:
    """`count` of each image's run maps, then its items of `more`. Large batches use every core."""
    batches = [_batch(name, _array(name, array)) for name, array in arrays.items()]
    if len({batch.shape if same_size else len(batch) for batch in batches}) > 1:
        shapes = ", ".join(f"{name} is {batch.shape}" for name, batch in zip(arrays, batches, strict=True))
        raise ScorerError(f"the shapes differ: {shapes}")
    images = len(batches[0])
    if any(len(items) != images for items in more):
        raise ScorerError(f"there are {images} images, so each side needs as many lists of segments")

    def of_image(number: int) -> T:
        try:
            maps = [from_array(batch[number]) for batch in batches]
        except OverflowError as error:
            raise ScorerError(str(error)) from None
        return count(*maps, *(items[number] for items in more))

    if images < 2 or batches[0][0].size < REPAYS_THREADS:
        return list(map(of_image, range(images)))
    with ThreadPoolExecutor(min(images, usable_cores())) as threads:
        return list(threads.map(of_image, range(images)))


def _array(name: str, array: ArrayLike) -> Array:
    try:
        return np.asarray(array)
    except ValueError:
        raise ScorerError(f"{name} holds maps of different sizes. Call update() for each") from None


def _batch(name: str, array: Array) -> Array:
    if array.ndim > 2 and array.shape[-1] == 1:  # one channel, last
        array = array[..., 0]
    if array.dtype.kind not in "biu" or (array.ndim == 4 and array.shape[1] != 1):
        found = f"{name} is {array.dtype} of shape {array.shape}"
        raise ScorerError(f"{found}, but must hold one integer label a pixel. Did you forget argmax?")
    if not 2 <= array.ndim <= 4 or not 0 < array.shape[-1] * array.shape[-2] < 2**31:
        raise ScorerError(f"{name} has shape {array.shape}, but must be (H, W) or (N, H, W)")
    return array.reshape(-1, *array.shape[-2:])


def _named(name: str, check: Callable[..., T], *arguments: Any) -> T:
    with about(name):
        return check(*arguments)


class SemanticAccumulator(_Accumulator):
    """mIoU and its family.

    `classes` is a count or a list of names, for labels from 0 with `ignore` left out of the truth.
    That is 255 by default, except with two classes, where 255 may well be the second.
    Or it names a benchmark or TOML file, whose ids, sizes and levels then apply.
    """

    _rules: Semantic

    def __init__(
        self,
        classes: int | Sequence[str] | str | os.PathLike[str],
        ignore: int | Iterable[int] | UnsetType | None = UNSET,
        pred_ids: Literal["train", "label"] | None = None,
    ) -> None:
        self._unstorable: list[int] = []
        if isinstance(classes, str | os.PathLike):
            rules = registry.configure(registry.load(os.fspath(classes)), pred_ids=pred_ids)
            if not isinstance(rules, Semantic):
                raise ScorerError(f"{classes} is not a semantic benchmark")
            if ignore is not UNSET:
                raise ScorerError(f"{classes} has its own ignored values. Leave out ignore")
        else:
            names = list(map(str, classes if isinstance(classes, Iterable) else range(classes)))
            truth = {} if ignore is UNSET else {"ignore": self._storable(ignore, len(names))}
            try:
                dataset = msgspec.convert({"classes": names, "truth": truth}, Dataset)
            except msgspec.ValidationError as error:
                raise ScorerError(f"the classes are not valid: {error}") from None
            rules = Semantic(name="", dataset=dataset)
        super().__init__(rules)

    def _storable(self, ignore: int | Iterable[int] | None, classes: int) -> list[int]:
        listed = list(ignore) if isinstance(ignore, Iterable) else [] if ignore is None else [ignore]
        values = np.ravel(listed).tolist()
        if not all(isinstance(value, int) for value in values):
            raise ScorerError(f"ignore={ignore!r} must be an integer, several, or None")
        if taken := [value for value in values if 0 <= value < classes]:
            raise ScorerError(f"ignore={taken[0]} is also a class. Use a value outside them, or None")
        self._unstorable = [value for value in values if not 0 <= value <= 0xFFFF]
        return sorted({STAND_IN if value in self._unstorable else value for value in values})

    def update(self, *, truth: ArrayLike, prediction: ArrayLike) -> None:
        same_size = self._rules.dataset.size is None
        if tallies := _each(self._count, same_size=same_size, truth=truth, prediction=prediction):
            batch, rules = Tallies.join(tallies), self._rules
            cells = [batch.dense(rules.cell_count)] if self._is_reviewed else []
            self._add_rows(np.column_stack([rules.counters(batch), *cells]))

    @property
    def _is_reviewed(self) -> bool:
        """Whether a mix-up is possible that shows only in the whole confusion matrix."""
        return bool(self._rules.name or self._rules.prediction_codes.scaled_class)

    @property
    def _truth_advice(self) -> str:
        if self._rules.truth_codes.are_train_ids:
            return ""
        return f"If the truth holds trainIds, use SemanticAccumulator({len(self._rules.dataset.classes)})"

    def _summarise(self, totals: Floats) -> list[Figure]:
        if self._is_reviewed:
            pooled = Tallies.join([nonzero_tally(totals[-self._rules.cell_count :, None])])
            pixels = self._rules.matrices(pooled)[0].sum(axis=1)
            unevaluated = self._rules.truth_codes.unevaluated_if_train_ids(pixels / pixels.sum())
            if self._rules.pred_ids == "train" and unevaluated > MOST_UNEVALUATED:
                raise ScorerError(f"most of the truth has ids that are not evaluated. {self._truth_advice}")
            if has_errors(problems := self._rules.review(pooled)):
                raise Refusal(*problems)
        return super()._summarise(totals)

    def _count(self, truth: RunMap, prediction: RunMap) -> Tally:
        rules = self._rules
        rows = _named(
            "truth", rules.truth_codes.translate, self._with_storable_ignore(truth), self._truth_advice
        )
        columns = _named(
            "prediction", rules.prediction_codes.translate, self._with_storable_ignore(prediction)
        )
        return rules.count(rules.truth_from(rows), columns)

    def _with_storable_ignore(self, runs: RunMap) -> RunMap:
        for value in self._unstorable:
            runs.values[runs.values == value] = STAND_IN
        return runs


class PanopticAccumulator(_Accumulator):
    """PQ, SQ and RQ. `categories` are COCO's: mappings with `id`, `isthing` and `name`."""

    _rules: Panoptic

    def __init__(self, categories: Sequence[Mapping[str, Any]]) -> None:
        super().__init__(Panoptic(name="", categories=_convert(categories, list[coco.Category])))

    def update(
        self,
        *,
        truth: ArrayLike,
        truth_segments: Segments | Sequence[Segments],
        prediction: ArrayLike,
        prediction_segments: Segments | Sequence[Segments],
    ) -> None:
        """Maps of segment ids, with 0 for void, and COCO's `segments_info`: one list, or one an image."""
        listings: list[Any] = [truth_segments, prediction_segments]
        arrays = [_array("truth", truth), _array("prediction", prediction)]
        if all(not listing or isinstance(listing[0], Mapping) for listing in listings):
            listings = [[listing] for listing in listings]
            arrays = [pack_colours(a) if a.shape[2:] == (3,) and a.dtype.kind in "iu" else a for a in arrays]
        self._add_rows(_each(self._count, *listings, truth=arrays[0], prediction=arrays[1]))

    def _count(
        self, truth: RunMap, prediction: RunMap, of_truth: Segments, of_prediction: Segments
    ) -> Floats:
        actual = _named("truth", self._image, truth, of_truth)
        _named("truth", panoptic.areas, actual)
        claimed = _named("prediction", self._image, prediction, of_prediction)
        return _named("prediction", panoptic.match, actual, claimed, len(self._rules.categories))[0].ravel()

    def _image(self, runs: RunMap, segments: Segments) -> panoptic.Segmented:
        image = coco.TruthImage(0, "", _convert(segments, list[coco.TruthSegment]))
        return panoptic.Segmented(runs, coco.segments_of(image, self._rules.class_of, self._rules.limits))


def _convert(records: Sequence[Mapping[str, Any]], shape: Any) -> Any:
    try:
        plain = msgspec.to_builtins(records, enc_hook=lambda number: number.tolist())  # NumPy's and torch's
        return msgspec.convert(plain, shape, strict=False)
    except msgspec.ValidationError as error:
        raise ScorerError(f"a segment or category is not as COCO has it: {error}") from None


class DamageAccumulator(_Accumulator):
    """xView2's pixel score, for masks of any size. With `xfbd`, a class that has no truth is None."""

    def __init__(self, xfbd: bool = False) -> None:
        super().__init__(registry.load("xfbd" if xfbd else "xview2"))
        self._absent = np.nan if xfbd else 0.0

    def update(
        self,
        *,
        truth_localization: ArrayLike,
        truth_damage: ArrayLike,
        localization: ArrayLike,
        damage: ArrayLike,
    ) -> None:
        truth = {"truth_localization": truth_localization, "truth_damage": truth_damage}
        self._add_rows(
            _each(_count_damage, same_size=True, **truth, localization=localization, damage=damage)
        )

    def _summarise(self, totals: Floats) -> list[Figure]:
        return damage.summarise(totals, self._absent)


def _count_damage(true_buildings: RunMap, true_levels: RunMap, buildings: RunMap, levels: RunMap) -> Floats:
    truth = damage.fold_truth(
        _named("truth_localization", damage.buildings, true_buildings),
        _named("truth_damage", damage.levels, true_levels),
    )
    prediction = damage.fold_prediction(
        _named("localization", damage.buildings, buildings), _named("damage", damage.levels, levels)
    )
    return damage.count(truth, prediction).ravel()
