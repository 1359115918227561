"""Find a submission's COCO results, and share its objects out among the samples."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from scorer.arrays import Array
from scorer.benchmarks.layout import Found
from scorer.benchmarks.names import SampleFinder
from scorer.benchmarks.pairing import uppermost
from scorer.benchmarks.samples import Sample
from scorer.formats import coco_instances as coco
from scorer.limits import FARTHEST
from scorer.problems import Problem, Refusal, about, located, refusal, some
from scorer.storage.files import File
from scorer.storage.tree import Tree

MOST_PROBLEMS = 1000  # of a kind


def find_results(tree: Tree) -> tuple[File | None, list[Problem]]:
    files = tree.ending(".json")
    if len(files) > 1 or len(tree.files) > 1:
        files = [file for file in files if coco.claims_results(tree.read(file))]
    files, warnings = uppermost(files)
    if len(files) > 1:
        raise refusal(
            "two-candidates", f"holds several COCO files: {some(f.name for f in files)}. Name or keep one"
        )
    return next(iter(files), None), warnings


def read_results(
    file: File,
    tree: Tree,
    samples: Sequence[str],
    find: SampleFinder,
    categories: Sequence[coco.Category],
    subset: bool,
    needs_scores: bool = True,
) -> Found:
    """Every sample is given, as one without objects is legal. Its detail is a `Packed`."""
    with about(file.name):
        dataset = coco.read_dataset(tree.read(file), tree.limits)
    owners, problems = find_owners(dataset, samples, find, subset)
    class_of = _class_of(dataset, categories)
    table = coco.to_table(dataset.annotations, class_of)
    problems += faults(dataset, table, owners, samples, class_of, needs_scores)
    has_masks = not dataset.annotations or bool(dataset.has_masks.any())
    if problems:  # the masks that are there are still read, so that every problem is listed
        owners[~dataset.has_masks] = -1
        table, has_masks = np.where(np.isfinite(table), table, 0), True
    predictions = []
    for name, rows in zip(samples, by_owner(owners, len(samples)), strict=True):
        try:
            tree.limits.enforce("detections", len(rows), "detections")
        except Refusal as refused:
            problems += located(refused.problems, sample=name)
            continue
        masks = segmentations(dataset, rows) if has_masks else None
        predictions.append(Sample(name, {}, coco.Packed(table[rows].tobytes(), masks).to_bytes()))
    return Found(predictions, located(problems, file=file.name))


def by_owner(owners: Array, count: int) -> list[Array]:
    """The rows of each sample, in the file's order."""
    order = np.argsort(owners, kind="stable")
    return [order[a:b] for a, b in pairwise(np.searchsorted(owners[order], np.arange(count + 1)).tolist())]


def segmentations(dataset: coco.Dataset, rows: Array) -> bytes:
    annotations = dataset.annotations
    return b"[%b]" % b",".join([annotations[row].segmentation or b"null" for row in rows.tolist()])


def find_owners(
    dataset: coco.Dataset, samples: Sequence[str], find: SampleFinder, subset: bool
) -> tuple[Array, list[Problem]]:
    """The position of each object's sample, or -1."""
    images = [annotation.image_id or annotation.image for annotation in dataset.annotations]
    files = {str(i.id): i.file_name for i in dataset.images}
    position_of = {name: n for n, name in enumerate(samples)}
    positions = {
        image: position_of.get(find(files.get(str(image), "")) or find(str(image)) or "", -1)
        for image in dict.fromkeys(images)
    }
    unknown = [image for image, position in positions.items() if position < 0]
    problems = []
    if unknown and len(unknown) == len(positions):
        message = (
            f"no image_id names a sample. It has {some(unknown, 3)}, and the truth has {some(samples, 3)}"
        )
        problems = [Problem("unknown-image", message)]
    elif not subset:
        advice = "which the truth lacks. Remove it, or pass --subset"
        problems = [Problem("unknown-image", f"names the image {image}, {advice}") for image in unknown]
    return np.fromiter(map(positions.get, images), np.int64, len(images)), problems


def _class_of(dataset: coco.Dataset, categories: Sequence[coco.Category]) -> dict[int, int]:
    """A file that names its categories as the benchmark does may number them as it likes."""
    by_name = {category.name: index for index, category in enumerate(categories)}
    if len(by_name) == len(categories) and any(category.name in by_name for category in dataset.categories):
        return {c.id: by_name[c.name] for c in dataset.categories if c.name in by_name}
    return {category.id: index for index, category in enumerate(categories)}


def faults(
    dataset: coco.Dataset,
    table: Array,
    owners: Array,
    samples: Sequence[str],
    class_of: Mapping[int, int],
    needs_scores: bool,
) -> list[Problem]:
    annotations, boxes, is_used = dataset.annotations, table[:, coco.BOX], owners >= 0
    has_mask, has_box = dataset.has_masks, ~np.isnan(boxes[:, 0])
    is_sound_box = (np.abs(boxes) < FARTHEST).all(axis=1) & (boxes[:, 2:] >= 0).all(axis=1)
    tests: list[tuple[Array, Callable[[coco.Annotation], str]]] = [
        (
            needs_scores & ~np.isfinite(table[:, coco.SCORE]),
            lambda a: f"has score {a.score}. Give a finite number",
        ),
        (
            has_box & ~is_sound_box,
            lambda a: f"has bbox {a.box}. Give a finite [x, y, width, height], not negative",
        ),
        (~has_mask & has_mask.any(), lambda _: "has no segmentation, though others have. Give all or none"),
        (~has_box & ~has_mask.any(), lambda _: "has neither bbox nor segmentation"),
    ]
    problems = [
        Problem("bad-object", f"entry {row} {describe(annotations[row])}", sample=samples[owners[row]])
        for is_bad, describe in tests
        for row in np.flatnonzero(is_bad & is_used)[:MOST_PROBLEMS].tolist()
    ]
    unknown = {
        annotations[row].category_id for row in np.flatnonzero(np.isnan(table[:, coco.CLASS]) & is_used)
    }
    if unknown:
        message = (
            f"has category_id {some(sorted(unknown))}, which is none of the benchmark's: {some(class_of)}"
        )
        if all(0 <= a.category_id < len(class_of) for a in annotations):
            message += ". If they count the classes from 0, pass --pred-ids train"
        problems.append(Problem("unknown-category", message))
    return problems
