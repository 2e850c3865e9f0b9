"""Turns statistics into the aggregates of a bundle."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from numpy.typing import ArrayLike

from isaaclab_bench.measure.statistics import Durations, RunningStats, summarize
from isaaclab_bench.measure.step_reader import Breakdown
from isaaclab_bench.schema import EnvironmentStepTiming, MeanStd


def mean_std_peak(values: ArrayLike) -> MeanStd:
    """Return the mean, sample standard deviation and maximum. No values give zeros."""
    stats = summarize(values)
    return MeanStd(mean=stats.mean, std=stats.std, peak=stats.peak)


def mean_std(values: ArrayLike) -> MeanStd:
    """Return the mean and sample standard deviation. No values give zeros."""
    stats = summarize(values)
    return MeanStd(mean=stats.mean, std=stats.std)


def ema(series: Iterable[float], alpha: float) -> float:
    """Return the last value of a moving average that starts at the first value. No values give 0."""
    values = iter(series)
    average = float(next(values, 0.0))
    for value in values:
        average = alpha * value + (1 - alpha) * average
    return average


def with_mean(mean: float, std: float, peak: float | None) -> MeanStd:
    """Build an aggregate whose mean comes from totals. A peak below it missed the true peak, so it is left out."""
    if peak is not None and peak < mean:
        peak = mean if math.isclose(peak, mean) else None
    return MeanStd(mean=mean, std=std, peak=peak)


def time_each(durations: Durations) -> MeanStd:
    mean = durations.total_s / durations.count if durations.count else 0.0
    return with_mean(mean, durations.seconds.std, durations.seconds.peak)


def rate(durations: Durations, work_each: float) -> MeanStd:
    """Return work over time, with the spread of the single rates. A mean of rates would overstate it."""
    mean = work_each * durations.count / durations.total_s if durations.total_s > 0 else 0.0
    return with_mean(mean, work_each * durations.per_second.std, work_each * durations.per_second.peak)


def rate_of(works: Sequence[float], seconds: Sequence[float]) -> MeanStd:
    """Return the same for samples that each have their own work."""
    rates = summarize([work / each for work, each in zip(works, seconds, strict=True) if each > 0])
    return with_mean(math.fsum(works) / math.fsum(seconds) if rates.n else 0.0, rates.std, rates.peak)


def step_timing(steps: Durations, breakdown: Breakdown | None, frames: int, warmup_steps: int) -> EnvironmentStepTiming:
    return EnvironmentStepTiming(
        environment_step_time_s=time_each(steps),
        environment_step_fps=rate(steps, frames),
        simulation_step_time_s=time_each(breakdown.simulation) if breakdown else None,
        outside_simulation_step_time_s=time_each(breakdown.outside) if breakdown else None,
        outside_simulation_step_fraction=min(breakdown.outside.total_s / steps.total_s, 1.0) if breakdown else None,
        environment_step_calls=steps.count,
        simulation_step_calls=breakdown.simulation_calls if breakdown else None,
        measurement_mode="serialized_synchronized" if breakdown else "host_return",
        warmup_steps=warmup_steps,
    )


class Aggregator:
    """Builds aggregates, and collects the reason for each number that was not measured.

    Each method takes the JSON Pointer at which its result will stand in the bundle.
    """

    def __init__(self) -> None:
        self.unmeasured: dict[str, str] = {}

    def mean_std(self, pointer: str, series: RunningStats, why_empty: str) -> MeanStd:
        self._mark(pointer, series, why_empty)
        return MeanStd(mean=series.mean, std=series.std)

    def mean_std_peak(self, pointer: str, series: RunningStats, why_empty: str, *, divisor: float) -> MeanStd:
        self._mark(pointer, series, why_empty)
        return MeanStd(mean=series.mean / divisor, std=series.std / divisor, peak=series.peak / divisor)

    def mark_deviation(self, pointer: str, samples: int) -> None:
        if samples < 2:
            self.unmeasured[f"{pointer}/std"] = "A deviation needs two samples, and the window gave fewer."

    def _mark(self, pointer: str, series: RunningStats, why_empty: str) -> None:
        if series.n:
            self.mark_deviation(pointer, series.n)
        else:
            self.unmeasured[pointer] = why_empty
