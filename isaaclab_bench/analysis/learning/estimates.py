"""Statistics over seeds: the median of times that some never reached, rliable's two figures, and who is ahead."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from isaaclab_bench.analysis.intervals import Sample, difference_margin
from isaaclab_bench.analysis.learning.result import LearningEstimate

LEVEL = 0.95
_RESAMPLES = 10_000


@dataclass(frozen=True)
class Time:
    """A seed's time to the target, or the time that it had gone without. That is infinite for one that never will."""

    at_least: float
    is_reached: bool

    @property
    def at_most(self) -> float:
        return self.at_least if self.is_reached else math.inf


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _kaplan_meier_median(times: Sequence[Time]) -> float | None:
    """Where the curve rests on one half, take the middle of that stretch, as the plain median does."""
    from scipy import stats

    if not (reached := [time.at_least for time in times if time.is_reached]):
        return None
    others = [min(time.at_least, max(reached)) for time in times if not time.is_reached]
    curve = stats.ecdf(stats.CensoredData(uncensored=reached, right=others)).sf
    ends = [curve.quantiles[curve.probabilities < 0.5 + margin] for margin in (1e-9, -1e-9)]
    return float(ends[0][0] + ends[1][0]) / 2 if ends[1].size else None


def median_time(times: Sequence[Time], *, ended_by_success: bool = False) -> LearningEstimate:
    """Return the Kaplan-Meier median, between two order statistics that hold whatever the unfinished seeds would do.

    Kaplan-Meier takes a seed that ended early for one like the others. With `ended_by_success` it was not, and there is
    a median only if those seeds have no say in it.
    """
    from scipy import stats

    least, most = sorted(time.at_least for time in times), sorted(time.at_most for time in times)
    floor = statistics.median(least)
    value = None if ended_by_success and floor != statistics.median(most) else _kaplan_meier_median(times)
    more_than = _finite(floor) if value is None else None
    if len(times) < 2:
        return LearningEstimate(value, None, None, None, more_than)
    levels = 1 - 2 * stats.binom.cdf(np.arange(len(times) // 2), len(times), 0.5)
    cut = max(int((levels >= LEVEL).sum()) - 1, 0)
    return LearningEstimate(value, _finite(least[cut]), _finite(most[-1 - cut]), float(levels[cut]), more_than)


def _percentile_interval(value: float, resampled: NDArray[np.float64]) -> LearningEstimate:
    low, high = np.quantile(resampled, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
    return LearningEstimate(value, low, high, LEVEL)


def interquartile_mean(scores: Sequence[float]) -> LearningEstimate:
    from scipy import stats

    value = float(stats.trim_mean(scores, 0.25))
    if len(scores) < 2:
        return LearningEstimate(value, None, None, None)
    resamples = np.random.default_rng(0).choice(sorted(scores), (_RESAMPLES, len(scores)))
    return _percentile_interval(value, stats.trim_mean(resamples, 0.25, axis=1))


def probability_of_improvement(scores: Sequence[float], others: Sequence[float]) -> LearningEstimate:
    """Return Mann and Whitney's U over the number of pairs. The two sides are resampled apart."""
    wins = (1 + np.sign(np.subtract.outer(sorted(scores), sorted(others)))) / 2
    if min(wins.shape) < 2:
        return LearningEstimate(float(wins.mean()), None, None, None)
    generator = np.random.default_rng(0)
    mine, theirs = (generator.multinomial(count, [1 / count] * count, _RESAMPLES) for count in wins.shape)
    return _percentile_interval(float(wins.mean()), ((mine @ wins) * theirs).sum(axis=1) / wins.size)


def is_lower(values: Sequence[float], others: Sequence[float]) -> bool:
    """Say whether the values are lower than the others beyond chance, by a two-sided test at 5%.

    It is Mann and Whitney's, which three seeds a side can never pass. So few must all be lower, and pass a t-test.
    """
    from scipy import stats

    alpha = 1 - LEVEL
    if min(len(values), len(others)) < 2:
        return False
    if 2 / math.comb(len(values) + len(others), len(values)) <= alpha:
        ranks = stats.rankdata([*values, *others])
        test = stats.mannwhitneyu(ranks[: len(values)], ranks[len(values) :], alternative="less")
        return bool(test.pvalue <= alpha / 2)
    # A crash says nothing of how far behind a seed was, so it is no figure for a t-test.
    if max(values) >= min(others) or not (measured := list(filter(math.isfinite, others))):
        return False
    mine, theirs = Sample.of(values), Sample.of(measured)
    margin = difference_margin(mine, theirs, alpha)
    return margin is not None and theirs.mean - mine.mean > margin


def is_sooner(times: Sequence[Time], others: Sequence[Time]) -> bool:
    """Each seed that did not get there counts against the claim: one of ours as never, and one of theirs as at once."""

    def logs(values: Sequence[float]) -> list[float]:
        return [math.log(value) if value else -math.inf for value in values]

    return is_lower(logs([time.at_most for time in times]), logs([time.at_least for time in others]))
