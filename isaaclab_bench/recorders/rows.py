"""The names, order, units and rounding of Isaac Lab's recorder rows. Plain figures in, records out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from isaaclab_bench.measure.records import (
    DictMetadata,
    FloatMetadata,
    IntMetadata,
    Measurement,
    MetadataBase,
    SingleMeasurement,
    StringMetadata,
)
from isaaclab_bench.measure.running import RunningStats
from isaaclab_bench.schema.identity import Versions
from isaaclab_bench.schema.machine import GitState

_VERSION_KEYS = (
    *("isaaclab", "warp", "kit", "isaacsim", "torch", "numpy"),
    *("isaaclab_newton", "isaaclab_physx", "isaaclab_ov", "isaaclab_tasks", "isaaclab_rl"),
    *("ovrtx", "ovphysx", "newton", "mujoco", "mujoco_warp", "rl_games", "rsl_rl", "stable_baselines3", "skrl"),
    *("gymnasium", "cuda_bindings", "usd_core", "usd_exchange", "isaaclab_release"),
)
_FIELD_OF_KEY = {"mujoco_warp": "mjwarp", "stable_baselines3": "sb3"}
_KEPT_WHEN_NULL = {"kit", "isaacsim", "ovrtx", "ovphysx"}


@dataclass(frozen=True)
class Series:
    """One series, in GiB or percent. None means not measured."""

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
    """By CUDA ordinal. Without a GPU, the peak rows of one remain."""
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
    table = {key: known.get(_FIELD_OF_KEY.get(key, key)) for key in _VERSION_KEYS}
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
