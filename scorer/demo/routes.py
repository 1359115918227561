"""Drives with GPS, and odometry that drifts."""

from datetime import datetime, timedelta

import numpy as np
from numpy.random import Generator

from scorer.arrays import Floats
from scorer.metrics.trajectory import Route

START = 17.4455, 78.3489, 540.0
FRAME = timedelta(seconds=1 / 15)


def _path(headings: Floats, steps: Floats, heights: Floats) -> Floats:
    return np.column_stack(
        [np.cumsum(steps * np.cos(headings)), np.cumsum(steps * np.sin(headings)), heights]
    )


def drive(rng: Generator, rows: int) -> Floats:
    """Metres east, north and up: straights, joined by bends."""
    bends = np.convolve(rng.normal(0, 1.3, rows) * (rng.random(rows) < 8 / rows), np.hanning(61) / 30)[:rows]
    steps = 0.6 + 0.2 * np.sin(np.arange(rows) / 150 + rng.uniform(0, 6))
    path = _path(np.cumsum(bends) + rng.uniform(0, 6), steps, np.cumsum(rng.normal(0, 0.02, rows)))
    return np.asarray(path - path[0])


def estimated(path: Floats, error: float, rng: Generator) -> Floats:
    """In its own unit and orientation, as from a single camera."""
    east, north, _ = np.diff(path, axis=0, prepend=path[:1]).T
    veer, stretch = np.cumsum(rng.normal(0, 0.003 * error, (2, len(path))), axis=1)
    turned = _path(
        np.arctan2(north, east) + veer + rng.uniform(0, 6), np.hypot(east, north) * (1 + stretch), path[:, 2]
    )
    return turned * rng.uniform(0.05, 2)


def _csv(header: str, values: Floats, digits: int) -> bytes:
    times = (datetime(2019, 1, 1, 10) + row * FRAME for row in range(len(values)))
    rows = (
        f"{t:%H-%M-%S-%f},{a:.{digits}f},{b:.{digits}f},{c:.4f}\n"
        for t, (a, b, c) in zip(times, values.tolist(), strict=True)
    )
    return f"timestamp,{header}\n{''.join(rows)}".encode()


def truth_file(path: Floats) -> bytes:
    degrees = Route.from_fixes(np.array([START])).to_degrees(path)
    return _csv("latitude,longitude,altitude", np.column_stack([degrees, path[:, 2] + START[2]]), 9)


def prediction_file(path: Floats) -> bytes:
    return _csv("tx,ty,tz", path, 6)
