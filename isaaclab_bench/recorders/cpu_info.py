"""Isaac Lab's CPU recorder."""

from __future__ import annotations

import os
import threading
from typing import Any

import psutil

from isaaclab_bench.measure.records import MeasurementData
from isaaclab_bench.recorders import rows
from isaaclab_bench.recorders.base import MeasurementDataRecorder
from isaaclab_bench.recorders.cpu_probe import SHORTEST_TICKED_WINDOW_S, CpuProbe
from isaaclab_bench.recorders.host import cpu_name
from isaaclab_bench.recorders.process_tree import ProcessTree


class CPUInfoRecorder(MeasurementDataRecorder):
    """CPU time of this process and its children over wall time, in percent of one core.

    It covers the first update to the last, which leaves out the setup before a loop. Until those are 0.2 s apart, it
    counts from construction instead.
    """

    def __init__(self) -> None:
        self._name = cpu_name()
        self._lock = threading.Lock()
        self._updates = 0
        self._tree = ProcessTree(os.getpid())
        self._tree.refresh()
        self._probe = CpuProbe(self._tree)
        self._since_first_update: CpuProbe | None = None

    def update(self) -> None:
        with self._lock:
            self._updates += 1
            self._tree.refresh()
            self._probe.sample()
            if self._since_first_update is None:
                self._since_first_update = CpuProbe(self._tree)
            elif self._since_first_update is not self._probe:
                self._since_first_update.sample()
                if self._since_first_update.wall_s >= SHORTEST_TICKED_WINDOW_S:
                    self._probe = self._since_first_update

    def get_initial_data(self) -> dict[str, Any]:
        return {"cpu_metadata": {"physical_cores": psutil.cpu_count(), "name": self._name}}

    def get_runtime_data(self) -> dict[str, Any]:
        percent = self._figures()
        return {"cpu_utilization": {"mean": percent.mean, "std": percent.std, "n": percent.n} if percent.n else {}}

    def get_data(self) -> MeasurementData:
        return MeasurementData(rows.cpu_rows(self._figures()), rows.cpu_metadata(self._name, psutil.cpu_count()))

    def _figures(self) -> rows.Series:
        with self._lock:
            mean = self._probe.mean_percent()
            return rows.NOT_YET_SAMPLED if mean is None else rows.Series(mean, self._probe.percent.std, n=self._updates)
