import numpy as np

from scorer.masks.runs import from_array
from scorer.masks.shapes import Shapes, edges_of
from scorer.metrics import objects
from scorer.metrics.boxes import BoxIndex, Regions
from scorer.metrics.tile import Objects, fold_prediction, objects_of_mask


def made(*rows, scores=None):
    table = np.array(rows, float).reshape(-1, 5)
    return Objects(table[:, :4].copy(), table[:, 4].astype(int), scores and np.array(scores, float))


def counts(truth, predicted):
    return objects.match(truth, predicted).counts.T.tolist()


def random_boxes(rng, count, spread):
    corners = rng.uniform(-spread, spread, (count, 2))
    return np.hstack(
        [corners, corners + rng.exponential(spread, (count, 1)) * rng.uniform(0.2, 1, (count, 2))]
    )


def test_an_iou_of_exactly_a_half_is_no_match():
    truth = made([0, 0, 9, 9, 1])  # 10 x 10
    assert counts(truth, made([0, 0, 9, 4, 1]))[0] == [0, 1, 1]
    assert counts(truth, made([0, 0, 9, 5, 1]))[0] == [1, 0, 0]


def test_a_wrong_class_is_found_but_uses_up_no_truth():
    found = counts(made([0, 0, 9, 9, 1]), made([0, 0, 9, 9, 2], [0, 0, 9, 8, 1], scores=[0.9, 0.1]))
    assert found[:3] == [[1, 1, 0], [1, 0, 0], [0, 1, 0]]


def test_the_higher_score_chooses_first_and_then_the_last_listed():
    truth = made([0, 0, 9, 9, 1], [4, 0, 13, 9, 1])
    either, only_the_first = [1, 0, 10, 9, 1], [0, 0, 8, 9, 1]
    assert counts(truth, made(either, only_the_first, scores=[0.9, 0.1]))[0] == [1, 1, 1]
    assert counts(truth, made(either, only_the_first))[0] == [2, 0, 0]


def test_unclassified_truth_excuses_predictions_only_by_class():
    truth = made([0, 0, 4, 10, 0], [4, 0, 6, 10, 0])  # together they cover 60 % of the prediction
    found = counts(truth, made([0, 0, 10, 10, 3]))
    assert (found[0], found[3]) == ([0, 1, 2], [0, 0, 0])
    assert counts(truth, made([0, 0, 12, 10, 3]))[3] == [0, 1, 0]


def test_votes_skip_zeros_and_tie_low():
    localization = from_array(np.array([[1, 1, 1, 1, 1, 0, 1, 0, 0], [0, 0, 0, 0, 0, 0, 0, 0, 1]]))
    levels = from_array(np.array([[0, 0, 0, 4, 2, 3, 0, 3, 3], [1, 1, 1, 1, 1, 1, 1, 1, 4]]))
    found = objects_of_mask(fold_prediction(localization, levels))
    assert found.classes.tolist() == [2, 0, 4]
    assert found.boxes.tolist() == [[0, 0, 4, 0], [6, 0, 6, 0], [8, 1, 8, 1]]


def test_the_index_finds_what_trying_every_pair_finds():
    matched = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        truth, predicted = (random_boxes(rng, 150, 0.5 * 1.2**seed if seed < 50 else 9) for _ in range(2))
        a, b = predicted[:, None], truth[None]
        shared = np.clip(np.minimum(a, b)[..., 2:] - np.maximum(a, b)[..., :2] + 1, 0, None).prod(axis=2)
        iou = shared / (sum((x[..., 2:] - x[..., :2] + 1).prod(axis=2) for x in (a, b)) - shared)
        pairs = BoxIndex(truth).matching(predicted)
        assert sorted(zip(*pairs[:2], strict=True)) == list(zip(*np.nonzero(iou > 0.5), strict=True))
        matched += len(pairs.iou)
    assert matched > 1000


def test_covered_area_is_that_of_painting_the_regions():
    for seed in range(50):
        rng = np.random.default_rng(seed)
        boxes, regions = (np.clip(random_boxes(rng, n, 15).round() + 15, 0, 60) for n in (40, 8))
        canvas = np.zeros((60, 60), bool)
        for x1, y1, x2, y2 in regions.astype(int):
            canvas[y1:y2, x1:x2] = True
        parts = [canvas[y1:y2, x1:x2] for x1, y1, x2, y2 in boxes.astype(int)]
        assert Regions(regions).mostly_cover(boxes).tolist() == [2 * part.sum() > part.size for part in parts]


def test_mask_iou_is_that_of_the_pixels():
    rng = np.random.default_rng(0)
    masks = rng.random((2, 30, 6, 7)) < 0.75
    truth, predicted = (Shapes.of_edges([edges_of(from_array(mask)) for mask in side]) for side in masks)
    iou = (masks[1][:, None] & masks[0]).sum(axis=(2, 3)) / (masks[1][:, None] | masks[0]).sum(axis=(2, 3))
    others, own, shared = truth.overlaps(predicted, 0.5)
    ious = shared / (predicted.areas[others] + truth.areas[own] - shared)
    assert sorted(pair for pair in zip(others, own, ious, strict=True) if pair[2] > 0.5) == [
        (p, t, iou[p, t]) for p, t in zip(*np.nonzero(iou > 0.5), strict=True)
    ]
