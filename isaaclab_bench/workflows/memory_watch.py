"""Reads a run's memory from its start to the end of its window, beside the steps made so far."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from isaaclab_bench.machine.memory_log import MemoryLog, MemoryUse
from isaaclab_bench.machine.watch import ResourceWatch
from isaaclab_bench.schema import MemorySeries

_SHORTEST_INTERVAL_S = 0.001
_INTERVALS_IN_ELAPSED = 24


class MemoryWatch:
    """Keeps the series of RAM and GPU memory.

    A fast env can make all its steps between two regular samples. With `is_dense`, RAM is therefore read more often
    while the window is young, at intervals that grow with its age.
    """

    def __init__(self, watch: ResourceWatch, steps: Callable[[], int], interval_s: float, *, is_dense: bool) -> None:
        self._watch = watch
        self._steps = steps
        self._interval_s = interval_s
        self._is_dense = is_dense
        self._ram = MemoryLog("run")
        self._gpu = {"run": MemoryLog("run"), "device": MemoryLog("device")}
        self._opened_at = 0.0
        self.dense_due_at = math.inf

    def open_window(self) -> None:
        for log in (self._ram, *self._gpu.values()):
            log.restart()
        self._opened_at = time.monotonic()
        self.dense_due_at = self._opened_at if self._is_dense else math.inf

    def close_window(self) -> None:
        self.dense_due_at = math.inf

    def sample(self) -> tuple[MemoryUse | None, MemoryUse | None]:
        """Return RAM and GPU memory. The latter is the run's own, if NVML tells it apart."""
        of_gpu = self._watch.gpu_memory()
        for use in of_gpu:
            self._gpu[use.scope].add(time.monotonic(), self._steps(), use)
        return self._sample_ram(in_full=True), next(iter(of_gpu), None)

    def sample_if_due(self) -> None:
        if time.monotonic() >= self.dense_due_at:
            self._sample_ram(in_full=False)

    def _sample_ram(self, *, in_full: bool) -> MemoryUse | None:
        before, use, now = self._steps(), self._watch.ram(in_full=in_full), time.monotonic()
        if use:
            self._ram.add(now, (before + self._steps()) // 2, use)
        if self.dense_due_at < math.inf:
            wait_s = max((now - self._opened_at) / _INTERVALS_IN_ELAPSED, _SHORTEST_INTERVAL_S)
            self.dense_due_at = now + wait_s if wait_s < self._interval_s else math.inf
        return use

    def series(self) -> tuple[MemorySeries | None, MemorySeries | None]:
        """Return RAM and GPU memory. The latter is the run's own if it has over half as many points as the device's."""
        own, device = self._gpu.values()
        return self._ram.series(), (own if 2 * len(own) > len(device) else device).series()
