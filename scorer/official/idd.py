"""evaluate_mIoU.py and idd_lite_evaluate_mIoU.py."""

import io
import tempfile
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from scorer.api import score_one
from scorer.arrays import Array, Floats, Size, defined_mean, ratio
from scorer.benchmarks import registry
from scorer.benchmarks.idd import IddSemantic
from scorer.benchmarks.semantic import Semantic, View
from scorer.metrics import confusion
from scorer.metrics.figures import Tallies
from scorer.results.folder import Folder
from scorer.results.stored import StoredRun
from scorer.storage.store import absolute

SIZES = {720: (1280, 720), 480: (858, 480), 240: (426, 240)}
LITE_SIZES = SIZES | {128: (256, 128)}
FULL_SIZE = 1920, 1080
RULE = "-" * 45


def _tallies(name: str, gts: str, preds: str, size: Size, level_size: Size) -> tuple[Semantic, Tallies]:
    benchmark = registry.load(name)
    assert isinstance(benchmark, Semantic)
    levels = [replace(level, size=level_size) for level in benchmark.dataset.levels]
    benchmark = replace(benchmark, dataset=replace(benchmark.dataset, size=size, levels=levels))
    with tempfile.TemporaryDirectory() as out:
        (entry,) = score_one(benchmark, gts, preds, out=out).entries
        return benchmark, StoredRun.open(out).tallies(entry.name)


def _ious(benchmark: Semantic, view: View, tallies: Tallies) -> Floats:
    return confusion.iou(benchmark.view_counts(view, tallies).sum(axis=0))


def _with_misc(benchmark: Semantic, tallies: Tallies, size: Size) -> Array:
    """The square matrix whose last row and column are misc."""
    matrix = benchmark.matrices(tallies)[benchmark.grids.index(size)]
    return np.column_stack([matrix[:, :-2], matrix[:, -2:].sum(axis=1)]).astype(np.uint64)


def _merged(benchmark: Semantic, view: View, tallies: Tallies) -> Array:
    matrix = np.zeros((len(view.classes) + 1,) * 2, np.uint64)  # the spare row and column take no class
    np.add.at(
        matrix, (view.truth_of, view.predicted_of), tallies.total(benchmark.cell_count).astype(np.uint64)
    )
    return matrix[:-1, :-1]


def _block(level: int, names: Sequence[str], ious: Floats, script: float, why: str) -> list[str]:
    lines = [RULE, f"Level {level} Scores", RULE, *(f"{n}\t\t:{v}" for n, v in zip(names, ious, strict=True))]
    lines += [RULE, f"mIoU\t\t:{defined_mean(ious)}"]
    if script != defined_mean(ious):
        lines.append(f"official script ({why})\t\t:{script}")
    return [*lines, RULE]


def _save(folder: str, arrays: dict[str, Array]) -> None:
    for name, array in arrays.items():
        file = io.BytesIO()
        np.save(file, array)
        Folder(absolute(folder)).write(f"{name}.npy", file.getvalue())


def miou(gts: str, preds: str, res: int | None, folder: str) -> list[str]:
    """With no `res`, level 3 is at the published 1080p and the others at the script's 720p."""
    size = SIZES.get(res or 720, FULL_SIZE)
    benchmark, tallies = _tallies("idd-semantic", gts, preds, size if res else FULL_SIZE, size)
    assert isinstance(benchmark, IddSemantic)
    arrays, lines, tag = {}, [], res or 720
    for level, why in (1, "groups the wrong ids"), (2, "drops pixels predicted as misc"):
        view, script_view = benchmark.views[f"_level{level}"], benchmark.script_views[f"level{level}"]
        ious, script = (_ious(benchmark, which, tallies) for which in (view, script_view))
        arrays[f"cm_l{level}_{tag}"] = _merged(benchmark, view, tallies)
        arrays[f"ious_l{level}_{tag}"], arrays[f"script_ious_l{level}_{tag}"] = ious, script
        lines += _block(level, view.classes, ious, script.mean(), why)

    classes = benchmark.dataset.classes
    for label, grid in {res or 1080: benchmark.grids[0] or size, tag: size}.items():
        arrays[f"cm_{label}"] = _with_misc(benchmark, tallies, grid)
        arrays[f"ious_{label}"] = _ious(benchmark, benchmark.view({c: [c] for c in classes}, grid), tallies)
    _save(folder, arrays)
    why = "nan if a class is absent" if res else "at 720p, not 1080p"
    return lines + _block(3, classes, arrays[f"ious_{res or 1080}"], arrays[f"ious_{tag}"].mean(), why)


def lite_miou(gts: str, preds: str, res: int, folder: str) -> list[str]:
    size = LITE_SIZES.get(res, FULL_SIZE)
    benchmark, tallies = _tallies("idd-lite", gts, preds, size, size)
    matrix, ious = _with_misc(benchmark, tallies, size), _ious(benchmark, benchmark.views[""], tallies)
    with_misc = ratio(matrix.diagonal(), matrix.sum(axis=0) + matrix.sum(axis=1) - matrix.diagonal())
    arrays = {"cm": matrix, "cm_l1": matrix, "ious": ious, "ious_l1": with_misc}
    _save(folder, {f"lite_{name}_{res}": array for name, array in arrays.items()})
    lines = _block(1, benchmark.dataset.classes, ious, with_misc.mean(), "counts misc as an eighth class")
    return [*lines, str(ious), f"mIoU:\t\t\t\t{defined_mean(ious) * 100}"]
