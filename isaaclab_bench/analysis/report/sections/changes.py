"""Did it change: against a baseline, and over time."""

from __future__ import annotations

from collections.abc import Sequence

from isaaclab_bench._text import quantity
from isaaclab_bench.analysis.comparison import wording
from isaaclab_bench.analysis.comparison.verdicts import Comparison, WorkloadComparison
from isaaclab_bench.analysis.history.levels import FEWEST_SAMPLES
from isaaclab_bench.analysis.history.rendering import headline
from isaaclab_bench.analysis.history.shifts import DEFAULT_THRESHOLD, Shift, WorkloadHistory
from isaaclab_bench.analysis.intervals import MeanInterval, in_range
from isaaclab_bench.analysis.report.drawing.axes import linear_axis
from isaaclab_bench.analysis.report.drawing.bars import MOST_BARS, Bar, ratio_chart
from isaaclab_bench.analysis.report.drawing.canvas import Plot
from isaaclab_bench.analysis.report.groups import cautions_of
from isaaclab_bench.analysis.report.page import MOST_CHARTS, MOST_ROWS, Cell, Chart, Section, Table
from isaaclab_bench.analysis.runs import format_time

MOST_RUNS = 1000


def _ratio_bar(workload: WorkloadComparison) -> Bar:
    metric = workload.metrics[0]
    ratio = in_range(metric.ratio)
    mean = None if ratio is None else MeanInterval(metric.candidate_runs, ratio, metric.low, in_range(metric.high))
    change = "n/a" if ratio is None else f"{ratio - 1:+.1%}" if ratio < 10 else f"{ratio:.3g} times"
    colour = {"regression": "accent", "improvement": "main"}.get(metric.verdict, "muted")
    return Bar(workload.title, f"{change}, {wording.format_verdict(metric.verdict)}", mean, colour=colour)


def _comparison_table(workload: WorkloadComparison) -> Table:
    rows = [
        [*map(Cell, figures), Cell(verdict, [note] if note else [])]
        for *figures, verdict, note in map(wording.metric_row, workload.metrics[:MOST_ROWS])
    ]
    title = f"{workload.title}: {wording.format_verdict(workload.verdict)}"
    notes = [*cautions_of(workload.workload), *wording.remarks(workload)]
    return Table(wording.COLUMNS[:-1], rows, wording.FIGURE_COLUMNS, title, notes)


def comparison(result: Comparison) -> Section:
    method = f"{wording.method(result)} The grey band is the change that is too small to count."
    section = Section("comparison", "Comparison", method)
    section.alerts = section.bounded((f"Failed: {line}" for line in result.failures), MOST_CHARTS, "failures")
    section.notes = section.bounded(result.notes, MOST_CHARTS, "notes")
    workloads = sorted(result.workloads, key=lambda each: (each.verdict != "regression", each.verdict == "unchanged"))
    by_metric: dict[str, list[WorkloadComparison]] = {}
    for workload in workloads:
        if workload.metrics and workload.metrics[0].ratio is not None:
            by_metric.setdefault(workload.metrics[0].label, []).append(workload)
    for label, members in by_metric.items():
        bars = list(map(_ratio_bar, section.bounded(members, MOST_BARS, "ratios, with the worst verdicts kept")))
        metric = members[0].metrics[0]
        canvas = ratio_chart(f"{label}, candidate over baseline (ratio)", bars, metric.threshold)
        section.charts.append(Chart(label, canvas, f"{'Higher' if metric.higher_is_better else 'Lower'} is better."))
    section.tables += map(_comparison_table, section.bounded(workloads, MOST_CHARTS, "tables, with the worst kept"))
    return section


def _history_chart(history: WorkloadHistory) -> Chart:
    numbered = [(number, point) for number, point in enumerate(history.points, 1) if in_range(point.value)]
    numbers, points = zip(*numbered[-MOST_RUNS:], strict=True)
    values = [point.value for point in points]
    x = linear_axis("Run, by commit and time (number)", [numbers[0] - 1, numbers[-1] + 1], whole=True, tight=True)
    plot = Plot(x, linear_axis(f"{history.label} ({history.unit})", values))
    plot.dots(plot.along(numbers, values), "main", 5 if len(values) < 200 else 3, 0.8)
    free_from = x.low
    for shift in history.shifts:
        if shift.index >= numbers[0]:
            has_room = shift.index >= free_from
            plot.marker(shift.index + 0.5, f"{shift.ratio - 1:+.1%}" if has_room else "")
            free_from = shift.index + (x.high - x.low) / 6 if has_room else free_from
    drawn = "" if len(points) == len(history.points) else f" The last {len(points):,} are drawn."
    starts = [point.started for point in history.points]
    days = " to ".join(format_time(end(starts), "%Y-%m-%d") for end in (min, max))
    caption = " ".join((f"{headline(history)}, {days}.{drawn}", *history.notes))
    return Chart(history.title, plot, caption, cautions_of(history.workload))


def _shift_row(history: WorkloadHistory, shift: Shift) -> list[Cell]:
    old, new = shift.last_before.commit, shift.first_after.commit
    commits = "not recorded" if not (old and new) else f"{old[:12]}..{new[:12]}" if shift.commit_range else "unchanged"
    return [
        Cell(history.title),
        Cell(format_time(shift.first_after.started), [f"run {shift.index + 1:,}"]),
        Cell(f"{shift.ratio - 1:+.1%}", [shift.verdict]),
        Cell(quantity(shift.before, history.unit)),
        Cell(quantity(shift.after, history.unit)),
        Cell(commits, [str(each) for each in shift.versions if each.name != "task_commit"], shift.notes),
    ]


def history(histories: Sequence[WorkloadHistory]) -> Section:
    method = (
        f"Each workload with {FEWEST_SAMPLES} runs or more. "
        f"A dashed line is a shift of {DEFAULT_THRESHOLD:.0%} or more. The vertical axis does not start at 0."
    )
    section = Section("history", "History", method)
    long = [each for each in histories if sum(bool(in_range(point.value)) for point in each.points) >= FEWEST_SAMPLES]
    long.sort(key=lambda each: not each.shifts)
    section.charts += map(_history_chart, section.bounded(long, MOST_CHARTS, "charts"))
    shifts = [(each, shift) for each in long for shift in each.shifts]
    shifts.sort(key=lambda pair: pair[1].first_after.started, reverse=True)
    if rows := [_shift_row(*pair) for pair in section.bounded(shifts, MOST_ROWS, "shifts, the oldest")]:
        columns = ("Workload", "From (UTC)", "Change", "Before", "After", "Commits and versions")
        section.tables.append(Table(columns, rows, range(1, 5)))
    return section
