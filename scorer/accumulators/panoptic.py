"""The accumulator for panoptic segmentation."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from numpy.typing import ArrayLike

from scorer.accumulators.base import Accumulator, Counted
from scorer.accumulators.batches import each_image, named
from scorer.accumulators.tensors import as_array
from scorer.accumulators.threads import in_parallel
from scorer.arrays import Array
from scorer.benchmarks import registry
from scorer.benchmarks.panoptic.reader import STALE_AREA, has_stale_areas
from scorer.benchmarks.settings import PredIds
from scorer.formats import coco_panoptic as coco
from scorer.masks.runs import RunMap, pack_channels
from scorer.metrics.segments import Segments
from scorer.problems import ScorerError

Listed = Sequence[Mapping[str, Any]]
Maps = ArrayLike | Mapping[str, Any] | Listed

KEYS = {"segmentation", "segments_info"}


class PanopticAccumulator(Accumulator):
    """PQ, SQ and RQ. `categories` are COCO's: mappings with `id`, `isthing` and `name`."""

    def __init__(self, categories: Listed, boundary: bool = False, pred_ids: PredIds = None) -> None:
        checked = _convert(categories, list[coco.Category])
        settings = {"categories": checked, "boundary": boundary, "pred_ids": pred_ids}
        super().__init__(registry.load("coco-panoptic", None, **settings))
        self._true_classes = {category.id: index for index, category in enumerate(checked)}
        self._classes = {n: n for n in range(len(checked))} if pred_ids == "train" else self._true_classes

    def update(
        self,
        *,
        truth: Maps,
        truth_segments: Listed | Sequence[Listed] | None = None,
        prediction: Maps,
        prediction_segments: Listed | Sequence[Listed] | None = None,
    ) -> None:
        """Maps of segment ids, with 0 or -1 for void, and COCO's `segments_info`: one list, or one an image.

        Or a side is Hugging Face's mapping of `segmentation` and `segments_info`, or a list of those.
        """
        true = _images("truth", truth, truth_segments)
        found = _images("prediction", prediction, prediction_segments)
        if len(true) != len(found):
            raise ScorerError(f"there are {len(true)} true images but {len(found)} predicted ones")

        def of_image(number: int) -> list[Counted]:
            (actual, of_truth), (claimed, of_prediction) = true[number], found[number]
            return each_image(
                self._count_image, [of_truth], [of_prediction], truth=actual, prediction=claimed
            )

        counted = in_parallel(of_image, len(true), true[0][0].size if true else 0)
        self._add_batch([own for (own,) in counted])

    def _count_image(
        self, truth: RunMap, prediction: RunMap, of_truth: Listed, of_prediction: Listed
    ) -> Counted:
        return self._benchmark.count(
            named("truth", self._segments, truth, of_truth, True),
            named("prediction", self._segments, prediction, of_prediction, False),
        )

    def _segments(self, ids: RunMap, listed: Listed, is_truth: bool) -> Segments:
        image = coco.TruthImage(0, "", _convert(_as_coco(listed), list[coco.TruthSegment]))
        class_of = self._true_classes if is_truth else self._classes
        table = coco.segment_table(image, class_of, self._benchmark.limits, is_truth)
        ids.values[ids.values == -1] = coco.VOID
        segments = Segments.of(ids, table, len(class_of))
        if is_truth and has_stale_areas(segments):
            warnings.warn(STALE_AREA, stacklevel=1)
        return segments


def _images(name: str, maps: Any, listings: Any) -> list[tuple[Array, Listed]]:
    if listings is None:
        outputs = [maps] if isinstance(maps, Mapping) else maps
        if not isinstance(outputs, Sequence) or not all(
            isinstance(o, Mapping) and o.keys() >= KEYS for o in outputs
        ):
            raise ScorerError(
                f"give {name}_segments, or {name} as mappings of segmentation and segments_info"
            )
        maps, listings = [own["segmentation"] for own in outputs], [own["segments_info"] for own in outputs]
    elif not listings or isinstance(listings[0], Mapping):
        maps, listings = [maps], [listings]
    if len(maps) != len(listings):
        raise ScorerError(f"there are {len(maps)} images, so each side needs as many lists of segments")
    arrays = [as_array(name, own) for own in maps]
    arrays = [pack_channels(a) if a.shape[2:] == (3,) and a.dtype.kind in "iu" else a for a in arrays]
    return list(zip(arrays, listings, strict=True))


def _as_coco(listed: Listed) -> Listed:
    """Hugging Face calls the category `label_id`, and lists a fused segment once for each of its parts."""
    if not any(isinstance(segment, Mapping) and "label_id" in segment for segment in listed):
        return listed
    distinct = {(int(segment["id"]), int(segment["label_id"])): segment for segment in listed}
    return [{**segment, "category_id": label} for (_, label), segment in distinct.items()]


def _convert(records: Listed, shape: Any) -> Any:
    try:
        plain = msgspec.to_builtins(records, enc_hook=lambda number: number.tolist())  # NumPy's and torch's
        return msgspec.convert(plain, shape, strict=False)
    except msgspec.ValidationError as error:
        raise ScorerError(f"a segment or category is not as COCO has it: {error}") from None
