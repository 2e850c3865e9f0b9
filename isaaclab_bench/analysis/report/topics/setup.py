"""What ran on what."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from isaaclab_bench._text import plural, shortened
from isaaclab_bench.analysis.conditions import remarks_on
from isaaclab_bench.analysis.report.contents import Contents
from isaaclab_bench.analysis.report.entries import Entries, Entry
from isaaclab_bench.analysis.report.parts import Evidence, Section, Text
from isaaclab_bench.analysis.runs import versions_seen
from isaaclab_bench.schema import Versions
from isaaclab_bench.schema.workload import format_setting

_ALWAYS_SHOWN = ("device", "cpu", "gpu", "physics_backend")
_SETTINGS = (
    "presets",
    "overrides",
    "options",
    "engine_settings",
    "max_iterations",
    "kernel_caches",
    "frame",
    "cores",
    "threads",
)
_MAIN_VERSIONS = {*Versions.model_fields, "python", "cuda", "nvidia_driver", "isaaclab_bench", "task_commit"}


def _panel(entry: Entry) -> Iterator[Text]:
    names = (*_ALWAYS_SHOWN, *(name for name in _SETTINGS if getattr(entry.workload, name)))
    notes = ["; ".join(shortened(f"{name}: {format_setting(getattr(entry.workload, name))}", 500) for name in names)]
    is_mixed = any(len(versions) > 1 for versions in versions_seen(entry.runs).values())
    notes += ["Versions or commits differ between the runs."] * is_mixed
    # A test or a search sets the length of each run itself.
    runs = entry.runs if entry.history else [replace(run, conditions={}) for run in entry.runs]
    yield Text("Setup", notes=notes, cautions=list(remarks_on(runs)))


def _version_notes(entries: Entries) -> list[str]:
    seen = versions_seen(run for entry in entries for run in entry.runs)
    listed: dict[str, list[str]] = {"Versions that differ": [], "Versions": [], "Other packages": []}
    for name, found in sorted(seen.items()):
        title = "Versions that differ" if len(found) > 1 else "Versions" if name in _MAIN_VERSIONS else "Other packages"
        listed[title].append(
            f"{name} {' or '.join(found) if len(found) <= 3 else 'in ' + plural(len(found), 'version')}"
        )
    return [shortened(f"{title}: {', '.join(each)}.", 4000) for title, each in listed.items() if each]


def add(evidence: Evidence, contents: Contents, entries: Entries) -> None:
    for entry in entries:
        evidence.panels[entry.number].append(_panel(entry))
    hardware = dict.fromkeys(
        f"CPU: {format_setting(each.workload.cpu)}; GPU: {format_setting(each.workload.gpu)}."
        for each in entries
        if each.runs
    )
    section = Section("setup", "Setup", "Runs are averaged only within one workload, on one kind of hardware.")
    if hardware:
        section.parts.append(
            Text("", notes=[*section.bounded(hardware, 12, "kinds of hardware"), *_version_notes(entries)])
        )
    evidence.sections.append(section)
