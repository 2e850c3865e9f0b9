"""What the runs cost: time to start, and the machine's resources."""

from __future__ import annotations

from collections.abc import Sequence

from isaaclab_bench._text import plural, quantity
from isaaclab_bench.analysis.intervals import MeanInterval
from isaaclab_bench.analysis.report.drawing.bars import MOST_BARS, Bar, bar_chart
from isaaclab_bench.analysis.report.groups import Group, cautions_of, mean_of
from isaaclab_bench.analysis.report.page import MOST_CHARTS, MOST_ROWS, Cell, Chart, Section, Table, mean_cell
from isaaclab_bench.analysis.report.records import in_range
from isaaclab_bench.measure.profiling import STARTUP_PHASES

_RESOURCES = {
    "cpu_util_pct": ("CPU use", "%"),
    "ram_peak_gb": ("RAM, peak", "GiB"),
    "gpu_util_pct": ("GPU use", "%"),
    "gpu_mem_peak_gb": ("GPU memory, peak", "GiB"),
}


def _bar(name: str, values: Sequence[float], unit: str) -> Bar:
    mean = mean_of(values)
    return Bar(name, quantity(mean.mean if mean else None, unit), mean, values)


def _phase_times(group: Group, name: str) -> list[float]:
    return [time for record in group.records if (time := in_range(record.phases.get(name))) is not None]


def _startup_cautions(group: Group) -> tuple[str, ...]:
    if group.workload.kind == "training" and not group.records[0].run.is_ours:
        return ("In Isaac Lab's training files, first_step is a whole iteration.",)
    return cautions_of(group.workload) if group.workload.kind == "startup" else ()


def _phase_names(group: Group) -> list[str]:
    return list(dict.fromkeys(name for record in group.records for name in record.phases))


def _startup_row(group: Group) -> list[Cell]:
    means: list[MeanInterval | None] = [mean_of(_phase_times(group, name)) for name in STARTUP_PHASES]
    cells = [mean_cell(mean, "s", len(group.records)) for mean in (group.mean("startup_time_s"), *means)]
    if group.workload.kind != "startup" and None in means and cells[0].text != "n/a":
        cells[0] = Cell(cells[0].text, cells[0].details, ["some phases only"])
    return [Cell(group.title, cautions=_startup_cautions(group)), *cells]


def startup(groups: Sequence[Group]) -> Section:
    section = Section("startup", "Startup", "The time to the first step, by phase: means with 95% intervals.")
    measured = [group for group in groups if any(_phase_times(group, name) for name in _phase_names(group))]
    charted = [group for group in measured if group.workload.kind == "startup"] or measured
    for group in section.bounded(charted, MOST_CHARTS, "charts"):
        names = section.bounded(_phase_names(group), MOST_BARS, f"phases of {group.title}")
        label = "Time under the profiler (s)" if group.workload.timing == "under the profiler" else "Time (s)"
        canvas = bar_chart(label, [_bar(name, _phase_times(group, name), "s") for name in names])
        caption = f"{plural(len(group.records), 'run')}."
        section.charts.append(Chart(group.title, canvas, caption, _startup_cautions(group)))
    if measured:
        rows = list(map(_startup_row, section.bounded(measured, MOST_ROWS, "rows")))
        section.tables.append(Table(("Workload", "Total", *STARTUP_PHASES), rows, range(1, 7)))
    return section


def resources(groups: Sequence[Group]) -> Section:
    method = "Means with 95% intervals. A CPU use of 100% is one core. GPU figures are those of the whole device."
    section = Section("resources", "Resources", method)
    if not (measured := [group for group in groups if any(map(group.values, _RESOURCES))]):
        return section
    charted = section.bounded(measured, MOST_BARS, "bars of each chart")
    for metric, (label, unit) in _RESOURCES.items():
        bars = [_bar(group.title, group.values(metric), unit) for group in charted]
        if any(bar.mean for bar in bars):
            section.charts.append(Chart(label, bar_chart(f"{label} ({unit})", bars)))
    rows = [
        [
            Cell(group.title),
            *(mean_cell(group.mean(metric), unit, len(group.records)) for metric, (_, unit) in _RESOURCES.items()),
        ]
        for group in section.bounded(measured, MOST_ROWS, "rows")
    ]
    section.tables.append(Table(("Workload", *(label for label, _ in _RESOURCES.values())), rows, range(1, 5)))
    return section
