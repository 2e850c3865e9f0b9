"""Formats the box that the summary formatter prints."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

from isaaclab_bench._text import printable
from isaaclab_bench.formats.formatters import INFO_PHASE, FlatResult
from isaaclab_bench.formats.records import BooleanMeasurement, SingleMeasurement, StatisticalMeasurement, TestPhase

_TEXT_WIDTH = 82
_STATISTICS = ("Min", "Mean", "Std", "Max")
_GROUPS = {
    "Collection": ("Collection",),
    "Learning": ("Learning",),
    "Step Times": ("step time", "Step Time", "Step time"),
    "Throughput": ("FPS", "Throughput"),
    "Other": ("",),
}
_HEADER_KEYS = ("workflow_name", "timestamp", "task", "seed", "num_envs", "max_iterations", "status", "failure")
_SYSTEM_KEYS = ("cpu_name", "physical_cores", "total_ram_gb", "gpu_device_count", "cuda_version")
_LEADING_PHASES = ("runtime", "startup", "train", "frametime")


def format_summary(result: FlatResult) -> str:
    sections = [_header(result)]
    for name in dict.fromkeys((*_LEADING_PHASES, *result.phases)):
        if (phase := result.phases.get(name)) and phase.measurements:
            sections.append([f"Phase: {name}", *(_runtime_lines(phase) if name == "runtime" else _row_lines(phase))])
    if system := _fact_lines(_facts(result, "hardware_info", _SYSTEM_KEYS)):
        sections.append(["System:", *system])
    return format_box("Summary Report", sections, _TEXT_WIDTH)


def format_box(title: str, sections: Iterable[Iterable[str]], width: int) -> str:
    rule = f"|{'-' * (width + 2)}|"
    lines = [rule, f"| {title:^{width}} |", rule]
    for section in sections:
        wrapped = [part for line in section for part in textwrap.wrap(printable(line), width)]
        lines += [*(f"| {line:<{width}} |" for line in wrapped), rule] if wrapped else []
    return "\n".join(lines)


def format_value(value: Any) -> str:
    """Format a value. A float gets two decimals, as in Isaac Lab, unless that would show it as zero."""
    value = _builtin(value)
    if not isinstance(value, float):
        return "n/a" if value is None else str(value)
    return f"{value:.2g}" if 0 < abs(value) < 0.005 else f"{value:.2f}"


def _builtin(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _facts(result: FlatResult, phase: str, keys: Iterable[str]) -> dict[str, Any]:
    found = result.phases.get(phase, TestPhase(phase))
    return {key: found.get_metadata_field(key, None) for key in keys}


def _fact_lines(facts: dict[str, Any]) -> list[str]:
    return [f"{key}: {format_value(value)}" for key, value in facts.items() if value is not None]


def _header(result: FlatResult) -> list[str]:
    hardware = _facts(result, "hardware_info", ("physical_cores", "gpu_devices", "gpu_current_device"))
    checkout = _facts(result, "version_info", ("dev",))["dev"] or {}
    gpu = (hardware["gpu_devices"] or {}).get(str(hardware["gpu_current_device"]), {})
    return _fact_lines(
        {
            **_facts(result, INFO_PHASE, _HEADER_KEYS),
            "num_cpus": hardware["physical_cores"],
            "commit": checkout.get("commit_hash_short"),
            "branch": checkout.get("branch"),
            "gpu_name": gpu.get("name"),
            "gpu_total_memory_gb": gpu.get("total_memory_gb"),
        }
    )


def _runtime_lines(phase: TestPhase) -> list[str]:
    """Merge rows such as `Mean X` and `Max X` into one line for each X, and group the lines by subject."""
    merged: dict[str, dict[str, SingleMeasurement]] = {}
    for row in phase.measurements:
        statistic, _, subject = row.name.partition(" ")
        if (
            statistic in _STATISTICS
            and isinstance(row, SingleMeasurement)
            and isinstance(_builtin(row.value), int | float)
        ):
            merged.setdefault(subject, {})[statistic] = row
    groups: dict[str, list[str]] = {name: [] for name in _GROUPS}
    for subject, found in merged.items():
        rows = {statistic.lower(): found[statistic] for statistic in _STATISTICS if statistic in found}
        values = " / ".join(format_value(float(row.value)) for row in rows.values())
        group = next(name for name, words in _GROUPS.items() if any(word in subject for word in words))
        groups[group].append(f"  {subject} ({'/'.join(rows)}): {values} {next(iter(rows.values())).unit or ''}")
    lines = [line for name, members in groups.items() if members for line in (f"{name}:", *members)]
    return lines or ["No runtime metrics available."]


def _row_lines(phase: TestPhase) -> Iterator[str]:
    for row in phase.measurements:
        if isinstance(row, SingleMeasurement):
            yield f"{row.name}: {format_value(row.value)} {row.unit or ''}"
        elif isinstance(row, StatisticalMeasurement):
            yield f"{row.name}: {format_value(row.mean)} {row.unit or ''}"
        elif isinstance(row, BooleanMeasurement):
            yield f"{row.name}: {format_value(row.bvalue)}"
