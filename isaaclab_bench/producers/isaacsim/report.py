"""The box that Isaac Sim's classes print at the end."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from isaaclab_bench.formats import flat
from isaaclab_bench.formats.summary import boxed, shown
from isaaclab_bench.measure.phases import TestPhase
from isaaclab_bench.measure.records import MetadataBase

_WIDTH = 50
_HARDWARE = ("num_cpus", "gpu_device_name")
_STATISTICS = ("Mean", "Stdev", "Min", "Max")
_TABLE_ROW = re.compile(rf"({'|'.join(_STATISTICS)}) (?:(.+) Frametime|CPU Usage)")
_UNIT_OF_TABLE = {"CPU (%):": "%", "Frametimes (ms):": "ms"}


def _table_line(label: str, cells: Iterable[str]) -> str:
    return f"{label:<17}" + " | ".join(f"{cell:>6}" for cell in cells)


def _phase_lines(phase: TestPhase, shared: Sequence[MetadataBase]) -> list[str]:
    units = {row.name: getattr(row, "unit", "") for row in phase.measurements}
    own = [fact for fact in phase.metadata if fact not in shared and fact.name != "phase"]
    tables: dict[str, dict[str, dict[str, str]]] = {title: {} for title in _UNIT_OF_TABLE}
    lines = {}
    for name, value in flat.kpis(TestPhase(phase.phase_name, phase.measurements, own)).items():
        cell = _TABLE_ROW.fullmatch(name)
        title = "Frametimes (ms):" if cell and cell[2] else "CPU (%):"
        if cell and units.get(name) == _UNIT_OF_TABLE[title]:
            tables[title].setdefault(cell[2] or "Process", {})[cell[1]] = "n/a" if value is None else shown(value)
        elif name not in (*_HARDWARE, "GPU Memory Dedicated"):
            lines[name] = f"{name}: n/a" if value is None else f"{name}: {value} {units.get(name, '')}"
    ordered = [lines[name] for name in sorted(lines, key=lambda name: (name != "Runtime", "Memory" in name, name))]
    for title, table in tables.items():
        ordered += [_table_line(title, map(str.lower, _STATISTICS))] if table else []
        ordered += [_table_line(label, (row.get(key, "n/a") for key in _STATISTICS)) for label, row in table.items()]
    return [f"Phase: {phase.phase_name}", *ordered]


def report_box(phases: Sequence[TestPhase], shared: Sequence[MetadataBase]) -> str:
    """`shared` is the metadata that every phase repeats."""
    hardware = [row for phase in phases for row in phase.measurements if row.name in _HARDWARE]
    header = flat.kpis(TestPhase("", hardware, list(shared)))
    sections = [[f"{name}: {value}" for name, value in header.items()]]
    return boxed("Summary Report", sections + [_phase_lines(phase, shared) for phase in phases], _WIDTH)
