"""Writes a benchmark's results as Isaac Sim does: the files of its backends, and the report that it prints."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from isaaclab_bench._files import write_atomically
from isaaclab_bench._text import file_name_part, printable
from isaaclab_bench.errors import UsageError, did_you_mean
from isaaclab_bench.formats.formatters import (
    Written,
    json_text,
    kpis,
    phase_file_parts,
    phase_records,
    warn_of_omitted_lists,
)
from isaaclab_bench.formats.records import MetadataBase, TestPhase
from isaaclab_bench.formats.summary import format_box, format_value

LOG_BACKEND = "LocalLogMetrics"
_BACKENDS = ("JSONFileMetrics", "OsmoKPIFile", "OmniPerfKPIFile", LOG_BACKEND)
OMNIPERF_KEYS = ("App Info", "timestamp", "Kit")

_REPORT_WIDTH = 50
_HARDWARE = ("num_cpus", "gpu_device_name")
_STATISTICS = ("Mean", "Stdev", "Min", "Max")
_TABLE_ROW = re.compile(rf"({'|'.join(_STATISTICS)}) (?:(.+) Frametime|CPU Usage)")
_UNIT_OF_TABLE = {"CPU (%):": "%", "Frametimes (ms):": "ms"}


def checked_backend(name: str) -> str:
    choices = f"Choose from {', '.join(_BACKENDS)}."
    if name == "KitGenericTelemetry":
        raise UsageError(f"{name} is not offered: it changes Kit's privacy settings and sends no results. {choices}")
    if name not in _BACKENDS:
        raise UsageError(f"Unknown backend {name!r}.{did_you_mean(str(name), _BACKENDS)} {choices}")
    return name


def log_lines(phases: Sequence[TestPhase]) -> list[str]:
    return [printable(f"{LOG_BACKEND}: {phase}") for phase in phases]


def file_texts(backend: str, name: str, phases: Sequence[TestPhase], versions: Mapping[str, Any]) -> dict[str, str]:
    """Return the text of each file, by its stem."""
    part = file_name_part(name)
    if backend == "JSONFileMetrics":
        return {f"metrics_{part}": json_text(phase_records(name, phases))}
    # Samples come with their statistics, so only other lists are a loss.
    lossy = [
        TestPhase(phase.phase_name, [row for row in phase.measurements if not row.name.endswith("Frametime Samples")])
        for phase in phases
    ]
    warn_of_omitted_lists(backend, lossy)
    by_phase = {phase.phase_name: kpis(phase) for phase in phases}
    if backend == "OsmoKPIFile":
        suffixes = phase_file_parts(by_phase)
        return {f"kpis_{part}_{end}": json_text(kpi) for end, kpi in zip(suffixes, by_phase.values(), strict=True)}
    facts = {**versions, "timestamp": datetime.now().isoformat()}
    return {f"kpis_{part}": json_text({key: facts[key] for key in OMNIPERF_KEYS if key in facts} | by_phase)}


def write_new_files(texts: Mapping[str, str], folder: Path, *, randomize: bool) -> Written:
    """Write all files or none, so that a second attempt can follow."""
    tag = os.urandom(4).hex() if randomize else ""
    paths: list[Path] = []
    try:
        paths = _new_paths(folder, [stem + tag for stem in texts])
        for path, text in zip(paths, texts.values(), strict=True):
            write_atomically(path, text)
    except OSError as error:
        for path in paths:
            path.unlink(missing_ok=True)
        return Written((), (f"The results could not be written to {printable(folder)}: {error.strerror}.",))
    return Written(tuple(paths), ())


def _new_paths(folder: Path, stems: list[str]) -> list[Path]:
    """Create `STEM.json` for each stem or, if one exists, `STEM.2.json` and so on. All get the same number."""
    folder.mkdir(parents=True, exist_ok=True)
    numbers = itertools.chain([""], (f".{number}" for number in itertools.count(2)))
    return next(filter(_create_all, ([folder / f"{stem}{number}.json" for stem in stems] for number in numbers)))


def _create_all(paths: list[Path]) -> bool:
    """Create all of the files or none, so that runs that share a folder never pick the same name."""
    for count, path in enumerate(paths):
        try:
            path.touch(exist_ok=False)
        except OSError as error:
            for ours in paths[:count]:
                ours.unlink()
            if isinstance(error, FileExistsError):
                return False
            raise
    return True


def format_report(phases: Sequence[TestPhase], shared: Sequence[MetadataBase]) -> str:
    """Format the box that is printed at the end. `shared` is the metadata that every phase repeats."""
    hardware = [row for phase in phases for row in phase.measurements if row.name in _HARDWARE]
    header = kpis(TestPhase("", hardware, list(shared)))
    sections = [[f"{name}: {value}" for name, value in header.items()]]
    return format_box("Summary Report", sections + [_phase_lines(phase, shared) for phase in phases], _REPORT_WIDTH)


def _phase_lines(phase: TestPhase, shared: Sequence[MetadataBase]) -> list[str]:
    units = {row.name: getattr(row, "unit", "") for row in phase.measurements}
    own = [fact for fact in phase.metadata if fact not in shared and fact.name != "phase"]
    tables: dict[str, dict[str, dict[str, str]]] = {title: {} for title in _UNIT_OF_TABLE}
    lines = {}
    for name, value in kpis(TestPhase(phase.phase_name, phase.measurements, own)).items():
        cell = _TABLE_ROW.fullmatch(name)
        title = "Frametimes (ms):" if cell and cell[2] else "CPU (%):"
        if cell and units.get(name) == _UNIT_OF_TABLE[title]:
            tables[title].setdefault(cell[2] or "Process", {})[cell[1]] = format_value(value)
        elif name not in (*_HARDWARE, "GPU Memory Dedicated"):
            lines[name] = f"{name}: n/a" if value is None else f"{name}: {value} {units.get(name, '')}"
    ordered = [lines[name] for name in sorted(lines, key=lambda name: (name != "Runtime", "Memory" in name, name))]
    for title, table in tables.items():
        ordered += [_table_line(title, map(str.lower, _STATISTICS))] if table else []
        ordered += [_table_line(label, (row.get(key, "n/a") for key in _STATISTICS)) for label, row in table.items()]
    return [f"Phase: {phase.phase_name}", *ordered]


def _table_line(label: str, cells: Iterable[str]) -> str:
    return f"{label:<17}" + " | ".join(f"{cell:>6}" for cell in cells)
