"""IDD label, instance and colour maps, and the panoptic truth."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, ClassVar

import msgspec
import numpy as np

from scorer.benchmarks.layout import no_samples
from scorer.benchmarks.reader import Files
from scorer.benchmarks.samples import Sample
from scorer.formats.annotations import idd
from scorer.formats.annotations.idd import PER_CLASS, VOID, IdType, Label
from scorer.formats.png.decode import RGB, RGBA
from scorer.formats.png.encode import encode
from scorer.masks.components import region_boxes
from scorer.masks.resize import resize
from scorer.masks.runs import RunMap
from scorer.prepare.base import Made, Preparer, Write
from scorer.problems import Problem
from scorer.storage.tree import Tree

POLYGONS = re.compile(r"(.*_gt[^/]*)_polygons\.json", re.IGNORECASE)
PANOPTIC_SIZE = 1280, 720
PANOPTIC_SPLITS = ("train", "val")  # these get a listing even if they have no images
COLOUR_SPREAD = 30


class IddMaps(Preparer, frozen=True, kw_only=True):
    id_types: tuple[IdType, ...] = ("level3Id",)
    colour: bool = False
    instance: bool = False
    panoptic: bool = False

    kind: ClassVar = "idd"
    unit: ClassVar = "frames"

    def find(self, trees: Sequence[Tree]) -> tuple[list[Sample], list[Problem]]:
        items = [
            Sample(found[1], {"polygons": file})
            for file in trees[0].files
            if (found := POLYGONS.fullmatch(file.name))
        ]
        if not items:
            raise no_samples(trees[0], "polygon file such as gtFine/val/0/frame_gtFine_polygons.json")
        return items, []

    def make(self, item: Files, write: Write) -> Made:
        scene = item.read("polygons", idd.read_scene, self.limits)
        with_instances = self.instance or self.panoptic
        instances = {kind: idd.instance_values(scene, kind) for kind in self.id_types if with_instances}
        level3 = idd.instance_values(scene, "level3Id") if self.panoptic else None
        painted = idd.paint(scene, fewest_points=3)
        for kind in self.id_types:
            write(
                f"{item.name}_label{kind}s.png", encode(idd.relabel(painted, idd.label_values(scene, kind)))
            )
        if self.colour:
            write(
                f"{item.name}_labelColors.png", encode(idd.relabel(painted, idd.colour_values(scene)), RGBA)
            )
        if with_instances and any(len(shape.points) == 2 for shape in scene.shapes):
            painted = idd.paint(scene, fewest_points=2)  # officially, lines show in instance maps only
        for kind, values in instances.items():
            write(f"{item.name}_instance{kind}s.png", encode(idd.relabel(painted, values), bits=16))
        if level3 is None:
            return Made()
        listing, name = _panoptic_names(item.name)
        ids, segments = panoptic_image(resize(idd.relabel(painted, level3), PANOPTIC_SIZE))
        write(f"{listing}/{name}", encode(ids, RGB))
        return Made(segments)

    def finish(self, records: Mapping[str, Any], write: Write) -> list[str]:
        if not self.panoptic:
            return []
        listings: dict[str, dict[str, Any]] = defaultdict(dict)
        for item, segments in records.items():
            listing, name = _panoptic_names(item)
            listings[listing][name] = segments
        for listing, images in listings.items():
            write(f"{listing}.json", panoptic_listing(images))
        return [
            f"{listing}.json lists {len(images):,} images." for listing, images in sorted(listings.items())
        ]

    def placeholders(self, records: Mapping[str, Any]) -> dict[str, bytes]:
        listings = {_panoptic_names(item)[0] for item in records if self.panoptic}
        beside = {
            re.sub("[^/]*$", f"{split}_panoptic", listing, count=1)
            for listing in listings
            if re.search("(^|/)(train|val)_panoptic$", listing)
            for split in PANOPTIC_SPLITS
        }
        return {f"{listing}.json": panoptic_listing({}) for listing in beside - listings}


def _panoptic_names(item: str) -> tuple[str, str]:
    """The listing, less `.json`, and the image's name in it."""
    split, _, frame = item.rpartition("/")
    split, _, drive = split.rpartition("/")
    name = f"{drive}_{frame}" if drive else frame
    return f"{split}_panoptic" if split else "panoptic", f"{name}_panopticlevel3Ids.png"


@cache
def _categories() -> dict[int, Label]:
    naming = [label for label in idd.labels().values() if label.is_evaluated]
    return dict(sorted({label.ids["level3Id"]: label for label in reversed(naming)}.items()))


def _segment_id(colour: Sequence[int]) -> int:
    return colour[0] + 256 * colour[1] + 65536 * colour[2]


def _shades(colour: Sequence[int]) -> Iterator[int]:
    """Ids of colours near this one, in a fixed order that scatters them."""
    side = 2 * COLOUR_SPREAD + 1
    for step in itertools.count(1):
        offsets = (step * 100_003 // side**place % side - COLOUR_SPREAD for place in range(3))
        yield _segment_id(
            [min(255, max(0, part + offset)) for part, offset in zip(colour, offsets, strict=True)]
        )


def panoptic_image(instances: RunMap) -> tuple[RunMap, list[dict[str, Any]]]:
    """Segment ids and `segments_info`, from level-3 instance values."""
    values, owners = np.unique(instances.values, return_inverse=True)
    boxes, areas = region_boxes(instances.with_values(owners.astype(np.int32)), len(values))
    taken = {0, *(_segment_id(label.colour) for label in _categories().values())}
    spare: dict[int, Iterator[int]] = {}
    ids, segments = np.zeros(len(values), np.int32), []
    for position, (value, (x1, y1, x2, y2)) in enumerate(
        zip(values.tolist(), boxes.astype(int).tolist(), strict=True)
    ):
        if value == VOID:
            continue
        category = value // PER_CLASS if value >= PER_CLASS else value
        label = _categories()[category]
        if category in spare:
            segment_id = next(shade for shade in spare[category] if shade not in taken)
        else:
            segment_id, spare[category] = _segment_id(label.colour), _shades(label.colour)
        taken.add(segment_id)
        ids[position] = segment_id
        segments.append(
            {
                "id": segment_id,
                "category_id": category,
                "area": int(areas[position]),
                "bbox": [x1, y1, x2 - x1 + 1, y2 - y1 + 1],
                "iscrowd": int(label.has_instances and value < PER_CLASS),
            }
        )
    return instances.with_values(ids[owners]), segments


def panoptic_listing(images: Mapping[str, Any]) -> bytes:
    """`images` has the segments of each file name, which is also the image's id."""
    width, height = PANOPTIC_SIZE
    return msgspec.json.encode(
        {
            "images": [{"id": name, "width": width, "height": height, "file_name": name} for name in images],
            "annotations": [{"image_id": n, "file_name": n, "segments_info": s} for n, s in images.items()],
            "categories": [
                {
                    "id": category,
                    "name": label.name,
                    "color": label.colour,
                    "supercategory": label.supercategory,
                    "isthing": int(label.has_instances),
                }
                for category, label in _categories().items()
            ],
        }
    )
