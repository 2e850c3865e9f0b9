"""The series of a run, thinned to what a chart can show."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from isaaclab_bench.analysis.intervals import LARGEST
from isaaclab_bench.schema import BenchmarkBundle, Growth, TrainingBundle
from isaaclab_bench.schema.metrics import GPU_LEAK, LEAKS, RAM_LEAK

MOST_POINTS = 160
FRAMES, SECONDS, ENTRIES = "Frames", "Training time", "Logged entry (not an iteration)"
RETURN, SUCCESS = "Episode return", "Success rate"
STEP, SINCE_LAUNCH, SUBMISSION_TIME = "Timed step", "Time since the launch", "Step submission time"
MEMORIES = {RAM_LEAK: "RAM", GPU_LEAK: "GPU memory"}
"""This names the memory of each leak's metric."""

Axes = tuple[str, str]


@dataclass(frozen=True)
class Series:
    x: NDArray[np.float64]
    y: NDArray[np.float64]

    def thinned(self, most: int) -> Series:
        """Average neighbours if the points are too many. The last stays as it is, since tables quote it."""
        if (count := self.x.size) <= most:
            return self
        edges = np.append(np.arange(most) * (count - 1) // (most - 1), count)
        return Series(*(np.add.reduceat(values, edges[:-1]) / np.diff(edges) for values in (self.x, self.y)))


@dataclass(frozen=True)
class RunSeries:
    """Holds each series by the names of its x and y axes."""

    step_times: Mapping[Axes, Series] = field(default_factory=dict)
    curves: Mapping[Axes, Series] = field(default_factory=dict)
    memory: Mapping[Axes, Series] = field(default_factory=dict)
    growths: Mapping[str, Growth] = field(default_factory=dict)
    """This is the verdict on each memory, by its name."""


def _thinned(x: ArrayLike, values: Sequence[float | None]) -> Series:
    points = np.array([x, values], dtype=np.float64)
    return Series(*points[:, (np.abs(points) < LARGEST).all(axis=0)]).thinned(MOST_POINTS)


def _numbers(count: int) -> NDArray[np.float64]:
    return np.arange(1.0, count + 1)


def _step_times(bundle: BenchmarkBundle) -> Iterator[tuple[Axes, Series]]:
    if (evidence := bundle.evidence) is None:
        return
    if steps := evidence.steps:
        ends = np.minimum(_numbers(len(steps.sample_s)) * steps.sample_block_steps, float(steps.count))
        name = "Step time" if steps.basis == "completion" else SUBMISSION_TIME
        yield (STEP, name), _thinned(ends, steps.sample_s)
    if times := evidence.training and evidence.training.iteration_times_s:
        yield ("Iteration", "Iteration time"), _thinned(_numbers(len(times)), times)


def frames_of_iterations(bundle: TrainingBundle, count: int) -> list[int]:
    training = bundle.evidence.training if bundle.evidence else None
    frames = (training.frames_per_iter if training else None) or []
    return frames if len(frames) == count else [bundle.runtime.steps_per_iteration] * count


def _curves(bundle: BenchmarkBundle) -> Iterator[tuple[Axes, Series]]:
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


def _memory(bundle: BenchmarkBundle) -> Iterator[tuple[Axes, Series]]:
    memory = bundle.evidence.memory if bundle.evidence else None
    for name, series in zip(MEMORIES.values(), (memory.ram, memory.gpu), strict=True) if memory else ():
        if series and len(series.times_s) == len(series.steps) == len(series.used_bytes):
            along, x = (SINCE_LAUNCH, series.times_s) if bundle.kind == "startup" else (STEP, series.steps)
            yield (along, name), _thinned(x, series.used_bytes)


def series_of(bundle: BenchmarkBundle) -> RunSeries:
    step_times, curves, memory = (
        {axes: each for axes, each in found(bundle) if each.x.size} for found in (_step_times, _curves, _memory)
    )
    verdicts = bundle.evidence.memory if bundle.evidence else None
    growths = {MEMORIES[name]: getattr(verdicts, field) for name, field in LEAKS.items()} if verdicts else {}
    return RunSeries(step_times, curves, memory, growths)
