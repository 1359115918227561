"""Seeded random inputs, scored here and by other evaluators."""

import re

import numpy as np
import pytest

import scorer
from scorer.demo import challenge
from tests.support.files import blobs, png, put

for name in "vernier", "hotcoco", "evo", "cityscapesscripts":
    pytest.importorskip(name, reason="the peers come with the `dev` extra")

from cityscapesscripts.evaluation import evalPixelLevelSemanticLabeling as cityscapes  # noqa: E402

from perf import peers  # noqa: E402


def figures(benchmark, home):
    return scorer.score(benchmark, home / "gt", home / "pred").entries[0].figures()


@pytest.mark.parametrize("seed", range(3))
def test_cityscapes(tmp_path, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    for n in range(12):
        regions = blobs(rng, 90, 131, 60)
        truth = rng.integers(0, 34, 60)[regions]
        instances = np.where((truth >= 24) & (regions % 7 > 0), truth * 1000 + regions, truth)
        prediction = np.where(blobs(rng, 90, 131, 3) > 0, truth, blobs(rng, 90, 131, 34))
        name = f"x/x_000000_{n:06d}_gtFine_labelIds.png"
        put(tmp_path, {f"gt/{name}": png(truth), f"pred/{name}": png(prediction)})
        put(tmp_path, {f"gt/{name.replace('label', 'instance')}": png(instances, np.uint16)})
    ours = figures("cityscapes-semantic", tmp_path)

    monkeypatch.setattr(np, "in1d", np.isin, raising=False)  # which it still calls, and NumPy has dropped
    cityscapes.args.quiet, cityscapes.args.exportFile = True, str(tmp_path / "official.json")
    lists = (sorted(map(str, (tmp_path / side).rglob("*labelIds.png"))) for side in ("pred", "gt"))
    official = cityscapes.evaluateImgLists(*lists, cityscapes.args)
    averages = {
        "miou": "Classes",
        "iiou": "InstClasses",
        "miou_category": "Categories",
        "iiou_category": "InstCategories",
    }
    for metric, theirs in averages.items():
        assert ours[metric] == pytest.approx(official[f"averageScore{theirs}"], abs=1e-12)
    for path in (tmp_path / "gt").rglob("*instanceIds.png"):
        path.unlink()
    for peer in peers.vernier_miou, peers.hotcoco_miou:
        assert ours["miou"] == pytest.approx(peer(tmp_path / "gt", tmp_path / "pred", 34), abs=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_panoptic_quality(tmp_path, seed):
    for side, error in ("gt", None), ("pred", 0.4 + seed):
        files = challenge.panoptic_files(6, error, seed)
        numbered = re.sub(
            rb'id":"\d_0*(\d+)_[^"]*"', rb'id":\1', files["panoptic.json"]
        )  # hotcoco takes no text ids
        put(tmp_path / side, files | {"panoptic.json": numbered})
    for peer in peers.vernier_pq, peers.hotcoco_pq:
        assert figures("idd-panoptic", tmp_path)["pq"] == pytest.approx(
            peer(tmp_path / "gt", tmp_path / "pred"), abs=1e-12
        )


@pytest.mark.parametrize("seed", range(3))
def test_trajectory_error(tmp_path, seed):
    put(tmp_path / "gt", challenge.route_files(3, None, 0, 400))
    put(tmp_path / "pred", challenge.route_files(3, 1 + 5 * seed, seed, 400))
    (on_the_map,) = peers.evo_errors(tmp_path / "gt", [tmp_path / "pred"])
    # Over 300 m, the map's scale and the sphere's differ by 1.5e-5 at most.
    assert figures("idd-localization", tmp_path)["error_m"] == pytest.approx(on_the_map, rel=2e-5)
