"""Builds Isaac Lab's recorder rows, with their names, order, units and rounding, from live figures or a bundle."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from isaaclab_bench.formats.records import (
    DictMetadata,
    FloatMetadata,
    IntMetadata,
    Measurement,
    MeasurementData,
    MetadataBase,
    SingleMeasurement,
    StringMetadata,
)
from isaaclab_bench.machine.gpu import cuda_ordinal
from isaaclab_bench.measure.statistics import RunningStats
from isaaclab_bench.schema.models.bundles import BenchmarkBundle, StartupBundle
from isaaclab_bench.schema.models.evidence import Evidence
from isaaclab_bench.schema.models.identity import Versions
from isaaclab_bench.schema.models.machine import GitState, GpuFigures, HostFigures
from isaaclab_bench.schema.models.measured import GpuResources, MeanStd, Resources
from isaaclab_bench.schema.storage.flat.importing import VERSION_FIELDS
from isaaclab_bench.schema.unmeasured import Figures

_VERSION_KEYS = (
    *("isaaclab", "warp", "kit", "isaacsim", "torch", "numpy"),
    *("isaaclab_newton", "isaaclab_physx", "isaaclab_ov", "isaaclab_tasks", "isaaclab_rl"),
    *("ovrtx", "ovphysx", "newton", "mujoco", "mujoco_warp", "rl_games", "rsl_rl", "stable_baselines3", "skrl"),
    *("gymnasium", "cuda_bindings", "usd_core", "usd_exchange", "isaaclab_release"),
)
_KEPT_WHEN_NULL = {"kit", "isaacsim", "ovrtx", "ovphysx"}


@dataclass(frozen=True)
class Series:
    """The statistics of one series, in GiB or percent. None means not measured."""

    mean: float | None = None
    std: float | None = None
    peak: float | None = None
    n: int | None = None

    @classmethod
    def of(cls, series: RunningStats, divisor: float = 1) -> Series:
        if not series.n:
            return cls()
        return cls(series.mean / divisor, series.std / divisor, series.peak / divisor, series.n)


# Isaac Lab's live recorders have the CPU, RSS and VMS rows before their first sample.
NOT_YET_SAMPLED = Series(0.0, 0.0, 0.0, 0)


@dataclass(frozen=True)
class GpuLoad:
    memory: Series = Series()
    utilization: Series = Series()


def cpu_rows(percent: Series) -> list[Measurement]:
    return _rows("CPU Utilization", "%", percent, ("mean", "std", "n"), rounded=False)


def gpu_rows(devices: Sequence[GpuLoad]) -> list[Measurement]:
    """Build the rows of devices that are in CUDA's order. Without a GPU, the peak rows of one remain."""
    rows = []
    for ordinal, device in enumerate(devices or [GpuLoad()]):
        prefix = f"GPU {ordinal}" if len(devices) > 1 else "GPU"
        rows += _rows(f"{prefix} Memory Used", "GB", device.memory, ("mean", "std", "n", "peak"))
        rows += _rows(f"{prefix} Utilization", "%", device.utilization, ("mean", "std", "n", "peak"))
    return rows


def memory_rows(rss: Series, vms: Series, uss: Series) -> list[Measurement]:
    return [
        row
        for kind, figures in (("RSS", rss), ("VMS", vms), ("USS", uss))
        for row in _rows(f"System Memory {kind}", "GB", figures, ("mean", "std", "peak", "n"))
    ]


def _rows(
    name: str, unit: str, figures: Series, order: Sequence[Literal["mean", "std", "peak", "n"]], rounded: bool = True
) -> list[Measurement]:
    if "peak" in order and figures.peak is None:
        # Consumers rely on the peak row. A count of 0 tells them that it is no measurement.
        figures = Series(figures.mean, figures.std, 0.0, 0)
    rows: list[Measurement] = []
    for part in order:
        value = getattr(figures, part)
        if value is None:
            continue
        if part == "n":
            rows.append(SingleMeasurement(f"{name} n", value, ""))
        else:
            label = name if part == "mean" else f"{name} {part}"
            rows.append(SingleMeasurement(label, round(float(value), 2) if rounded else value, unit))
    return rows


def cpu_metadata(name: str, logical_cores: int | None) -> list[MetadataBase]:
    # Isaac Lab's key says physical and holds the logical count.
    cores = [] if logical_cores is None else [IntMetadata("physical_cores", logical_cores)]
    return [StringMetadata("cpu_name", name), *cores]


def memory_metadata(total_gib: float | None) -> list[MetadataBase]:
    return [] if total_gib is None else [FloatMetadata("total_ram_gb", round(total_gib, 2))]


def gpu_description(
    name: str | None, total_gib: float | None, compute_capability: str | None, multiprocessors: int | None = None
) -> dict[str, Any]:
    return {
        "name": name or "Unknown",
        "total_memory_gb": None if total_gib is None else round(total_gib, 2),
        "compute_capability": compute_capability or "Unknown",
        "multi_processor_count": multiprocessors,
    }


def gpu_metadata(
    descriptions: Sequence[dict[str, Any]], current_device: int | None, cuda_version: str | None
) -> list[MetadataBase]:
    if not descriptions:
        return []
    return [
        IntMetadata("gpu_device_count", len(descriptions)),
        *([] if current_device is None else [IntMetadata("gpu_current_device", current_device)]),
        StringMetadata("cuda_version", cuda_version or "Unknown"),
        DictMetadata("gpu_devices", {str(ordinal): device for ordinal, device in enumerate(descriptions)}),
    ]


def version_table(versions: Versions, packages: Mapping[str, str]) -> dict[str, str | None]:
    known = {**packages, **versions.model_dump()}
    table = {key: known.get(VERSION_FIELDS.get(key, key)) for key in _VERSION_KEYS}
    return {key: value for key, value in table.items() if value not in (None, "unknown") or key in _KEPT_WHEN_NULL}


def checkout_table(checkout: GitState | None) -> dict[str, Any]:
    if checkout is None:
        return {}
    date = checkout.commit_date and f"{datetime.fromisoformat(checkout.commit_date):%Y-%m-%d %H:%M:%S %z}"
    table = {
        "commit_hash": checkout.commit,
        "commit_hash_short": checkout.commit[:8],
        "branch": checkout.branch,
        "commit_date": date,
        "dirty": checkout.dirty,
    }
    return {key: value for key, value in table.items() if value is not None}


def version_metadata(versions: Mapping[str, str | None], checkout: Mapping[str, Any]) -> list[MetadataBase]:
    rows = [StringMetadata(f"{key}_version", version) for key, version in versions.items()]
    return [*rows, *([DictMetadata("dev", dict(checkout))] if checkout else [])]


def bundle_recorder_data(bundle: BenchmarkBundle) -> dict[str, MeasurementData]:
    """Rebuild the recorders' rows from a bundle, by phase.

    What the bundle lacks or did not measure has no row, except for the peaks and their count of 0.
    """
    reader = _BundleReader(bundle)
    return {
        "runtime": MeasurementData(measurements=reader.measurements()),
        "hardware_info": MeasurementData(metadata=reader.hardware_metadata()),
        "version_info": MeasurementData(metadata=reader.version_metadata()),
    }


class _BundleReader:
    def __init__(self, bundle: BenchmarkBundle) -> None:
        self._hardware, self._versions = bundle.hardware, bundle.versions
        self._evidence = bundle.evidence or Evidence(kind=bundle.kind)
        self._host = self._evidence.host
        self._resources = None if isinstance(bundle, StartupBundle) else bundle.resources
        self._why_unmeasured = Figures(bundle).why_unmeasured

    def measurements(self) -> list[Measurement]:
        resources, host = self._resources, self._host or HostFigures()
        cpu = rss = Series()
        if resources:
            # A window too short for a sample is itself the one reading behind the mean.
            cpu_samples = max(host.cpu_samples, 1) if self._host else None
            cpu = self._series("/resources/cpu_util_pct", resources.cpu_util_pct, cpu_samples)
            rss = self._series("/resources/ram_gb", resources.ram_gb, host.ram_samples or None)
        vms = self._series("/evidence/host/vms_gb", host.vms_gb, host.ram_samples or None)
        uss = Series() if host.uss_gb is None else Series(host.uss_gb, 0.0, host.uss_gb, 1)
        gpus = [
            self._gpu_load(resources, ordinal) if resources else GpuLoad()
            for ordinal in range(len(self._hardware.gpu_devices))
        ]
        return cpu_rows(cpu) + gpu_rows(gpus) + memory_rows(rss, vms, uss)

    def hardware_metadata(self) -> list[MetadataBase]:
        hardware = self._hardware
        gpus = [
            gpu_description(gpu.name, self._value(f"/hardware/gpu_devices/{i}/mem_gb", gpu.mem_gb), gpu.compute_cap)
            for i, gpu in enumerate(hardware.gpu_devices)
        ]
        return [
            *cpu_metadata(hardware.cpu_name, hardware.cpu_count or None),
            *gpu_metadata(gpus, self._run_ordinal(), self._evidence.packages.get("cuda")),
            *memory_metadata(self._value("/hardware/ram_gb", hardware.ram_gb) or None),
        ]

    def version_metadata(self) -> list[MetadataBase]:
        versions, checkout = self._versions, None
        if versions.git_commit:
            checkout = GitState(commit=versions.git_commit, branch=versions.git_branch, dirty=versions.git_dirty)
        table = version_table(versions, self._evidence.packages)
        return version_metadata(table, checkout_table(checkout))

    def _run_ordinal(self) -> int | None:
        """Find the run's GPU. In a file that names no device, it is the one whose figures equal the run's."""
        if self._evidence.engine and self._evidence.engine.device:
            return cuda_ordinal(self._evidence.engine.device)
        if len(self._hardware.gpu_devices) == 1:
            return 0
        if self._resources is None:
            return None
        of_run = _load_of_run(self._resources)
        keys = [key for key, load in self._resources.devices.items() if load == of_run and key.isdecimal()]
        return int(keys[0]) if len(keys) == 1 else None

    def _gpu_load(self, resources: Resources, ordinal: int) -> GpuLoad:
        if str(ordinal) in resources.devices:
            prefix, load = f"/resources/devices/{ordinal}/", resources.devices[str(ordinal)]
        elif ordinal == self._run_ordinal():  # Before schema 1.4, a file held only the run's GPU.
            prefix, load = "/resources/gpu_", _load_of_run(resources)
        else:
            return GpuLoad()
        extra = next((gpu for gpu in self._evidence.gpus if gpu.ordinal == ordinal), GpuFigures(ordinal=ordinal))
        return GpuLoad(
            memory=self._series(f"{prefix}mem_gb", load.mem_gb, extra.mem_samples or None),
            utilization=self._series(
                f"{prefix}util_pct", load.util_pct, extra.util_samples or None, extra.util_peak_pct
            ),
        )

    def _series(self, pointer: str, stats: MeanStd | None, n: int | None, peak: float | None = None) -> Series:
        if stats is None or self._value(f"{pointer}/mean", stats.mean) is None:
            return Series()
        if peak is None:
            peak = self._value(f"{pointer}/peak", stats.peak)
        return Series(stats.mean, self._value(f"{pointer}/std", stats.std), peak, n)

    def _value(self, pointer: str, value: float | None) -> float | None:
        return None if self._why_unmeasured(pointer) else value


def _load_of_run(resources: Resources) -> GpuResources:
    return GpuResources(util_pct=resources.gpu_util_pct, mem_gb=resources.gpu_mem_gb)
