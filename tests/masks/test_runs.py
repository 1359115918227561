import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from scorer.formats.annotations.xbd import Building, rasterise, shapes_of
from scorer.masks.components import components
from scorer.masks.coverage import coverage
from scorer.masks.overlap import combine, overlap
from scorer.masks.resize import resize, sources
from scorer.masks.runs import from_array
from tests.support.files import blobs


def maps(count=300):
    for seed in range(count):
        rng = np.random.default_rng(seed)
        size, noise = rng.integers(1, 140, 2), rng.choice([0, 0.02, 1])
        yield rng, blobs(rng, *size, noise=noise), blobs(rng, *size, noise=noise)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, np.int16, np.uint32, np.int64, ">u2"])
def test_arrays_survive_as_runs(dtype):
    for _, a, _ in maps(40):
        pixels = (a - 1).astype(dtype).T if np.dtype(dtype).kind == "i" else a.astype(dtype)
        assert np.array_equal(from_array(pixels).to_array(), pixels)


def test_resizing_is_pillows():
    for rng, a, _ in maps():
        size = tuple(rng.integers(1, 200, 2).tolist())
        expected = Image.fromarray(a.astype(np.uint8)).resize(size, Image.NEAREST)
        assert np.array_equal(resize(from_array(a), size).to_array(), expected)


@pytest.mark.parametrize(
    ("old", "new", "total"), [(1280, 1920, 1227755), (720, 1080, 388289), (227, 128, 14464)]
)
def test_ties_fall_as_the_running_sum_has_them(old, new, total):
    assert sources(old, new).sum() == total


def test_overlap_counts_each_pair():
    for _, a, b in maps():
        pairs, counts = np.unique(np.column_stack([a.ravel(), b.ravel()]), axis=0, return_counts=True)
        assert (
            sorted(overlap(from_array(a), from_array(b)).tolist())
            == np.column_stack([pairs, counts]).tolist()
        )


def test_overlap_holds_any_number_of_pairs():
    ids = np.arange(90_000).reshape(300, 300)
    table = overlap(from_array(ids * 150), from_array(-ids))
    assert np.array_equal(table, np.column_stack([ids.ravel() * 150, -ids.ravel(), np.ones(90_000)]))


def test_combine_looks_each_pixel_up():
    for rng, a, b in maps(100):
        table = rng.integers(0, 3, (5, 5), np.int32)
        assert np.array_equal(combine(from_array(a), from_array(b), table).to_array(), table[a, b])


def test_components_are_scipys():
    for rng, a, _ in maps():
        a = a * (rng.random(a.shape) < rng.choice([0.4, 1]))
        runs, (expected, count) = from_array(a), ndimage.label(a, np.ones((3, 3)))
        found = components(runs, 5)
        assert np.array_equal(found.spans.stops, runs.ends[runs.values != 0])
        numbers = np.zeros_like(runs.values)
        numbers[runs.values != 0] = found.owners + 1
        assert np.array_equal(runs.with_values(numbers).to_array(), expected)
        boxes = [[x.start, y.start, x.stop - 1, y.stop - 1] for y, x in ndimage.find_objects(expected)]
        assert found.boxes.tolist() == boxes
        pixels = np.bincount((expected * 5 + a).ravel(), minlength=5 * count + 5).reshape(-1, 5)
        assert np.array_equal(found.pixels, pixels[1:])


def random_buildings(rng):
    return [Building("", 1, rng.uniform(-20, 160, (rng.integers(3, 8), 2))) for _ in range(4)]


@pytest.mark.parametrize("by_column", [False, True])
def test_each_building_keeps_the_pixels_that_it_has_alone(by_column):
    for rng, a, _ in maps(100):
        buildings, size = random_buildings(rng), a.shape[::-1]
        pixels, owners = shapes_of(buildings, size, by_column).pixels()
        for number, building in enumerate(buildings):
            alone = rasterise([building], size)
            assert np.array_equal(pixels[owners == number], np.flatnonzero(alone.T if by_column else alone))


def test_coverage_counts_the_pixels_under_each_shape():
    for rng, a, _ in maps(100):
        a = a * (rng.random(a.shape) < rng.choice([0.4, 1]))
        buildings, size = random_buildings(rng), a.shape[::-1]
        labels, count = ndimage.label(a, np.ones((3, 3)))
        found = coverage(shapes_of(buildings, size, False), components(from_array(a), 5))
        shared = np.zeros((len(buildings), count), int)
        shared[found.shapes, found.components] = found.shared
        for number, building in enumerate(buildings):
            is_under = (rasterise([building], size) > 0) & (a > 0)
            assert np.array_equal(shared[number], np.bincount(labels[is_under] - 1, minlength=count))
            assert np.array_equal(found.pixels[number], np.bincount(a[is_under], minlength=5))
