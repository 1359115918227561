"""The Focused Building Damage set: one damaged building a sample, in undamaged surroundings."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import msgspec
import pyarrow as pa

from scorer.annotations.xbd import Building, patch
from scorer.benchmarks.base import Sample, read_each
from scorer.metrics.damage import CLASSES
from scorer.prepare import tiles
from scorer.prepare.base import Made, Preparer, Write
from scorer.prepare.blend import blend
from scorer.prepare.tiles import POST, PRE
from scorer.problems import Problem
from scorer.storage import parquet
from scorer.storage.files import Blob
from scorer.storage.text import parse_json
from scorer.storage.tree import Tree

UNDAMAGED = 1
INDEX = pa.schema(
    {"sample": pa.string(), "tile": pa.string(), "uid": pa.string(), "class": pa.string()}
    | dict.fromkeys(("x1", "y1", "x2", "y2"), pa.float64())
    | {"has_second_pre": pa.bool_()}
)


class Xfbd(Preparer, frozen=True, kw_only=True):
    swap: bool = False  # blend into the second pre-event image, and show the original as pre

    kind: ClassVar = "xfbd"
    makes_dataset: ClassVar = True
    milliseconds: ClassVar = 1000.0

    def find(self, trees: Sequence[Tree]) -> tuple[list[Sample], list[Problem]]:
        tree, *second = trees
        needs = tiles.label_needs(tree, PRE, POST) + tiles.image_needs(tree, PRE, POST)
        needs += [
            n._replace(usual_name="{}.png in --second-pre") for t in second for n in tiles.image_needs(t, PRE)
        ]
        items, problems = tiles.find_tiles(tree, needs)
        if not second:
            message = (
                "with no --second-pre, a sample's two images differ only at the damaged building, "
                "which a model can find by subtraction"
            )
            problems.append(Problem("no-second-pre", message, severity="warning"))
        return items, problems

    def make(self, item: Sample, blobs: list[Blob], write: Write) -> Made:
        import cv2

        readers = (tiles.buildings_reader(moment, self.limits) for moment in (PRE, POST))
        before, after = read_each(blobs[:2], *readers)
        damaged = [number for number, building in enumerate(after) if building.level > UNDAMAGED]
        if not damaged:
            return Made([])
        original, post, *second = read_each(blobs[2:], *[tiles.read_image] * len(blobs[2:]))
        background, shown = (
            (second[0], blobs[2]) if second and self.swap else (original, blobs[4 if second else 2])
        )
        pre_image, pre_target = bytes(shown.read()), tiles.target_png(before)
        pre_labels, post_labels = (
            parse_json(blob.read(), dict[str, Any], "a label file") for blob in blobs[:2]
        )

        rows, warnings = [], []
        for number in damaged:
            building, sample = after[number], f"{item.name}_{number:04d}"
            left, top, mask = patch(building)
            if not mask.size:
                warnings.append(tiles.empty_mask(number, blobs[1].name))
                continue
            relabelled = [other if other is building else other._replace(level=UNDAMAGED) for other in after]
            pre, focused = f"{sample}_pre_disaster", f"{sample}_post_disaster"
            write(f"images/{pre}.png", pre_image)
            write(
                f"images/{focused}.png",
                cv2.imencode(".png", blend(background, post, left, top, mask))[1].tobytes(),
            )
            write(f"labels/{pre}.json", _renamed(pre_labels, pre))
            write(f"labels/{focused}.json", _renamed(_focused(post_labels, number, building), focused))
            write(f"targets/{pre}_target.png", pre_target)
            write(f"targets/{focused}_target.png", tiles.target_png(relabelled))
            rows.append(
                [sample, item.name, building.uid, CLASSES[building.level - 1], *building.box, bool(second)]
            )
        return Made(rows, warnings)

    def finish(self, records: Mapping[str, Any], write: Write) -> list[str]:
        rows = [dict(zip(INDEX.names, row, strict=True)) for of_tile in records.values() for row in of_tile]
        write("index.parquet", parquet.to_bytes(INDEX, [pa.Table.from_pylist(rows, INDEX)]))
        return tiles.count_by_class((row["class"] for row in rows), "samples")


def _focused(labels: dict[str, Any], number: int, building: Building) -> dict[str, Any]:
    """The post-event labels, with every other building undamaged."""

    def relabelled(feature: dict[str, Any], is_kept: bool) -> dict[str, Any]:
        subtype = CLASSES[building.level - 1 if is_kept else 0]
        return feature | {"properties": (feature.get("properties") or {}) | {"subtype": subtype}}

    features = dict(labels["features"])
    features["xy"] = [relabelled(feature, place == number) for place, feature in enumerate(features["xy"])]
    if features.get("lng_lat"):
        uids = [str((feature.get("properties") or {}).get("uid", "")) for feature in features["lng_lat"]]
        kept = uids.index(building.uid) if building.uid and uids.count(building.uid) == 1 else number
        features["lng_lat"] = [relabelled(f, place == kept) for place, f in enumerate(features["lng_lat"])]
    return labels | {"features": features}


def _renamed(labels: dict[str, Any], stem: str) -> bytes:
    return msgspec.json.encode(
        labels | {"metadata": (labels.get("metadata") or {}) | {"img_name": f"{stem}.png"}}
    )
