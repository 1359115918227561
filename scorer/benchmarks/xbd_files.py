"""Find the tiles of an xBD split, and the two masks that a submission has for each."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from scorer.annotations.xbd import parse_name
from scorer.benchmarks.base import Sample, no_samples
from scorer.benchmarks.pairing import Wanted, choose
from scorer.problems import Problem, Refusal
from scorer.storage.files import File
from scorer.storage.tree import Tree

Found = dict[tuple[str, bool], list[File]]  # by tile, and whether post-disaster


def by_tile(files: Iterable[File], *roles: str | None) -> Found:
    found = defaultdict(list)
    for file in files:
        if (name := parse_name(file.base_name)) and name.role in roles:
            found[name.tile, name.is_post].append(file)
    return found


def _mask_name(tile: str, is_post: bool, role: str) -> str:
    split, _, number = tile.partition("_")
    kind = "damage" if is_post else "localization"
    if split in ("test", "hold"):
        return f"{split}_{kind}_{number}_{role}.png"
    return f"{tile}_{kind}_{role}.png" if role == "prediction" else f"{file_stem(tile, is_post)}_{role}.png"


def file_stem(tile: str, is_post: bool) -> str:
    return f"{tile}_{'post' if is_post else 'pre'}_disaster"


def find_truth(tree: Tree) -> tuple[list[Sample], bool, bool]:
    """The tiles, whether they have targets, and whether labels.

    A tile's files are its two targets or else its pre labels, then its post labels if any.
    """
    targets, labels = by_tile(tree.ending(".png"), "target"), by_tile(tree.ending(".json"), None)
    if not targets and not labels:
        raise no_samples(tree, "xBD targets (*_target.png) or labels (*_disaster.json)")
    tiles = sorted({tile for tile, _ in [*targets, *labels]})
    wanted = []
    for tile in tiles:
        for is_post in (False, True) if targets else ():
            wanted.append(Wanted(tile, _mask_name(tile, is_post, "target"), targets.get((tile, is_post), [])))
        for is_post in () if not labels else (True,) if targets else (False, True):
            wanted.append(Wanted(tile, f"{file_stem(tile, is_post)}.json", labels.get((tile, is_post), [])))
    files, problems = choose(wanted, tree)
    if problems:
        raise Refusal(*problems)
    samples = {tile: Sample(tile, []) for tile in tiles}
    for want, file in zip(wanted, filter(None, files), strict=True):
        samples[want.sample].files.append(file)
    return list(samples.values()), bool(targets), bool(labels)


def predicted_masks(tree: Tree) -> Found:
    """Files named after targets or input images count only if none is named as a prediction."""
    pngs = tree.ending(".png")
    return by_tile(pngs, "prediction") or by_tile(pngs, "target", None)


def find_masks(
    tiles: Sequence[str], tree: Tree, optional: bool
) -> tuple[list[list[File] | None], list[Problem]]:
    """For each tile its localization and damage masks; none at all if they are `optional` and absent."""
    found = predicted_masks(tree)
    if optional and not found:
        message = f"is not named like {_mask_name(tiles[0], True, 'prediction')}, so no mask is scored"
        strays = [
            Problem("unused-file", message, f.name, severity="warning") for f in tree.ending(".png")[:1]
        ]
        return [[] for _ in tiles], strays
    wanted = [
        Wanted(tile, _mask_name(tile, is_post, "prediction"), found.get((tile, is_post), []))
        for tile in tiles
        for is_post in (False, True)
    ]
    files, problems = choose(wanted, tree)
    return [list(filter(None, files[i : i + 2])) or None for i in range(0, len(files), 2)], problems
