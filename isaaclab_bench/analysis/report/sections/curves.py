"""What happened in the course of the runs: their step times, and their learning."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.intervals import mean_interval
from isaaclab_bench.analysis.report.drawing.axes import linear_axis, time_unit
from isaaclab_bench.analysis.report.drawing.canvas import Plot
from isaaclab_bench.analysis.report.groups import Group, cautions_of
from isaaclab_bench.analysis.report.page import MOST_CHARTS, MOST_ROWS, Cell, Chart, Section, Table, mean_cell
from isaaclab_bench.analysis.runs import Run
from isaaclab_bench.analysis.series import ENTRIES, MOST_POINTS, SECONDS, SUBMISSION_TIME, Series
from isaaclab_bench.schema.metrics import METRICS, Metric

MOST_LINES = 8

_Axes = tuple[str, str]


def _by_axes(
    groups: Sequence[Group], series_of: Callable[[Run], Mapping[_Axes, Series]]
) -> Iterator[tuple[Group, _Axes, list[Run]]]:
    for group in groups:
        for axes in dict.fromkeys(axes for run in group.runs for axes in series_of(run)):
            yield group, axes, [run for run in group.runs if axes in series_of(run)]


def _drawn(count: int) -> str:
    return f"{plural(count, 'run')}." if count <= MOST_LINES else f"The last {MOST_LINES} of {count:,} runs are drawn."


def _step_time_chart(group: Group, axes: _Axes, runs: Sequence[Run]) -> Chart:
    lines = [run.series.step_times[axes] for run in runs[-MOST_LINES:]]
    slowest = max(line.y.max() for line in lines)
    factor, unit = time_unit(slowest)
    x = linear_axis(axes[0], [0, *(line.x.max() for line in lines)], whole=True, tight=True)
    plot = Plot(x, linear_axis(f"{axes[1]} ({unit})", [0, slowest * factor]))
    for line in lines[:-1]:
        plot.line(plot.along(line.x, line.y * factor), "muted", 1, 0.5)
    plot.curve(lines[-1].x, lines[-1].y * factor, 1.6)
    queued = ("Submission times: how long it took to queue a step, not to finish it.",) * (axes[1] == SUBMISSION_TIME)
    return Chart(group.title, plot, _drawn(len(runs)), cautions_of(group.workload) + queued)


def step_time(groups: Sequence[Group]) -> Section:
    method = (
        "Each line is one run: the latest in blue, the others in grey. In a long run, a point is a mean of neighbours."
    )
    section = Section("step-time", "Step time", method)
    found = section.bounded(_by_axes(groups, lambda run: run.series.step_times), MOST_CHARTS, "charts")
    section.charts += [_step_time_chart(*each) for each in found]
    return section


def _draw_mean(plot: Plot, lines: Sequence[Series]) -> None:
    """Draw it only where every run has values, so that the mean does not jump when one of them ends."""
    start, end = max(line.x[0] for line in lines), min(line.x[-1] for line in lines)
    if start > end:
        return
    grid = np.linspace(start, end, min(max(line.x.size for line in lines), MOST_POINTS))
    means = [mean_interval(column) for column in np.array([np.interp(grid, it.x, it.y) for it in lines]).T.tolist()]
    lows, highs = ([end for mean in means if (end := getattr(mean, name)) is not None] for name in ("low", "high"))
    plot.area(plot.along(grid, lows) + plot.along(grid, highs)[::-1], "main", 0.16)
    plot.curve(grid, [mean.mean for mean in means], 2.2)


def _learning_chart(group: Group, axes: _Axes, runs: Sequence[Run]) -> Chart:
    lines = [run.series.curves[axes] for run in runs]
    x = linear_axis(axes[0], [0, *(line.x.max() for line in lines)], whole=axes[0] != SECONDS, tight=True)
    plot = Plot(x, linear_axis(axes[1], (end for line in lines for end in (line.y.min(), line.y.max()))))
    has_mean = len(lines) > 1 and axes[0] != ENTRIES
    for line in lines[-MOST_LINES:]:
        plot.curve(line.x, line.y, *((1, 0.45) if has_mean else (1.6, 1)))
    if has_mean:
        _draw_mean(plot, lines)
    caption = _drawn(len(lines))
    if seeds := {run.seed for run in runs} - {None}:
        caption += f" {plural(len(seeds), 'seed')}."
    cautions = cautions_of(group.workload) if axes[0] == SECONDS else ()
    if axes[0] == ENTRIES:
        cautions = ("The file does not say at which iteration an entry was logged, so runs are not averaged.",)
    return Chart(group.title, plot, caption, cautions)


def _outcome_cell(group: Group, metric: Metric) -> Cell:
    if targets := {run.targets.get(metric.name) for run in group.runs} - {None}:
        if len(targets) > 1:
            return Cell("n/a", ["the targets differ"])
        if not group.values(metric.name):
            return Cell("not reached")
    return mean_cell(group.mean(metric.name), metric.unit, len(group.runs))


def _outcome_row(group: Group, metrics: Sequence[Metric]) -> list[Cell]:
    return [Cell(group.title), *(_outcome_cell(group, metric) for metric in metrics)]


def learning(groups: Sequence[Group]) -> Section:
    method = (
        "A thin line is one run. The thick line is the mean of all runs, interpolated where each has values, and the "
        "band is its 95% interval, cut off at the axes. The table holds where training ended, and what play reached."
    )
    section = Section("learning", "Learning", method)
    found = section.bounded(_by_axes(groups, lambda run: run.series.curves), MOST_CHARTS, "charts")
    section.charts += [_learning_chart(*each) for each in found]
    metrics = [metric for metric in METRICS.values() if metric.section == section.name]
    if judged := [group for group in groups if any(group.values(each.name) for each in metrics)]:
        rows = [_outcome_row(group, metrics) for group in section.bounded(judged, MOST_ROWS, "rows")]
        columns = ("Workload", *(metric.label for metric in metrics))
        section.tables.append(Table(columns, rows, range(1, len(columns))))
    return section
