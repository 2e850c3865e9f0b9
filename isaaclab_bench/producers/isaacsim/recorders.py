"""The recorders that need no Kit, with Isaac Sim's rows. Each is built with a context, which none of them needs."""

from __future__ import annotations

import itertools
import os
import statistics
import time

import psutil

from isaaclab_bench._installed import running_kit
from isaaclab_bench.formats.records import ListMeasurement, Measurement, MeasurementData, SingleMeasurement
from isaaclab_bench.machine.cpu import SHORTEST_TICKED_WINDOW_S
from isaaclab_bench.machine.memory import GIB, unshared_memory
from isaaclab_bench.machine.process_tree import ProcessTree
from isaaclab_bench.producers.isaacsim.application import renderer_memory
from isaaclab_bench.recorders.base import BenchmarkMonitor
from isaaclab_bench.recorders.gpu import GPUInfoRecorder


def _row(name: str, value: float, unit: str, decimals: int) -> Measurement:
    """Build a row with Isaac Sim's rounding, except that a small value keeps three digits and never turns into 0."""
    return SingleMeasurement(name, round(value, decimals) if abs(value) >= 1 else float(f"{value:.3g}"), unit)


def _statistics(subject: str, mean: float, samples: list[float], unit: str, order: str) -> list[Measurement]:
    figures = {"Mean": mean, "Min": min(samples), "Max": max(samples)}
    if len(samples) > 1:
        figures["Stdev"] = statistics.stdev(samples)
    return [_row(f"{kind} {subject}", figures[kind], unit, 2) for kind in order.split() if kind in figures]


def _percent(start: tuple[float, float], end: tuple[float, float]) -> float:
    return 100 * (end[0] - start[0]) / (end[1] - start[1])


class RuntimeRecorder:
    """Records the wall time of a phase."""

    def __init__(self, context: object = None) -> None:
        self._started_s = self._stopped_s = 0.0

    def start_collecting(self) -> None:
        self._started_s = time.perf_counter()

    def stop_collecting(self) -> None:
        self._stopped_s = time.perf_counter()

    def get_data(self) -> MeasurementData:
        return MeasurementData([_row("Runtime", 1000 * (self._stopped_s - self._started_s), "ms", 3)])


class AppFrametimeRecorder:
    """Records the time from the start of one frame to the start of the next. The benchmark signals each start."""

    def __init__(self, context: object = None) -> None:
        self._starts_ns: list[int] = []

    def start_collecting(self) -> None:
        self._starts_ns = []

    def frame_starts(self) -> None:
        self._starts_ns.append(time.perf_counter_ns())

    def get_data(self) -> MeasurementData:
        samples_ms = [(later - earlier) / 1e6 for earlier, later in itertools.pairwise(self._starts_ns)]
        if not any(samples_ms):
            return MeasurementData()
        mean_ms = statistics.fmean(samples_ms)
        return MeasurementData(
            [
                *_statistics("App_Update Frametime", mean_ms, samples_ms, "ms", "Mean Stdev Min Max"),
                _row("Mean FPS", 1000 / mean_ms, "FPS", 3),
                ListMeasurement("App_Update Frametime Samples", samples_ms),
                SingleMeasurement("Num App Updates", len(samples_ms), ""),
            ]
        )


class CPUContinuousRecorder:
    """Records this process's CPU time over wall time, where 100% is one core. A phase under 0.2 s gives no rows."""

    def __init__(self, context: object = None) -> None:
        self._monitor = BenchmarkMonitor(self, SHORTEST_TICKED_WINDOW_S)
        self._readings: list[tuple[float, float]] = []

    def start_collecting(self) -> None:
        self._readings = []
        self.update_manual_recorders()
        self._monitor.start()

    def update_manual_recorders(self) -> None:
        self._readings.append((time.process_time(), time.perf_counter()))

    def stop_collecting(self) -> None:
        self._monitor.stop()
        self.update_manual_recorders()

    def get_data(self) -> MeasurementData:
        first, *between, last = self._readings
        if last[1] - first[1] < SHORTEST_TICKED_WINDOW_S:
            return MeasurementData()
        # A sliver at either end would describe the scheduler, so it joins its neighbour.
        inner = [at for at in between if min(at[1] - first[1], last[1] - at[1]) >= SHORTEST_TICKED_WINDOW_S]
        samples = [_percent(*span) for span in itertools.pairwise([first, *inner, last])]
        return MeasurementData(_statistics("CPU Usage", _percent(first, last), samples, "%", "Mean Max Min Stdev"))


class MemoryRecorder:
    """Reads this process's memory once, when the phase is stored. What cannot be read has no row."""

    def __init__(self, context: object = None) -> None:
        self._tree = ProcessTree(os.getpid())  # Never refreshed: Isaac Sim's rows leave child processes out.

    def get_data(self) -> MeasurementData:
        memory, unshared = psutil.Process().memory_info(), unshared_memory(self._tree)
        sizes = {
            "System Memory RSS": memory.rss,
            "System Memory VMS": memory.vms,
            "System Memory USS": unshared.uss if unshared else None,
            **(renderer_memory() if running_kit() else {}),
            "System Memory PB": getattr(memory, "private", None),  # Windows only.
        }
        return MeasurementData([_row(name, size / GIB, "GB", 3) for name, size in sizes.items() if size is not None])


class HardwareSpecRecorder:
    """Records the number of logical CPUs and the name of `cuda:0`."""

    def __init__(self, context: object = None) -> None:
        devices = GPUInfoRecorder().get_initial_data()["gpu_metadata"].get("devices") or [{}]
        self._facts = {"num_cpus": psutil.cpu_count(), "gpu_device_name": devices[0].get("name") or "Unknown"}

    def get_data(self) -> MeasurementData:
        return MeasurementData([SingleMeasurement(name, fact, "") for name, fact in self._facts.items() if fact])
