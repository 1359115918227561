"""Panoptic segmentation in COCO's format, for COCO and IDD."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from scorer.arrays import Array, Floats, Size
from scorer.benchmarks import coco_panoptic as coco
from scorer.benchmarks import drawing
from scorer.benchmarks.base import Benchmark, Matched, Sample, read_each
from scorer.benchmarks.pairing import choose
from scorer.masks.labels import read_segments
from scorer.masks.runs import uniform
from scorer.metrics import panoptic
from scorer.metrics.figures import Figure, Tally, nonzero_tally
from scorer.metrics.panoptic import AREA, ID, LISTED, VOID, Segmented
from scorer.pictures import Picture
from scorer.problems import Problem, Refusal, has_errors, located, refusal, some
from scorer.storage.files import Blob, File
from scorer.storage.tree import Tree

IDD_IMAGE = re.compile(r"([^_]+)_.+_gtFine_panoptic")


class Truth(NamedTuple):
    image: Segmented
    stale_areas: Array  # ids whose listed area is not their area in the PNG


class Panoptic(Benchmark, frozen=True, kw_only=True, dict=True):
    categories: list[coco.Category] = []
    ids_are_text: bool = False

    headline: ClassVar = ("pq", "sq", "rq", "pq_things", "pq_stuff")
    class_headline: ClassVar = ("pq", "sq", "rq", "tp", "fp", "fn")
    milliseconds: ClassVar = 0.7
    takes_listing_beside_folder: ClassVar = True
    definitions: ClassVar = {
        "pq": "Mean over the classes that occur of (summed IoU of matches) / (TP + FP/2 + FN/2). "
        "Segments of one class match when their IoU is above 0.5.",
        "sq": "Mean over those classes of the mean IoU of matches.",
        "rq": "Mean over those classes of TP / (TP + FP/2 + FN/2).",
        "pq_things": "PQ of the countable classes.",
        "pq_stuff": "PQ of the uncountable classes.",
    }

    def layout(self) -> tuple[str, str]:
        return "NAME.json (annotations, categories) and NAME/*.png", "NAME.json (annotations) and NAME/*.png"

    @property
    def classes(self) -> list[str]:
        """Names, told apart by id where they are equal."""
        count = Counter(category.name for category in self.categories)
        return [
            c.name if c.name and count[c.name] == 1 else f"{c.name} {c.id}".strip() for c in self.categories
        ]

    @cached_property
    def class_of(self) -> dict[int, int]:
        return {category.id: index for index, category in enumerate(self.categories)}

    def survey(self, tree: Tree) -> tuple[Self, list[Sample], list[Problem]]:
        file, listing = coco.find_listing(tree, coco.TruthListing)
        category_ids = Counter(category.id for category in listing.categories)
        if not listing.annotations or not category_ids:
            raise refusal("no-samples", "must list both annotations and categories", file.name)
        if repeated := [number for number, count in category_ids.items() if count > 1]:
            raise refusal("repeated-category", f"lists category {some(repeated)} twice", file.name)
        ids = [image.image_id for image in listing.annotations]
        numbers = {str(number) for number in ids if isinstance(number, int)}
        names = [f'"{i}"' if i in numbers else str(i) for i in ids]  # "7" beside 7 is another image
        surveyed = replace(self, categories=listing.categories, ids_are_text=not numbers)
        samples, problems = surveyed._locate(list(dict.fromkeys(names)), tree, file, listing)
        if has_errors(problems):
            raise Refusal(*problems)
        return surveyed, [sample for sample in samples if sample], []

    def match(self, samples: Sequence[Sample], tree: Tree) -> Matched:
        return self._locate([sample.name for sample in samples], tree, *coco.find_listing(tree, coco.Listing))

    def _locate(self, names: list[str], tree: Tree, file: File, listing: coco.Listing) -> Matched:
        images, problems = self._pair(names, file, listing)
        wanted = coco.find_pngs(tree, file, list(images.items()))
        pngs, png_problems = choose(wanted, tree)
        samples = {}
        for (name, image), png in zip(images.items(), pngs, strict=True):
            try:
                segments = coco.segments_of(image, self.class_of, self.limits)
                samples[name] = Sample(name, [png], segments.tobytes()) if png else None
            except Refusal as refused:
                problems += located(refused.problems, file=file.name, sample=name)
        return Matched([samples.get(name) for name in names], problems + png_problems)

    def _pair(
        self, names: list[str], file: File, listing: coco.Listing
    ) -> tuple[dict[str, coco.Image], list[Problem]]:
        known, listed = set(names), defaultdict(list)
        for image in listing.annotations:
            quoted = f'"{image.image_id}"'
            is_quoted = isinstance(image.image_id, str) and quoted in known
            listed[quoted if is_quoted else str(image.image_id)].append(image)
        unused = [name for name in listed if name not in known]
        hint = f". Ids that match no sample: {some(unused, 3)}" if unused else ""
        if len(unused) == len(listed) > 0:
            hint += ". Is it a prediction for another split?"
        images, problems = {}, []
        for name in names:
            found = listed.get(name, [])
            if len(found) > 1:  # an id of the truth's own type wins
                found = [i for i in found if isinstance(i.image_id, str) == self.ids_are_text] or found
            if len(found) == 1 and found[0].file_name and found[0].segments_info is not None:
                images[name] = found[0]
            elif len(found) == 1:
                problems.append(
                    Problem("bad-json", "needs both file_name and segments_info", file.name, name)
                )
            elif found:
                problems.append(
                    Problem("repeated-image", "this image_id is listed twice. Keep one", file.name, name)
                )
            else:
                problems.append(
                    Problem("missing-image", f"no annotation has this image_id{hint}", file.name, name)
                )
        return images, problems

    def _read(self, sample: Sample, blobs: list[Blob], size: Size | None) -> Segmented:
        (runs,) = read_each(blobs, lambda data: read_segments(data, self.limits, size))
        return Segmented(runs, np.frombuffer(sample.detail, np.int64).reshape(-1, LISTED + 1).copy())

    def load_truth(self, sample: Sample, blobs: list[Blob]) -> Truth:
        image = self._read(sample, blobs, None)
        listed = image.segments[:, AREA]
        is_stale = (listed != panoptic.areas(image)) & (listed != coco.UNKNOWN_AREA)
        return Truth(image, image.segments[is_stale, ID])

    def truth_warnings(self, truth: Truth) -> list[Problem]:
        if not len(truth.stale_areas):
            return []
        message = "a segment's listed area differs from its area in the PNG, which is the one used"
        return [Problem("stale-area", message, severity="warning")]

    def tally(self, truth: Truth, prediction: Sample, blobs: list[Blob]) -> Tally:
        predicted = self._read(prediction, blobs, truth.image.runs.size)
        return nonzero_tally(panoptic.match(truth.image, predicted, len(self.categories))[0])

    def draw(self, truth: Truth, prediction: Sample, blobs: list[Blob]) -> Picture:
        predicted = self._read(prediction, blobs, truth.image.runs.size)
        return drawing.segments(truth.image, predicted, self.classes, [c.color for c in self.categories])

    def outline(self, truth: Truth) -> Any:
        return truth.image.runs.size

    def blank_truth(self, outline: Any) -> Truth:
        segments = panoptic.segment_table(np.zeros((0, 4), np.int64))
        return Truth(Segmented(uniform(tuple(outline), VOID), segments), segments[:, ID])

    def cell_labels(self) -> dict[str, Sequence[str | None]]:
        return {"class": self.classes}

    def fields(self) -> dict[str, type]:
        return {name: float if name == "iou_sum" else int for name in panoptic.FIELDS}

    def summarise(self, totals: Floats) -> list[Figure]:
        return panoptic.summarise(totals, self.classes, np.array([c.isthing for c in self.categories], bool))

    def slices(self, sample: str) -> dict[str, str]:
        return {"drive": found[1]} if (found := IDD_IMAGE.match(sample)) else {}

    def unit(self, sample: str) -> tuple[str, str]:
        return next(iter(self.slices(sample).items()), ("sample", sample))
