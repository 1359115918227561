"""The panoptic benchmarks."""

from collections.abc import Sequence

from scorer.benchmarks.base import Benchmark, class_names
from scorer.benchmarks.layout import Layout
from scorer.benchmarks.panoptic.instance_ids import InstanceIdFrames, InstanceIdMaps
from scorer.benchmarks.panoptic.layout import PanopticListing
from scorer.benchmarks.panoptic.reader import SegmentMaps
from scorer.benchmarks.semantic.dataset import read_preset
from scorer.benchmarks.settings import COCO_BANDS, STREET_BANDS, BandRatio, PredIds, band_ratio
from scorer.formats.annotations import cityscapes
from scorer.formats.coco_panoptic import Category
from scorer.metrics.base import Metric
from scorer.metrics.boundary_panoptic import BoundaryPanoptic
from scorer.metrics.confusion import Confusion
from scorer.metrics.panoptic import Panoptic
from scorer.metrics.pq_dagger import PqDagger


def coco_panoptic(
    categories: Sequence[Category] = (),
    ids_are_text: bool = False,
    pred_ids: PredIds = None,
    boundary: bool = False,
    boundary_ratio: BandRatio = None,
) -> Benchmark:
    layout = _listing(categories, ids_are_text, pred_ids)
    ratio = band_ratio(boundary, boundary_ratio, COCO_BANDS)
    return _assemble("COCO", layout, SegmentMaps, categories, ratio)


def idd_panoptic(
    categories: Sequence[Category] = (),
    ids_are_text: bool = False,
    pred_ids: PredIds = None,
    boundary: bool = False,
    boundary_ratio: BandRatio = None,
) -> Benchmark:
    layout = _listing(categories, ids_are_text, pred_ids)
    ratio = band_ratio(boundary, boundary_ratio, STREET_BANDS)
    return _assemble("IDD", layout, SegmentMaps, categories, ratio)


def cityscapes_panoptic(
    pred_ids: PredIds = None, boundary: bool = False, boundary_ratio: BandRatio = None
) -> Benchmark:
    dataset = read_preset("cityscapes-semantic")
    assert dataset
    labels = zip((cityscapes.STUFF | cityscapes.THINGS).items(), dataset.colours, strict=True)
    categories = [
        Category(n, n in cityscapes.THINGS, name, list(bytes.fromhex(c[1:]))) for (n, name), c in labels
    ]
    layout = InstanceIdFrames(_listing(categories, True, pred_ids))
    ratio = band_ratio(boundary, boundary_ratio, STREET_BANDS)
    return _assemble("Cityscapes", layout, InstanceIdMaps, categories, ratio)


def _listing(categories: Sequence[Category], ids_are_text: bool, pred_ids: PredIds) -> PanopticListing:
    ids = range(len(categories)) if pred_ids == "train" else (category.id for category in categories)
    return PanopticListing(list(ids), ids_are_text)


def _assemble(
    dataset: str, layout: Layout, reader: type[SegmentMaps], categories: Sequence[Category], ratio: float
) -> Benchmark:
    classes = class_names(categories)
    panoptic = Panoptic(classes, [bool(category.isthing) for category in categories])
    metrics: list[Metric] = [panoptic, PqDagger(panoptic), Confusion(classes, only_iou=True)]
    return Benchmark(
        description=f"{dataset} panoptic segmentation: PQ, SQ, RQ and mIoU",
        layout=layout,
        reader=reader(classes, [category.color for category in categories]),
        metrics=[*metrics, BoundaryPanoptic(panoptic, ratio)] if ratio else metrics,
        headline=("pq", "sq", "rq", "pq_things", "pq_stuff", "miou", "boundary_pq"),
        class_headline=("pq", "sq", "rq", "iou", "boundary_pq", "tp", "fp", "fn"),
    )
