"""How often `learning` names a winner, and how often its intervals hold, in a seeded simulation."""

from __future__ import annotations

import statistics
from collections.abc import Iterator

import numpy as np

from benchmarks.figures import Figure
from isaaclab_bench.analysis.learning.estimates import Time, interquartile_mean, is_sooner, median_time

_TRIALS = 1000
_SPREAD = 0.15


def _winners(seeds: int, ratio: float) -> float:
    drawn = np.random.default_rng(0).lognormal(0, _SPREAD, (_TRIALS, 2, seeds)) * [[1], [ratio]]
    pairs = ([[Time(value, True) for value in side] for side in pair] for pair in drawn)
    return statistics.fmean(is_sooner(first, second) or is_sooner(second, first) for first, second in pairs)


def _intervals(seeds: int) -> Iterator[Figure]:
    scores = np.random.default_rng(0).normal(0, 1, (_TRIALS, seeds))
    medians = [median_time([Time(value, True) for value in np.exp(each)]) for each in scores]
    holds = statistics.fmean((each.low or 0) <= 1 <= (each.high or np.inf) for each in medians)
    yield Figure(f"{seeds} seeds: the median's interval holds", holds, "share", at_least=(medians[0].level or 1) - 0.03)
    means = (interquartile_mean(each.tolist()) for each in scores)
    holds = statistics.fmean((each.low or 0) <= 0 <= (each.high or 0) for each in means)
    yield Figure(f"{seeds} seeds: the IQM's interval holds", holds, "share", at_least=0.9 if seeds >= 10 else 0.7)


def figures(device: str) -> Iterator[Figure]:
    for seeds in (2, 3, 5):
        yield Figure(f"{seeds} seeds: a winner among equals", _winners(seeds, 1), "share", at_most=0.05)
        yield Figure(f"{seeds} seeds: a winner at 1.5 times the time", _winners(seeds, 1.5), "share", detail="no bound")
        least = 0.9 if seeds > 2 else 0.2
        yield Figure(f"{seeds} seeds: a winner at twice the time", _winners(seeds, 2), "share", at_least=least)
    for seeds in (3, 10):
        yield from _intervals(seeds)
