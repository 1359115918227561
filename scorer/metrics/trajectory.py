"""Trajectory error: fit an estimate to the true route, then measure on the sphere."""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from scorer.arrays import Floats, defined_mean, ratio
from scorer.metrics.figures import Figure, split_last
from scorer.problems import refusal

RADIUS = 6378137.0
FIELDS = ("routes", "rows", "error_sum", "mean", "rmse", "median", "max", "end", "script_mean")

# A straight route leaves the roll about its axis free, which moves no point.
warnings.filterwarnings("ignore", "Optimal rotation is not uniquely")


@cache
def _mercator() -> Any:
    from pyproj import Proj

    return Proj(proj="merc", R=RADIUS, over=True)


class Route(NamedTuple):
    degrees: Floats  # latitude, longitude
    metres: Floats  # east, north and up from the start, true to scale there
    origin: Floats
    scale: float

    @classmethod
    def from_fixes(cls, fixes: Floats) -> "Route":
        """From rows of latitude, longitude and altitude."""
        latitude, longitude = fixes[:, 0], np.unwrap(fixes[:, 1], period=360)
        scale = np.cos(np.radians(latitude[0]))
        east, north = _mercator()(longitude, latitude)
        points = np.array([scale * east, scale * north, fixes[:, 2]]).T  # whole columns are faster
        return cls(np.array([latitude, longitude]).T, points - points[0], points[0], scale)

    def to_degrees(self, metres: Floats) -> Floats:
        east, north, _ = ((metres + self.origin) / self.scale).T
        return np.array(_mercator()(east, north, inverse=True)[::-1]).T


def fit(estimate: Floats, route: Route) -> Floats:
    """The estimate under the rotation, scale and shift that bring it nearest (Umeyama, 1991)."""
    from scipy.spatial.transform import Rotation

    x = np.ldexp(estimate, -np.frexp(np.abs(estimate).max())[1])  # any unit, without overflow
    x -= x[0]  # first, so that a far origin costs no digits
    if not x.any():
        message = "never moves, so it cannot be fitted to the route. Give the position at each time"
        raise refusal("stationary", message)
    x -= x.mean(axis=0)
    x /= np.abs(x).max()
    # Aligning the axes with the covariance is aligning all the points, at less cost.
    covariance = x.T @ route.metres  # x is centred, so the route need not be
    rotation = Rotation.align_vectors(covariance, np.eye(3))[0].as_matrix()
    scale = np.trace(rotation @ covariance) / (x * x).sum()
    fitted: Floats = (scale * rotation @ x.T).T + route.metres.mean(axis=0)
    return fitted


def haversine(a: Floats, b: Floats) -> Floats:
    """Metres between rows of latitude and longitude in radians.

    Not pyproj's Geod, which refuses the impossible latitudes that `script_error` is defined on.
    """
    north, east = np.sin((b - a).T / 2) ** 2
    h = np.clip(north + np.cos(a[:, 0]) * np.cos(b[:, 0]) * east, 0, 1)
    metres: Floats = 2 * RADIUS * np.arctan2(np.sqrt(h), np.sqrt(1 - h))
    return metres


def errors(true_degrees: Floats, degrees: Floats) -> Floats:
    return haversine(np.radians(true_degrees), np.radians(degrees))


def count(route: Route, estimate: Floats) -> Floats:
    """One route's FIELDS."""
    degrees = route.to_degrees(fit(estimate, route))
    error = errors(route.degrees, degrees)
    script_error = haversine(route.degrees, degrees)  # the script takes degrees for radians
    spread = np.sqrt(np.mean(error**2)), np.median(error), error.max(), error[-1]
    return np.array([1, len(error), error.sum(), error.mean(), *spread, script_error.mean()])


def summarise(totals: Floats, routes: Sequence[str]) -> list[Figure]:
    times, rows, error_sum, mean, rmse, median, worst, end, script = split_last(totals, len(FIELDS))

    def over_routes(values: Floats, weights: Floats) -> Floats:
        return ratio(defined_mean(values), defined_mean(weights))

    per_route = {
        "error_m": mean,
        "rmse_m": rmse,
        "median_error_m": median,
        "max_error_m": worst,
        "end_error_m": end,
        "script_error": script,
    }
    return [
        Figure("error_m", over_routes(mean, times)),
        Figure("error_m_pooled", over_routes(error_sum, rows)),
        Figure("script_error", over_routes(script, times)),
        *(Figure(name, ratio(values, times), routes) for name, values in per_route.items()),
    ]
