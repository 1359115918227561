"""Two entries of one run, or the same entries in two runs."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from scorer.arrays import Floats
from scorer.metrics.figures import flatten, pick
from scorer.problems import ScorerError
from scorer.results import intervals
from scorer.results.leaderboard import ranking_metric
from scorer.results.stored import StoredRun
from scorer.storage import parquet

MOVERS = 10
SIDE_BY_SIDE = ("localization_f1", "damage_f1", "object_localization_f1", "object_f1")


class Comparison(NamedTuple):
    metric: str
    figures: pa.Table  # metric, class, a, b, difference (a less b), ci_low, ci_high
    p_a_better: float | None
    movers: pa.Table  # sample, a, b, effect: how much of the difference that sample makes


def compare_entries(stored: StoredRun, a: str, b: str, metric: str | None = None) -> Comparison:
    benchmark, grouping = stored.benchmark, stored.grouping
    metric = ranking_metric(benchmark, metric or stored.run.settings["rank_by"])
    counters = [benchmark.counters(stored.tallies(name)) for name in (a, b)]

    def figure(totals: Floats) -> Floats:
        if (values := pick(benchmark.summarise(totals), metric)) is None:
            raise ScorerError(f"{a} and {b} do not both have {metric}. Choose another with --metric")
        return values

    totals = [np.ascontiguousarray(rows).sum(axis=0) for rows in counters]
    resampled = [intervals.resampled_totals(rows, grouping.units) for rows in counters]
    stacks = [t[None] if r is None else np.vstack([t, r]) for t, r in zip(totals, resampled, strict=True)]
    (a_keys, a_values), (b_keys, b_values) = (flatten(benchmark.summarise(stack)) for stack in stacks)
    rows = []
    for key in (key for key in a_keys if key in b_keys):
        of_a, of_b = a_values[:, a_keys.index(key)], b_values[:, b_keys.index(key)]
        rows.append((*key, of_a[0], of_b[0], of_a[0] - of_b[0], *intervals.interval((of_a - of_b)[1:])))
    names = ("metric", "class", "a", "b", "difference", "ci_low", "ci_high")
    columns = list(zip(*rows, strict=True))
    sign = -1 if benchmark.lower_is_better(metric) else 1
    chance = intervals.chance_of_beating(*(sign * figure(stack)[1:] for stack in stacks))
    figures = pa.table([*columns[:2], *(parquet.nullable(np.array(c, float)) for c in columns[2:])], names)

    # What A would lose with B's prediction for just that sample.
    effects = figure(totals[0]) - figure(totals[0] - counters[0] + counters[1])
    effects[(counters[0] == counters[1]).all(axis=1)] = 0
    moved = [p for p in np.argsort(-np.abs(effects), kind="stable")[:MOVERS] if effects[p]]
    own = [parquet.nullable(figure(rows)[moved]) for rows in counters]
    samples = pa.array([grouping.samples[position] for position in moved], pa.string())
    movers = pa.table([samples, *own, parquet.nullable(effects[moved])], ("sample", "a", "b", "effect"))
    return Comparison(metric, figures, chance, movers)


def compare_runs(first: StoredRun, second: StoredRun) -> pa.Table:
    """submission, metric, class, first, second and change, for the entries that both runs scored."""
    names = [name for name in first.scored if name in second.scored]
    if not names:
        raise ScorerError("the two runs have no scored submission of the same name")
    headline = first.benchmark.headline
    wanted = (*headline, *SIDE_BY_SIDE) if "localization_f1" in headline else headline
    rows = []
    for name in names:
        before, after = (_figures(run, name) for run in (first, second))
        for key in before:
            if key in after and key[0] in wanted and (key[1] is None or key[0] in SIDE_BY_SIDE):
                rows.append((name, *key, before[key], after[key], after[key] - before[key]))
    if not rows:
        raise ScorerError(f"{first.benchmark.name} and {second.benchmark.name} have no figure in common")
    columns = list(zip(*rows, strict=True))
    numbers = (parquet.nullable(np.array(column)) for column in columns[3:])
    text = (pa.array(column, pa.string()) for column in columns[:3])
    return pa.table([*text, *numbers], ("submission", "metric", "class", "first", "second", "change"))


def _figures(stored: StoredRun, name: str) -> dict[tuple[str, str | None], float]:
    counters = np.ascontiguousarray(stored.benchmark.counters(stored.tallies(name)))
    keys, values = flatten(stored.benchmark.summarise(counters.sum(axis=0)))
    return dict(zip(keys, values.tolist(), strict=True))
