"""A benchmark that does what a file's folder tells it to, for testing what the engine survives."""

import os
import time
from pathlib import Path

from scorer.benchmarks.dataset import Dataset
from scorer.benchmarks.semantic import Semantic


class Saboteur(Semantic, frozen=True, kw_only=True, dict=True):
    def tally(self, truth, prediction, blobs):
        order = Path(prediction.files[0].uri).parent.name if prediction.name == "3" else ""
        if order == "crash":
            os._exit(1)
        if order == "hang":
            time.sleep(3600)
        if order == "bug":
            raise ZeroDivisionError("planted")
        return super().tally(truth, prediction, blobs)


def benchmark():
    return Saboteur(name="saboteur", description="A plug-in", dataset=Dataset(classes=["a", "b", "c"]))
