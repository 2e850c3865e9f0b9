"""Isaac Lab's memory recorder."""

from __future__ import annotations

import dataclasses
import os
import threading
from typing import Any

import psutil

from isaaclab_bench.measure.records import MeasurementData
from isaaclab_bench.measure.running import RunningStats
from isaaclab_bench.recorders import rows
from isaaclab_bench.recorders.base import MeasurementDataRecorder
from isaaclab_bench.recorders.memory_probe import MemoryProbe, unshared_memory
from isaaclab_bench.recorders.process_tree import ProcessTree
from isaaclab_bench.recorders.units import GIB


class MemoryInfoRecorder(MeasurementDataRecorder):
    """Memory of this process and its children.

    The RSS peak includes any new high-water mark since construction. The mark belongs to the caller's process, so it
    is never reset. Reading USS stalls the process, so `update` leaves that to the next request for data.
    """

    def __init__(self) -> None:
        self._total_gib = psutil.virtual_memory().total / GIB
        self._lock = threading.Lock()
        self._tree = ProcessTree(os.getpid())
        self._tree.refresh()
        self._probe = MemoryProbe(self._tree, reset_marks=False)
        self._uss = RunningStats()
        self._uss_is_due = False

    def update(self) -> None:
        with self._lock:
            self._tree.refresh()
            self._probe.sample()
            self._uss_is_due = True

    def get_initial_data(self) -> dict[str, Any]:
        return {"memory_metadata": {"total_ram_gb": round(self._total_gib, 2)}}

    def get_runtime_data(self) -> dict[str, Any]:
        figures = {
            f"{kind}_{part}": getattr(series, part)
            for kind, series in self._series().items()
            if series.n
            for part in ("mean", "std", "n", "peak")
        }
        return {"memory_utilization": figures}

    def get_data(self) -> MeasurementData:
        rss, vms, uss = (rows.Series.of(series, GIB) for series in self._series().values())
        if not rss.n:
            rss = vms = rows.NOT_YET_SAMPLED
        return MeasurementData(rows.memory_rows(rss, vms, uss), rows.memory_metadata(self._total_gib))

    def _series(self) -> dict[str, RunningStats]:
        with self._lock:
            if self._uss_is_due and (unshared := unshared_memory(self._tree)):
                self._uss.add(unshared.uss)
            self._uss_is_due = False
            return {
                "rss": dataclasses.replace(self._probe.rss, peak=self._probe.rss_peak),
                "vms": dataclasses.replace(self._probe.vms),
                "uss": dataclasses.replace(self._uss),
            }
