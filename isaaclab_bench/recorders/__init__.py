"""CPU, memory, GPU and version recorders. Names load on first use, so importing this package is free."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from isaaclab_bench.recorders.base import MeasurementDataRecorder
    from isaaclab_bench.recorders.bundle_rows import bundle_recorder_data
    from isaaclab_bench.recorders.cpu_info import CPUInfoRecorder
    from isaaclab_bench.recorders.git import git_state
    from isaaclab_bench.recorders.gpu_info import GPUInfoRecorder
    from isaaclab_bench.recorders.loaded import loaded_versions
    from isaaclab_bench.recorders.machine_check import Finding, inspect_machine
    from isaaclab_bench.recorders.memory_info import MemoryInfoRecorder
    from isaaclab_bench.recorders.monitor import BenchmarkMonitor
    from isaaclab_bench.recorders.version_info import VersionInfoRecorder
    from isaaclab_bench.recorders.versions import installed_versions
    from isaaclab_bench.recorders.watch import ResourceReport, ResourceWatch

_MODULE_OF = {
    "BenchmarkMonitor": "monitor",
    "CPUInfoRecorder": "cpu_info",
    "Finding": "machine_check",
    "GPUInfoRecorder": "gpu_info",
    "MeasurementDataRecorder": "base",
    "MemoryInfoRecorder": "memory_info",
    "ResourceReport": "watch",
    "ResourceWatch": "watch",
    "VersionInfoRecorder": "version_info",
    "bundle_recorder_data": "bundle_rows",
    "git_state": "git",
    "inspect_machine": "machine_check",
    "installed_versions": "versions",
    "loaded_versions": "loaded",
}

__all__ = [
    "BenchmarkMonitor",
    "CPUInfoRecorder",
    "Finding",
    "GPUInfoRecorder",
    "MeasurementDataRecorder",
    "MemoryInfoRecorder",
    "ResourceReport",
    "ResourceWatch",
    "VersionInfoRecorder",
    "bundle_recorder_data",
    "git_state",
    "inspect_machine",
    "installed_versions",
    "loaded_versions",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
