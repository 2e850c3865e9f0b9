"""What the runs cost: time to start, and the machine's resources."""

from __future__ import annotations

from collections.abc import Sequence

from isaaclab_bench._text import plural, quantity
from isaaclab_bench.analysis.report.drawing.bars import MOST_BARS, Bar, bar_chart
from isaaclab_bench.analysis.report.groups import Group, cautions_of
from isaaclab_bench.analysis.report.page import MOST_CHARTS, MOST_ROWS, Cell, Chart, Section, Table, mean_cell
from isaaclab_bench.measure.profiling import STARTUP_PHASES
from isaaclab_bench.schema.metrics import METRICS, Metric, metric_named, phase_metric


def _bar(name: str, group: Group, metric: Metric) -> Bar:
    mean = group.mean(metric.name)
    return Bar(name, quantity(mean.mean if mean else None, metric.unit), mean, group.values(metric.name))


def _startup_cautions(group: Group) -> tuple[str, ...]:
    if group.workload.kind == "training" and not group.runs[0].is_ours:
        return ("In Isaac Lab's training files, first_step is a whole iteration.",)
    return cautions_of(group.workload) if group.workload.kind == "startup" else ()


def _phases(group: Group) -> list[Metric]:
    names = dict.fromkeys(name for run in group.runs for name in run.further)
    return [metric for metric in map(metric_named, names) if metric]


def _startup_row(group: Group) -> list[Cell]:
    means = [group.mean(phase_metric(name).name) for name in STARTUP_PHASES]
    cells = [mean_cell(mean, "s", len(group.runs)) for mean in (group.mean("startup_time_s"), *means)]
    if group.workload.kind != "startup" and None in means and cells[0].text != "n/a":
        cells[0] = Cell(cells[0].text, cells[0].details, ["some phases only"])
    return [Cell(group.title, cautions=_startup_cautions(group)), *cells]


def startup(groups: Sequence[Group]) -> Section:
    section = Section("startup", "Startup", "The time to the first step, by phase: means with 95% intervals.")
    measured = [group for group in groups if any(group.values(phase.name) for phase in _phases(group))]
    charted = [group for group in measured if group.workload.kind == "startup"] or measured
    for group in section.bounded(charted, MOST_CHARTS, "charts"):
        phases = section.bounded(_phases(group), MOST_BARS, f"phases of {group.title}")
        label = "Time under the profiler (s)" if group.workload.timing == "under the profiler" else "Time (s)"
        canvas = bar_chart(label, [_bar(phase.label, group, phase) for phase in phases])
        caption = f"{plural(len(group.runs), 'run')}."
        section.charts.append(Chart(group.title, canvas, caption, _startup_cautions(group)))
    if measured:
        rows = list(map(_startup_row, section.bounded(measured, MOST_ROWS, "rows")))
        section.tables.append(Table(("Workload", "Total", *STARTUP_PHASES), rows, range(1, 7)))
    return section


def resources(groups: Sequence[Group]) -> Section:
    method = "Means with 95% intervals. A CPU use of 100% is one core. GPU figures are those of the whole device."
    section = Section("resources", "Resources", method)
    metrics = [metric for metric in METRICS.values() if metric.section == section.name]
    if not (measured := [group for group in groups if any(group.values(each.name) for each in metrics)]):
        return section
    charted = section.bounded(measured, MOST_BARS, "bars of each chart")
    for metric in metrics:
        bars = [_bar(group.title, group, metric) for group in charted]
        if any(bar.mean for bar in bars):
            section.charts.append(Chart(metric.label, bar_chart(f"{metric.label} ({metric.unit})", bars)))
    rows = [
        [
            Cell(group.title),
            *(mean_cell(group.mean(metric.name), metric.unit, len(group.runs)) for metric in metrics),
        ]
        for group in section.bounded(measured, MOST_ROWS, "rows")
    ]
    columns = ("Workload", *(metric.label for metric in metrics))
    section.tables.append(Table(columns, rows, range(1, len(columns))))
    return section
