"""Finds the points at which the mean of a series moves to another level.

This is seeded binary segmentation (Kovacs, Buhlmann, Li and Munk, 2023) with Student's t: the whole series and a fixed
set of shorter stretches are each searched for their best split, so that a dip that recovers is found too.
"""

from __future__ import annotations

import bisect
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from isaaclab_bench.analysis.intervals import critical_t

FALSE_ALARMS = 0.05
SHORTEST_LEVEL = 3
_SHORTEST_STRETCH = 12
_OUTLIER_DEVIATIONS = 5
_MEDIAN_STEP_OF_UNIT_NOISE = 0.954
_RESOLUTION = 1e-6

_Series = NDArray[np.float64]


def without_outliers(values: Sequence[float]) -> _Series:
    """A lone run far from its neighbours is an accident of that run, so it takes their median."""
    series = np.asarray(values, dtype=np.float64)
    if len(series) < 2 * SHORTEST_LEVEL:
        return series
    medians = np.pad(np.median(sliding_window_view(series, 5), axis=1), 2, mode="edge")
    noise = np.median(np.abs(np.diff(series))) / _MEDIAN_STEP_OF_UNIT_NOISE
    return np.where(np.abs(series - medians) > _OUTLIER_DEVIATIONS * noise, medians, series)


def _best_splits(stretches: _Series) -> tuple[NDArray[np.intp], _Series]:
    """For each row: the length of the first part, and the t statistic between the parts."""
    length = stretches.shape[1]
    centred = stretches - stretches.mean(axis=1, keepdims=True)
    sizes = np.arange(SHORTEST_LEVEL, length - SHORTEST_LEVEL + 1)
    explained = centred.cumsum(axis=1)[:, sizes - 1] ** 2 * length / (sizes * (length - sizes))
    best = explained.max(axis=1)
    variance = np.maximum((np.square(centred).sum(axis=1) - best) / (length - 2), _RESOLUTION**2)
    return sizes[explained.argmax(axis=1)], np.sqrt(best / variance)


def _candidates(series: _Series) -> Iterator[tuple[float, int, int, int]]:
    """The strength, start, split and end of each stretch whose split is significant, by Bonferroni's bound."""
    lengths = [len(series)]
    while lengths[-1] // 2 >= _SHORTEST_STRETCH:
        lengths.append(lengths[-1] // 2)
    for length in lengths:
        starts = np.unique([*range(0, len(series) - length, length // 2), len(series) - length])
        # The whole series, which is where a single shift shows best, gets half of the risk.
        share = 1 if len(lengths) == 1 else 0.5 if length == len(series) else 0.5 / (len(lengths) - 1)
        critical = critical_t(length - 2, FALSE_ALARMS * share / (len(starts) * (length - 2 * SHORTEST_LEVEL + 1)))
        splits, strengths = _best_splits(sliding_window_view(series, length)[starts])
        for start, split, strength in zip(starts.tolist(), splits.tolist(), strengths.tolist(), strict=True):
            if strength > critical:
                yield strength, start, start + split, start + length


def find_shifts(series: _Series) -> list[int]:
    """The index of the first value of each new level."""
    if len(series) < 2 * SHORTEST_LEVEL:
        return []
    edges = [0, len(series)]
    for _, start, split, end in sorted(_candidates(series), reverse=True):
        if edges[bisect.bisect_right(edges, start)] >= end:  # No stronger shift lies inside it.
            bisect.insort(edges, split)
    for index in range(1, len(edges) - 1):  # Between its neighbours, a shift has the most runs to place it by.
        start, end = edges[index - 1], edges[index + 1]
        edges[index] = start + int(_best_splits(series[None, start:end])[0][0])
    return edges[1:-1]
