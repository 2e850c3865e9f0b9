"""What the report keeps of a bundle: its run, and its series thinned to what a chart can show."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from isaaclab_bench.analysis.runs import Run, Sources, bundles_in, each_once, run_of
from isaaclab_bench.measure.profiling import STARTUP_PHASES
from isaaclab_bench.schema import BenchmarkBundle, Figures, StartupBundle, TrainingBundle

MOST_POINTS = 160
FRAMES, SECONDS, ENTRIES = "Experience (frames)", "Training time (s)", "Logged entry (not an iteration)"
RETURN, SUCCESS = "Episode return (reward)", "Success rate (fraction)"
SUBMISSION_TIME = "Step submission time"

_LARGEST = 1e100


@dataclass(frozen=True)
class Series:
    x: NDArray[np.float64]
    y: NDArray[np.float64]


@dataclass(frozen=True)
class Record:
    run: Run
    seed: int | None
    pace: Mapping[tuple[str, str], Series]
    """Seconds over the run, by the names of the x and y axes."""
    curves: Mapping[tuple[str, str], Series]
    """Likewise, for learning."""
    phases: Mapping[str, float | None]


def in_range(value: float | None) -> float | None:
    """A file can hold figures whose squares overflow. They are no measurements."""
    return value if value is not None and abs(value) < _LARGEST else None


def _thinned(x: ArrayLike, values: Sequence[float | None]) -> Series:
    """The measured points, with neighbours averaged if they are too many."""
    points = np.array([x, values], dtype=np.float64)
    points = points[:, (np.abs(points) < _LARGEST).all(axis=0)]
    if (count := points.shape[1]) > MOST_POINTS:
        edges = np.arange(MOST_POINTS + 1) * count // MOST_POINTS
        points = np.add.reduceat(points, edges[:-1], axis=1) / np.diff(edges)
    return Series(points[0], points[1])


def _numbers(count: int) -> NDArray[np.float64]:
    return np.arange(1.0, count + 1)


def _pace(bundle: BenchmarkBundle) -> Iterator[tuple[tuple[str, str], Series]]:
    if (evidence := bundle.evidence) is None:
        return
    if steps := evidence.steps:
        ends = np.minimum(_numbers(len(steps.sample_s)) * steps.sample_block_steps, float(steps.count))
        name = "Step time" if steps.basis == "completion" else SUBMISSION_TIME
        yield ("Timed step (number)", name), _thinned(ends, steps.sample_s)
    if times := evidence.training and evidence.training.iteration_times_s:
        yield ("Iteration (number)", "Iteration time"), _thinned(_numbers(len(times)), times)


def _curves(bundle: BenchmarkBundle) -> Iterator[tuple[tuple[str, str], Series]]:
    if not isinstance(bundle, TrainingBundle):
        return
    training = bundle.evidence.training if bundle.evidence else None
    times = (training.iteration_times_s if training else None) or []
    for name, curve in ((RETURN, bundle.learning.reward), (SUCCESS, bundle.learning.success_rate)):
        values = (curve.series_per_iter if curve else None) or []
        if len(values) == len(times):
            yield (FRAMES, name), _thinned(_numbers(len(values)) * bundle.runtime.steps_per_iteration, values)
            yield (SECONDS, name), _thinned(np.cumsum(np.minimum(times, _LARGEST)), values)
        else:  # Isaac Lab drops iterations without an episode, and does not say which.
            yield (ENTRIES, name), _thinned(_numbers(len(values)), values)


def _phases(bundle: BenchmarkBundle, run: Run) -> dict[str, float | None]:
    if isinstance(bundle, StartupBundle):
        return {name: run.metrics[f"phase_{name}_s"] for name in bundle.phases}
    figures = Figures(bundle)
    return {name: figures.get(f"/runtime/startup_time_s/{name}") for name in STARTUP_PHASES}


def _record(bundle: BenchmarkBundle) -> Record:
    run = run_of(bundle)
    pace, curves = ({axes: each for axes, each in found(bundle) if each.x.size} for found in (_pace, _curves))
    return Record(run, bundle.run.seed, pace, curves, _phases(bundle, run))


def distinct_records(sources: Sources) -> list[Record]:
    """Each run once, oldest first."""
    records = each_once(map(_record, bundles_in(sources)), lambda record: record.run)
    return sorted(records, key=lambda record: record.run.started)
