"""Frames per second: of each workload, and against the number of environments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from isaaclab_bench._text import plural, quantity
from isaaclab_bench.analysis.intervals import MeanInterval
from isaaclab_bench.analysis.report.drawing.axes import count_axis, log_axis
from isaaclab_bench.analysis.report.drawing.bars import MOST_BARS, MOST_DOTS, Bar, bar_chart
from isaaclab_bench.analysis.report.drawing.canvas import Plot
from isaaclab_bench.analysis.report.groups import Group, cautions_of
from isaaclab_bench.analysis.report.page import MOST_CHARTS, MOST_ROWS, Cell, Chart, Section, Table, mean_cell
from isaaclab_bench.analysis.runs import titles
from isaaclab_bench.schema.workload import Workload

_FPS = "total_fps"


def _axis_label(workload: Workload) -> str:
    """It names the caution too, since a saved chart leaves its caption behind."""
    if workload.measurement_mode == "diagnostic":
        return "Diagnostic rate (frames/s)"
    return "Unsynchronized rate (frames/s)" if workload.timing == "without a drain" else "Throughput (frames/s)"


def _bar(group: Group) -> Bar:
    mean = group.mean(_FPS)
    return Bar(group.variant, quantity(mean.mean if mean else None), mean, group.values(_FPS))


def _row(group: Group) -> list[Cell]:
    runs = len(group.runs)
    median, slow = (_step_cell(group, percentile) for percentile in ("p50", "p99"))
    name = Cell(group.title, group.notes, cautions_of(group.workload))
    return [name, mean_cell(group.mean(_FPS), "frames/s", runs), Cell(f"{runs:,}"), median, slow]


def _step_cell(group: Group, percentile: str) -> Cell:
    if queued := group.mean(f"step_submission_time_{percentile}_s"):
        return replace(mean_cell(queued, "s", len(group.runs)), cautions=["submission time"])
    return mean_cell(group.mean(f"step_time_{percentile}_s"), "s", len(group.runs))


def throughput(groups: Sequence[Group]) -> Section:
    method = (
        "Frames over elapsed time. A bar is the mean of a workload's runs, and a dot is one run "
        f"(the last {MOST_DOTS} at most). Whiskers and ± are 95% intervals of the mean; a single run has none."
    )
    section = Section("throughput", "Throughput", method)
    timed = [group for group in groups if group.workload.kind != "startup"]
    alike: dict[tuple[str, str, str], list[Group]] = {}
    for group in timed:
        alike.setdefault((group.workload.task, group.workload.kind, _axis_label(group.workload)), []).append(group)
    measured = {key: members for key, members in alike.items() if any(group.values(_FPS) for group in members)}
    for (task, kind, label), members in section.bounded(measured.items(), MOST_CHARTS, "charts"):
        bars = list(map(_bar, section.bounded(members, MOST_BARS, f"bars of {task} ({kind})")))
        section.charts.append(Chart(f"{task} ({kind})", bar_chart(label, bars), "", cautions_of(members[0].workload)))
    if measured:
        rows = list(map(_row, section.bounded(timed, MOST_ROWS, "rows")))
        section.tables.append(Table(("Workload", "Total FPS", "Runs", "Step, median", "Step, p99"), rows, range(1, 5)))
    return section


def _scaling_chart(title: str, workload: Workload, by_count: dict[int, MeanInterval]) -> Chart:
    counts = sorted(by_count)
    means = [by_count[count] for count in counts]
    rates = [mean.mean for mean in means]
    ends = [end for mean in means for end in (mean.low, mean.high) if end and end > mean.mean / 10]
    plot = Plot(count_axis("Environments (count)", counts), log_axis(_axis_label(workload), rates + ends))
    per_env = rates[0] / counts[0]
    reach = min(counts[-1], plot.y.high / per_env)
    plot.line([plot.at(counts[0], rates[0]), plot.at(reach, reach * per_env)], "muted", dashed=True)
    plot.curve(counts, rates, 2)
    plot.dots(plot.along(counts, rates), "main", 7)
    for count, mean in zip(counts, means, strict=True):
        if mean.low is not None and mean.high is not None:
            plot.whisker(plot.at(count, mean.low), plot.at(count, mean.high), "ink", is_cut=mean.low < plot.y.low)
    best = max(counts, key=lambda count: by_count[count].mean)
    caption = f"Highest mean: {quantity(by_count[best].mean, 'frames/s')} with {plural(best, 'env')}."
    return Chart(title, plot, caption, cautions_of(workload))


def scaling(groups: Sequence[Group]) -> Section:
    method = (
        "Workloads that differ only in their number of environments, with 95% intervals, cut off at the axes. "
        "Both axes are logarithmic. The dashed line is throughput in proportion to the count."
    )
    section = Section("scaling", "Scaling", method)
    families: dict[Workload, dict[int, MeanInterval]] = {}
    for group in groups:
        if (count := group.workload.num_envs) and (mean := group.mean(_FPS)) and mean.mean > 0:
            families.setdefault(replace(group.workload, num_envs=None), {})[count] = mean
    names = titles(family for family, by_count in families.items() if len(by_count) > 1)
    for family, title in section.bounded(names.items(), MOST_CHARTS, "charts"):
        section.charts.append(_scaling_chart(title, family, families[family]))
    return section
