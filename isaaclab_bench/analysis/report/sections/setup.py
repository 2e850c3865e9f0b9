"""What ran on what, and what did not finish."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from isaaclab_bench._text import plural, shortened
from isaaclab_bench.analysis.report.groups import Group
from isaaclab_bench.analysis.report.page import MOST_ROWS, Cell, Section, Table
from isaaclab_bench.analysis.runs import Run, format_time, versions_seen
from isaaclab_bench.schema import Versions
from isaaclab_bench.schema.workload import Workload, format_setting

_SETTINGS = ("presets", "overrides", "options", "engine_settings", "max_iterations", "kernel_caches")
_MAIN_VERSIONS = {*Versions.model_fields, "python", "cuda", "nvidia_driver", "isaaclab_bench", "task_commit"}


def failures(failed: Sequence[Run], names: Mapping[Workload, str]) -> Section:
    section = Section("failures", "Failed runs", "They did not complete, so no figure on this page includes them.")
    rows = [
        [
            Cell(names[run.workload], [run.run_id]),
            Cell(format_time(run.started)),
            Cell(run.status, [shortened(run.failure or "No cause on run.", 500)]),
        ]
        for run in section.bounded(reversed(failed), MOST_ROWS, "failed runs, the oldest")
    ]
    if rows:
        section.tables.append(Table(("Workload", "Started (UTC)", "Outcome"), rows))
    return section


def _setup_row(group: Group) -> list[Cell]:
    workload = group.workload
    settings = [f"{name}: {format_setting(value)}" for name in _SETTINGS if (value := getattr(workload, name))]
    return [
        Cell(group.title),
        Cell(
            f"device: {format_setting(workload.device)}",
            [f"CPU: {format_setting(workload.cpu)}", f"GPU: {format_setting(workload.gpu)}"],
        ),
        Cell(f"physics: {format_setting(workload.physics_backend)}", settings),
    ]


def _version_notes(groups: Sequence[Group]) -> list[str]:
    seen = versions_seen(run for group in groups for run in group.runs)
    listed: dict[str, list[str]] = {"Versions that differ": [], "Versions": [], "Other packages": []}
    for name, found in sorted(seen.items()):
        title = "Versions that differ" if len(found) > 1 else "Versions" if name in _MAIN_VERSIONS else "Other packages"
        listed[title].append(
            f"{name} {' or '.join(found) if len(found) <= 3 else 'in ' + plural(len(found), 'version')}"
        )
    return [shortened(f"{title}: {', '.join(each)}.", 4000) for title, each in listed.items() if each]


def setup(groups: Sequence[Group]) -> Section:
    section = Section("setup", "Setup", "Runs are averaged only within one workload on one kind of hardware.")
    if rows := list(map(_setup_row, section.bounded(groups, MOST_ROWS, "rows"))):
        section.tables.append(Table(("Workload", "Hardware", "Settings"), rows, notes=_version_notes(groups)))
    return section
