"""The series of a run, thinned to what a chart can show."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from isaaclab_bench.analysis.intervals import LARGEST
from isaaclab_bench.schema import BenchmarkBundle, TrainingBundle

MOST_POINTS = 160
FRAMES, SECONDS, ENTRIES = "Experience (frames)", "Training time (s)", "Logged entry (not an iteration)"
RETURN, SUCCESS = "Episode return (reward)", "Success rate (fraction)"
SUBMISSION_TIME = "Step submission time"


@dataclass(frozen=True)
class Series:
    x: NDArray[np.float64]
    y: NDArray[np.float64]


@dataclass(frozen=True)
class RunSeries:
    """Holds each series by the names of its x and y axes."""

    step_times: Mapping[tuple[str, str], Series]
    curves: Mapping[tuple[str, str], Series]


def _thinned(x: ArrayLike, values: Sequence[float | None]) -> Series:
    """Return the measured points, with neighbours averaged if they are too many."""
    points = np.array([x, values], dtype=np.float64)
    points = points[:, (np.abs(points) < LARGEST).all(axis=0)]
    if (count := points.shape[1]) > MOST_POINTS:
        edges = np.arange(MOST_POINTS + 1) * count // MOST_POINTS
        points = np.add.reduceat(points, edges[:-1], axis=1) / np.diff(edges)
    return Series(points[0], points[1])


def _numbers(count: int) -> NDArray[np.float64]:
    return np.arange(1.0, count + 1)


def _step_times(bundle: BenchmarkBundle) -> Iterator[tuple[tuple[str, str], Series]]:
    if (evidence := bundle.evidence) is None:
        return
    if steps := evidence.steps:
        ends = np.minimum(_numbers(len(steps.sample_s)) * steps.sample_block_steps, float(steps.count))
        name = "Step time" if steps.basis == "completion" else SUBMISSION_TIME
        yield ("Timed step (number)", name), _thinned(ends, steps.sample_s)
    if times := evidence.training and evidence.training.iteration_times_s:
        yield ("Iteration (number)", "Iteration time"), _thinned(_numbers(len(times)), times)


def frames_of_iterations(bundle: TrainingBundle, count: int) -> list[int]:
    training = bundle.evidence.training if bundle.evidence else None
    frames = (training.frames_per_iter if training else None) or []
    return frames if len(frames) == count else [bundle.runtime.steps_per_iteration] * count


def _curves(bundle: BenchmarkBundle) -> Iterator[tuple[tuple[str, str], Series]]:
    if not isinstance(bundle, TrainingBundle):
        return
    training = bundle.evidence.training if bundle.evidence else None
    times = (training.iteration_times_s if training else None) or []
    for name, curve in ((RETURN, bundle.learning.reward), (SUCCESS, bundle.learning.success_rate)):
        values = (curve.series_per_iter if curve else None) or []
        if len(values) == len(times):
            frames = frames_of_iterations(bundle, len(values))
            yield (FRAMES, name), _thinned(np.cumsum(frames, dtype=np.float64), values)
            yield (SECONDS, name), _thinned(np.cumsum(np.minimum(times, LARGEST)), values)
        else:  # Isaac Lab drops iterations without an episode, and does not say which.
            yield (ENTRIES, name), _thinned(_numbers(len(values)), values)


def series_of(bundle: BenchmarkBundle) -> RunSeries:
    return RunSeries(*({axes: each for axes, each in found(bundle) if each.x.size} for found in (_step_times, _curves)))
