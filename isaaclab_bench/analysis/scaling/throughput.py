"""The smallest number of envs that gives nearly the best throughput. `scale` and `sweep` share this judgement."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from isaaclab_bench.analysis.scaling.curves import Cost, Curves

ENOUGH_OF_THE_BEST = 0.95
_SURELY_OF_THE_BEST = 0.88

_LEAST_GAIN = 1.05
_LEAST_SHARE_OF_ENVS = 0.1
_RISK = 0.05
_MOST_FITTED_COUNTS = 128

ScalingVerdict = Literal["flat", "still_rising", "inconclusive"]


@dataclass(frozen=True)
class Throughput:
    verdict: ScalingVerdict
    num_envs: int
    low: int
    """With `high`, this is the count's 90% interval."""
    high: int
    share_of_best: float
    best_num_envs: int
    """Of the measured counts, the curve is highest at this one."""
    has_levelled: bool
    """The last two doublings together gained less than 5%."""
    is_fitted: bool
    """One smooth curve explains the runs."""
    step: Cost
    """It is fitted to the counts up to the best one."""
    shows_per_env: bool
    """The envs take enough of the largest count's step for their cost to be more than noise."""
    step_error: float
    """This is the largest factor by which a measured step differs from it."""


def _spread_out(samples: Mapping[int, Sequence[float]]) -> Mapping[int, Sequence[float]]:
    """The fit takes memory for each shape at each count, so of a sweep's thousands it gets a spread."""
    if len(samples) <= _MOST_FITTED_COUNTS:
        return samples
    counts = np.array(sorted(samples))
    places = np.searchsorted(counts, np.geomspace(counts[0], counts[-1], _MOST_FITTED_COUNTS))
    return {count: samples[count] for count in counts[np.minimum(places, counts.size - 1)].tolist()}


def judge_throughput(
    samples: Mapping[int, Sequence[float]], choices: Sequence[int] = (), reach: int = 0
) -> Throughput | None:
    """Judge the FPS of each run, by count. Return None for fewer than two counts.

    The answer is a measured count, or one of `choices` between them. `reach` is the largest count that could run.
    """
    if len(samples) < 2:
        return None
    curves, smallest, largest = Curves(_spread_out(samples)), min(samples), max(samples)
    counts = np.array(sorted({*samples, *(count for count in choices if smallest < count < largest)}))
    fps = curves.at(counts)
    fps -= (top := fps[:, -1:].copy())
    measured = fps[:, np.isin(counts, curves.counts)]
    usual = np.median(measured, axis=0)
    earlier = usual[curves.counts <= largest / 4]
    has_levelled = bool(earlier.size and -earlier.max() < math.log(_LEAST_GAIN))
    best = fps.max(axis=1, keepdims=True)
    if has_levelled:  # Else the answer would depend on where the doubling happened to stop.
        best = np.maximum(best, curves.at([max(reach, largest)]) - top)
    shares = np.exp(fps - best)
    firsts = ((shares >= ENOUGH_OF_THE_BEST) | (counts == largest)).argmax(axis=1)
    low, first, high = np.quantile(firsts, [_RISK, 0.5, 1 - _RISK], method="inverted_cdf")

    before = max(int(np.sum(curves.counts <= largest / 2)) - 1, 0)
    verdict: ScalingVerdict = "inconclusive"
    if counts[first] > curves.counts[before] and np.median(shares[:, -1]) >= ENOUGH_OF_THE_BEST:
        if np.quantile(measured[:, before], 1 - _RISK) < 0:
            verdict = "still_rising"
    elif np.quantile(shares[:, first], _RISK) >= _SURELY_OF_THE_BEST and (
        low >= first - 1 or counts[low] >= counts[first] / 2
    ):
        verdict = "flat"
    best_count = int(curves.counts[usual.argmax()])
    step, error = curves.step_cost(best_count)
    return Throughput(
        verdict=verdict,
        num_envs=int(counts[first]),
        low=int(counts[low]),
        high=int(counts[high]),
        share_of_best=float(np.median(shares[:, first])),
        best_num_envs=best_count,
        has_levelled=has_levelled,
        is_fitted=curves.is_fitted,
        step=step,
        shows_per_env=step.per_env * largest >= _LEAST_SHARE_OF_ENVS * step.at(largest),
        step_error=math.exp(error),
    )
