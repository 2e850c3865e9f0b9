"""Isaac Lab's recorders and monitor. Names load on first use, so a worker that imports a submodule loads no NVML."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from isaaclab_bench.measure.records import MeasurementData
    from isaaclab_bench.recorders.base import MeasurementDataRecorder
    from isaaclab_bench.recorders.cpu_info import CPUInfoRecorder
    from isaaclab_bench.recorders.gpu_info import GPUInfoRecorder
    from isaaclab_bench.recorders.memory_info import MemoryInfoRecorder
    from isaaclab_bench.recorders.monitor import BenchmarkMonitor
    from isaaclab_bench.recorders.version_info import VersionInfoRecorder

_MODULE_OF = {
    "BenchmarkMonitor": "monitor",
    "CPUInfoRecorder": "cpu_info",
    "GPUInfoRecorder": "gpu_info",
    "MeasurementData": "base",
    "MeasurementDataRecorder": "base",
    "MemoryInfoRecorder": "memory_info",
    "VersionInfoRecorder": "version_info",
}

__all__ = [
    "BenchmarkMonitor",
    "CPUInfoRecorder",
    "GPUInfoRecorder",
    "MeasurementData",
    "MeasurementDataRecorder",
    "MemoryInfoRecorder",
    "VersionInfoRecorder",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
