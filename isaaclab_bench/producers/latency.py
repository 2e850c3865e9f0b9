"""Measures how long an operation takes to be queued, and how long to be done."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from isaaclab_bench.errors import UsageError
from isaaclab_bench.formats.records import Measurement, SingleMeasurement, StatisticalMeasurement
from isaaclab_bench.measure.statistics import summarize
from isaaclab_bench.producers.benchmark import BaseIsaacLabBenchmark
from isaaclab_bench.producers.call_timing import reject_coroutine

_MS_PER_S = 1000


class _TakesMeasurements(Protocol):
    def add_measurement(self, phase_name: str, measurement: Measurement) -> None: ...


@dataclass(frozen=True)
class LatencySample:
    """The seconds from the start of a call until it returned, and until the device had finished."""

    submission_s: float
    synchronized_s: float


@dataclass(frozen=True)
class LatencyStatistics:
    """The statistics of latencies, in seconds. `std_s` is the sample deviation, and 0 for one sample."""

    mean_s: float
    std_s: float
    p50_s: float
    p95_s: float
    n: int


def measure_latency(
    operation: Callable[[], object], synchronize: Callable[[], object], *, clock_ns: Callable[[], int] | None = None
) -> LatencySample:
    """Time one call. `synchronize` also runs before the clock starts, so that earlier work is not counted."""
    for name, function in (("operation", operation), ("synchronize", synchronize)):
        if not callable(function):
            raise UsageError(f"{name} must be a function, not {type(function).__name__}. Pass it without calling it.")
    now = clock_ns or time.perf_counter_ns
    reject_coroutine("synchronize", synchronize())
    began = now()
    reject_coroutine("operation", operation())
    returned = now()
    synchronize()
    synchronized = now()
    return LatencySample((returned - began) / 1e9, (synchronized - began) / 1e9)


def summarize_latency(samples_s: Sequence[float]) -> LatencyStatistics:
    """Summarize latencies in seconds. Percentiles are interpolated linearly."""
    seconds = np.asarray(samples_s, dtype=np.float64)
    if not seconds.size:
        raise UsageError("There are no latencies to summarize: at least one sample is needed.")
    if (wrong := seconds[~np.isfinite(seconds) | (seconds < 0)]).size:
        raise UsageError(f"A latency must be a finite number of seconds and not negative, unlike {wrong[0]}.")
    stats = summarize(seconds)
    p50, p95 = np.percentile(seconds, (50, 95)).tolist()
    return LatencyStatistics(stats.mean, stats.std, p50, p95, seconds.size)


def _add_rows(benchmark: _TakesMeasurements, phase_name: str, name: str, stats: LatencyStatistics) -> None:
    for row in (
        StatisticalMeasurement(name, stats.mean_s * _MS_PER_S, stats.std_s * _MS_PER_S, stats.n, "ms"),
        SingleMeasurement(f"{name} p50", stats.p50_s * _MS_PER_S, "ms"),
        SingleMeasurement(f"{name} p95", stats.p95_s * _MS_PER_S, "ms"),
    ):
        benchmark.add_measurement(phase_name, measurement=row)


def add_latency_measurements(
    benchmark: _TakesMeasurements, phase_name: str, name: str, samples_s: Sequence[float]
) -> LatencyStatistics:
    """Add the rows `name`, `name p50` and `name p95`, in milliseconds. The result stays in seconds."""
    stats = summarize_latency(samples_s)
    _add_rows(benchmark, phase_name, name, stats)
    return stats


class LatencyBenchmarkRunner(BaseIsaacLabBenchmark):
    """A benchmark that writes the statistics of samples from `measure_latency`."""

    def __init__(
        self,
        benchmark_name: str,
        formatter_type: str | Sequence[str],
        output_path: str | os.PathLike[str],
        metadata: Mapping[str, Any] | None = None,
        use_recorders: bool = True,
    ) -> None:
        facts = [{"name": name, "data": data} for name, data in (metadata or {}).items()]
        super().__init__(
            benchmark_name, formatter_type, output_path, use_recorders, benchmark_name, {"metadata": facts}
        )

    def add_latency_samples(self, phase_name: str, samples: Sequence[LatencySample]) -> LatencyStatistics:
        """Add `Synchronized Completion` and `Host Submission`, and return the first."""
        samples = list(samples)
        if not all(hasattr(sample, "synchronized_s") for sample in samples):
            raise UsageError("These samples are not from measure_latency. For seconds, use add_synchronized_samples.")
        completion = summarize_latency([sample.synchronized_s for sample in samples])
        submission = summarize_latency([sample.submission_s for sample in samples])
        _add_rows(self, phase_name, "Synchronized Completion", completion)
        _add_rows(self, phase_name, "Host Submission", submission)
        return completion

    def add_synchronized_samples(self, phase_name: str, name: str, samples_s: Sequence[float]) -> LatencyStatistics:
        """Add one series of completion times under a name of your own."""
        return add_latency_measurements(self, phase_name, name, samples_s)

    def finalize(self) -> tuple[Path, ...]:
        """Sample the recorders once more, then write the files."""
        self._sample()
        return super().finalize()
