"""A paired bootstrap: every submission is scored on the same resampled test sets."""

from functools import lru_cache

import numpy as np

from scorer.arrays import Array, Floats

RESAMPLES, SEED = 1000, 2019
FEWEST_UNITS, ROUGH_BELOW = 4, 30
LEVEL = 0.95
BLOCK = 2048  # units multiplied at a time, to bound memory
GRAIN = 2.0**20


@lru_cache(maxsize=1)
def _draws(units: int) -> Array:
    """How often each resample takes each unit."""
    generator = np.random.default_rng(SEED)
    draws = np.empty((RESAMPLES, units), np.uint8)
    for row in draws:
        row[:] = np.bincount(generator.integers(units, size=units), minlength=units)
    return draws


def resampled_totals(counters: Floats, units: Array) -> Floats | None:
    """The summed counters of each resample. `units` numbers each sample's group from 0."""
    count = units.max() + 1
    if count < FEWEST_UNITS:
        return None
    order = np.argsort(units, kind="stable")
    by_unit = counters[order]
    if count < len(units):
        by_unit = np.add.reduceat(by_unit, np.searchsorted(units[order], np.arange(count)))
    used = by_unit.any(axis=0)
    # On this grain sums are exact, so no digit depends on how BLAS orders them.
    by_unit = np.round(by_unit[:, used] * GRAIN) / GRAIN
    totals = np.zeros((RESAMPLES, counters.shape[1]))
    blocks = (slice(start, start + BLOCK) for start in range(0, count, BLOCK))
    totals[:, used] = sum(_draws(count)[:, block].astype(np.float64) @ by_unit[block] for block in blocks)
    return totals


def interval(resamples: Array | None) -> tuple[float, float] | tuple[None, None]:
    """The middle 95 % of the resamples in which the figure is defined. Its ends are resamples."""
    if resamples is None or not len(defined := np.sort(resamples[~np.isnan(resamples)])):
        return None, None
    outside = int(len(defined) * (1 - LEVEL) / 2)
    return defined[outside].item(), defined[-1 - outside].item()


def ranks(merits: Floats) -> Array:
    """Within each row, 1 plus the number of higher values. Undefined values come last."""
    losses = np.where(np.isnan(merits), np.inf, -merits)
    return np.array([np.searchsorted(np.sort(row), row) + 1 for row in losses]).reshape(merits.shape)


def chance_of_beating(merit: Floats, other: Floats) -> float | None:
    """A tie counts as half."""
    lead = merit - other
    lead = lead[~np.isnan(lead)]
    return float((np.sign(lead).mean() + 1) / 2) if len(lead) else None
