"""The mean of repeats, and Student's t intervals. One process is one sample."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from isaaclab_bench.analysis.runs import Run

ALPHA = 0.01
"""This is the chance that any deciding interval of a comparison misses. Half of it is that of a false alarm."""
LARGEST = 1e100
"""A file can hold figures beyond this, whose squares overflow. They are no measurements."""


@dataclass(frozen=True)
class Sample:
    count: int
    mean: float
    variance: float
    """It is 0 for a single value, which has no spread."""

    @classmethod
    def of(cls, values: Sequence[float]) -> Sample:
        mean = statistics.fmean(values)
        squares = math.fsum((value - mean) * (value - mean) for value in values)
        return cls(len(values), mean, squares / max(len(values) - 1, 1))


def critical_t(degrees_of_freedom: float, alpha: float) -> float:
    """Return t for a two-sided interval that misses with the probability `alpha`."""
    from scipy.special import stdtrit  # Not at the top: commands that need no interval start faster without SciPy.

    return -float(stdtrit(degrees_of_freedom, alpha / 2))


def mean_margin(sample: Sample, alpha: float) -> float | None:
    """Return half the interval of a mean."""
    if sample.count < 2:
        return None
    return critical_t(sample.count - 1, alpha) * math.sqrt(sample.variance / sample.count)


def difference_margin(first: Sample, second: Sample, alpha: float) -> float | None:
    """Return half the interval of a difference of means: the wider of Student's and Welch's.

    Student's is too narrow where the spreads differ, and Welch's where one side has very few runs. A single run
    borrows the other side's spread.
    """
    sides = (first, second)
    if (freedom := first.count + second.count - 2) < 1:
        return None
    pooled = sum((side.count - 1) * side.variance for side in sides) / freedom
    student = critical_t(freedom, alpha) * math.sqrt(pooled * sum(1 / side.count for side in sides))
    total = sum(side.variance / side.count for side in sides)
    if not 0 < total < math.inf or min(first.count, second.count) < 2:
        return student
    freedom_welch = 1 / sum((side.variance / side.count / total) ** 2 / (side.count - 1) for side in sides)
    return max(student, critical_t(freedom_welch, alpha) * math.sqrt(total))


@dataclass(frozen=True)
class MeanInterval:
    """The mean of some runs, with its 95% interval if there are several."""

    count: int
    mean: float
    low: float | None
    high: float | None
    deviation: float | None = None


def mean_interval(values: Sequence[float]) -> MeanInterval:
    sample = Sample.of(values)
    if (margin := mean_margin(sample, 0.05)) is None:
        return MeanInterval(sample.count, sample.mean, None, None)
    return MeanInterval(
        sample.count, sample.mean, sample.mean - margin, sample.mean + margin, math.sqrt(sample.variance)
    )


def in_range(value: float | None) -> float | None:
    return value if value is not None and abs(value) < LARGEST else None


def values_of(runs: Sequence[Run], metric: str) -> list[float]:
    """Return the metric's value in each run that completed and measured it."""
    return [value for run in runs if run.status == "completed" and (value := in_range(run.value(metric))) is not None]


def mean_of(runs: Sequence[Run], metric: str) -> MeanInterval | None:
    """Return the mean over the repeats of one workload, or None if none has a value."""
    return mean_interval(values) if (values := values_of(runs, metric)) else None
