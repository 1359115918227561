"""Annotated datasets, as `scorer prepare` and `scorer constrained` take them."""

import json

import cv2
import numpy as np

from scorer.demo import buildings, streets
from tests.support.files import blobs, png


def polygons(objects, width=64, height=36):
    """Each object is (label, points)."""
    listed = [{"label": label, "polygon": points} for label, points in objects]
    return json.dumps({"imgWidth": width, "imgHeight": height, "objects": listed})


def idd_files(frames):
    scenes = (streets.street(np.random.default_rng(frame)) for frame in range(frames))
    texts = (
        polygons([(shape.label.name, shape.points) for shape in scene.shapes], *scene.size)
        for scene in scenes
    )
    return {f"gtFine/val/{n % 2}/{n}_gtFine_polygons.json": text for n, text in enumerate(texts)}


def xbd_files(houses, tile="storm_00000000"):
    """The dataset's files for one tile, and its pre-event image of another date."""
    rng, files = np.random.default_rng(0), {}
    for moment in "pre", "post":
        files[f"labels/{tile}_{moment}_disaster.json"] = buildings.label_file(houses, moment == "post")
        photograph = buildings.photograph(houses, moment == "post", rng)
        files[f"images/{tile}_{moment}_disaster.png"] = cv2.imencode(".png", photograph)[1].tobytes()
    second = cv2.imencode(".png", buildings.photograph(houses, False, rng))[1].tobytes()
    return files, {f"{tile}_pre_disaster.png": second}


def lite_files(frames):
    """Each picture is its own labels, so an entry that copies them scores 1."""
    files = {}
    for n in range(frames):
        labels = png(blobs(np.random.default_rng(n), 227, 320, 7))
        files |= {f"gtFine/val/{n}/{n}_label.png": labels, f"leftImg8bit/val/{n}/{n}_image.png": labels}
        files[f"predictions/{n}/{n}_label.png"] = png(blobs(np.random.default_rng(n), 227, 320, 8, 0.1))
    return files
