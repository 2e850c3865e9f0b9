"""Cuts a series of samples into levels.

A penalized segmentation (optimal partitioning; Jackson and others, 2005) proposes shifts against a robust estimate of
the noise. The weakest is then dropped, one at a time, until each that is left passes a t test. The constants are set
by `benchmarks/history.py`, so that a flat series gets a shift less than 5% of the time.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from isaaclab_bench.analysis.intervals import ALPHA, Sample, critical_t

SHORTEST_LEVEL = 3
FEWEST_SAMPLES = 2 * SHORTEST_LEVEL
ASSUMED_SPREAD = 0.02
"""Fewer samples than that cannot show how much nights differ. This is assumed, with the weight of a level's samples."""

_RISK = 0.015
_RISK_WITH_FEW = 0.05
_OUTLIER_DEVIATIONS = 4
_BRIEF_LEVEL_PENALTY = 25
_MEDIAN_STEP_OF_UNIT_NOISE = 0.954
_NOISE_WINDOW = 31
_NOISIER = 1.1
_FEWEST_NIGHTS = 6
_NIGHTS_DIFFER = 2
_RESOLUTION = 1e-6

_Series = NDArray[np.float64]


@dataclass(frozen=True)
class Levels:
    edges: list[int]
    """These are 0, the first sample of each further level, and the number of samples."""
    means: list[float]
    noise: float
    """This is the standard deviation of a sample around its level."""
    freedom: int
    outliers: frozenset[int] = frozenset()

    def hidden_shift(self) -> float:
        """Return the size below which a shift that has lasted for the shortest level is missed more often than not."""
        count = self.edges[-1]
        error = self.noise * math.sqrt(1 / SHORTEST_LEVEL + 1 / (count - SHORTEST_LEVEL))
        return error * max(_critical(count, self.freedom), math.sqrt(_penalty(count)))


def _critical(count: int, freedom: int) -> float:
    return critical_t(freedom, _RISK / (count - SHORTEST_LEVEL))


def _penalty(count: int) -> float:
    return 2 * math.log(count)


def _windows(series: _Series, width: int) -> _Series:
    """Return the window around each value. Near an end, that is the one at the end."""
    starts = np.clip(np.arange(len(series)) - width // 2, 0, len(series) - width)
    return sliding_window_view(series, width)[starts]


def _noise(series: _Series) -> _Series:
    """Return each sample's noise, from the median step between neighbours, which shifts and outliers hardly move."""
    steps = np.abs(np.diff(series)) / _MEDIAN_STEP_OF_UNIT_NOISE
    noise = np.full(len(series), max(float(np.median(steps)), _RESOLUTION))
    if len(steps) > _NOISE_WINDOW:  # A stretch on a noisier machine would otherwise be full of shifts.
        nearby = _windows(np.median(_windows(steps, _NOISE_WINDOW), axis=1), _NOISE_WINDOW).max(axis=1)
        noise = np.maximum(noise, np.append(nearby, nearby[-1]) / _NOISIER)
    return noise


def _without_outliers(series: _Series, noise: _Series) -> _Series:
    """One or two samples far from their neighbours are an accident, so they take the neighbours' median."""
    for _ in range(2):  # Outliers close together shield each other at first.
        medians = np.median(_windows(series, 2 * SHORTEST_LEVEL - 1), axis=1)
        series = np.where(np.abs(series - medians) > _OUTLIER_DEVIATIONS * noise, medians, series)
    return series


def _proposed_edges(series: _Series, weights: _Series) -> list[int]:
    count, centred = len(series), series - np.median(series)
    total, sums = (np.concatenate(([0], np.cumsum(each))) for each in (weights, weights * centred))
    best, previous = np.full(count + 1, np.inf), np.zeros(count + 1, dtype=np.intp)
    best[0] = 0
    for end in range(SHORTEST_LEVEL, count + 1):
        costs = best[:end] - (sums[end] - sums[:end]) ** 2 / (total[end] - total[:end])
        costs[1 - SHORTEST_LEVEL :] += np.inf if end == count else _BRIEF_LEVEL_PENALTY
        previous[end] = costs.argmin()
        best[end] = costs[previous[end]] + _penalty(count)
    edges = [count]
    while edges[-1]:
        edges.append(int(previous[edges[-1]]))
    return edges[::-1]


def _segmented(raw: _Series) -> Levels:
    noise = _noise(raw)
    series, weights = _without_outliers(raw, noise), (noise.min() / noise) ** 2
    edges = _proposed_edges(series, noise**-2)
    while True:
        totals, lengths = np.add.reduceat(weights, edges[:-1]), np.diff(edges)
        means, freedom = np.add.reduceat(weights * series, edges[:-1]) / totals, len(series) - len(totals)
        variance = max(float(weights @ (series - np.repeat(means, lengths)) ** 2) / freedom, _RESOLUTION**2)
        steps = np.diff(means)
        strengths = np.abs(steps) / np.sqrt(variance * (1 / totals[1:] + 1 / totals[:-1]))
        # A level may be brief only as a stair, on the way from one level to the next.
        for brief in np.flatnonzero((lengths[1:-1] < SHORTEST_LEVEL) & (steps[1:] * steps[:-1] < 0)):
            strengths[brief + strengths[brief : brief + 2].argmin()] = 0
        if not len(steps) or strengths.min() > _critical(len(series), freedom):
            outliers = frozenset(np.flatnonzero(series != raw).tolist())
            return Levels(edges, means.tolist(), math.sqrt(variance / weights[-1]), freedom, outliers)
        del edges[strengths.argmin() + 1]


def _squares(values: Sequence[float] | _Series) -> float:
    return float(np.var(values)) * len(values)


def _of_few(samples: Sequence[Sequence[float]]) -> Levels:
    """There is room for one shift, with the runs of a level on each side of it."""
    means, count = [Sample.of(each).mean for each in samples], len(samples)
    runs = list(itertools.accumulate(map(len, samples)))
    splits = [at for at in range(1, count) if SHORTEST_LEVEL <= runs[at - 1] <= runs[-1] - SHORTEST_LEVEL]
    if splits:
        squares, split = min((_squares(means[:at]) + _squares(means[at:]), at) for at in splits)
        assumed = ASSUMED_SPREAD**2 + Sample.of([Sample.of(each).variance / len(each) for each in samples]).mean
        freedom = SHORTEST_LEVEL + count - 2
        variance = (SHORTEST_LEVEL * assumed + squares) / freedom
        old, new = Sample.of(means[:split]).mean, Sample.of(means[split:]).mean
        error = math.sqrt(variance * (1 / split + 1 / (count - split)))
        if abs(new - old) > critical_t(freedom, _RISK_WITH_FEW / (count - 1)) * error:
            return Levels([0, split, count], [old, new], math.sqrt(squares / max(count - 2, 1)), count - 2)
    whole = Sample.of(means)
    return Levels([0, count], [whole.mean], math.sqrt(whole.variance), count - 1)


def _night_starts(series: _Series, nights: Sequence[int]) -> list[int] | None:
    """Return where each night starts, if its commits share a luck that they would pass off as a level."""
    steps, is_new = np.abs(np.diff(series)), np.diff(nights) != 0
    if min(is_new.sum() + 1, (~is_new).sum()) < _FEWEST_NIGHTS:
        return None
    differ = np.median(steps[is_new]) > _NIGHTS_DIFFER * np.median(steps[~is_new])
    return [0, *(np.flatnonzero(is_new) + 1).tolist()] if differ else None


def _by_night(series: _Series, starts: Sequence[int]) -> Levels:
    """Find the shifts between whole nights, and then the commit of each within the two nights around it."""
    bounds = [*starts, len(series)]
    found, edges = _segmented(np.add.reduceat(series, starts) / np.diff(bounds)), [0]
    for night, old, new in zip(found.edges[1:-1], found.means, found.means[1:], strict=False):
        first = max(bounds[night - 1], edges[-1] + 1)
        near = series[first : bounds[night + 1] - 1]
        edges.append(first + int(np.append(0, np.cumsum((near - old) ** 2 - (near - new) ** 2)).argmin()))
    outliers = frozenset(index for night in found.outliers for index in range(bounds[night], bounds[night + 1]))
    return Levels([*edges, len(series)], found.means, found.noise, found.freedom, outliers)


def find_levels(samples: Sequence[Sequence[float]], nights: Sequence[int] = ()) -> Levels:
    """Each sample is the logarithms of its repeats. `nights` numbers the night in which each was measured."""
    if len(samples) < FEWEST_SAMPLES:
        return _of_few(samples)
    series = np.array([Sample.of(each).mean for each in samples])
    starts = _night_starts(series, nights) if nights else None
    return _by_night(series, starts) if starts else _segmented(series)


def newest_outside(samples: Sequence[Sequence[float]], levels: Levels) -> tuple[int, float] | None:
    """Return how many of the newest samples, too few for a level, lie to one side of the last, and that level."""
    means = [Sample.of(each).mean for each in samples]
    for count in range(SHORTEST_LEVEL - 1, 0, -1):
        edges = [*levels.edges[:-1], len(means) - count]
        kept = [[means[at] for at in range(*span) if at not in levels.outliers] for span in itertools.pairwise(edges)]
        if not kept[-1] or (freedom := sum(len(each) - 1 for each in kept if each)) < 2:
            continue
        level = Sample.of(kept[-1])
        noise = max(math.sqrt(sum(map(_squares, filter(None, kept))) / freedom), _RESOLUTION)
        noise = max(noise, levels.noise) if len(means) > _NOISE_WINDOW else noise
        margin = critical_t(freedom, ALPHA) * noise * math.sqrt(1 + 1 / level.count)
        if min(means[-count:]) > level.mean + margin or max(means[-count:]) < level.mean - margin:
            return count, level.mean
    return None
