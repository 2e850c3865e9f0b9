"""How the agents learnt: each workload's runs, and the libraries or configs of a task side by side."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from isaaclab_bench._text import plural, quantity
from isaaclab_bench.analysis.intervals import mean_of
from isaaclab_bench.analysis.learning.comparison import table_of
from isaaclab_bench.analysis.learning.groups import Group, tables_of
from isaaclab_bench.analysis.learning.rendering import legend
from isaaclab_bench.analysis.learning.result import LearningEstimate, LearningRow, LearningTable
from isaaclab_bench.analysis.learning.wording import goal_words
from isaaclab_bench.analysis.report.contents import Contents
from isaaclab_bench.analysis.report.drawing.axes import linear_axis, unit_axis
from isaaclab_bench.analysis.report.drawing.canvas import SERIES_PENS, Key
from isaaclab_bench.analysis.report.drawing.plot import Plot
from isaaclab_bench.analysis.report.entries import Entries, Entry, cautions_of
from isaaclab_bench.analysis.report.parts import (
    MOST_CHARTS,
    MOST_ROWS,
    Cell,
    Chart,
    Evidence,
    Finding,
    Kind,
    Section,
    Table,
    Text,
    left_out,
    mean_cell,
    span,
)
from isaaclab_bench.analysis.runs import Run
from isaaclab_bench.analysis.series import ENTRIES, FRAMES, RETURN, SECONDS, SUCCESS, Axes, Series
from isaaclab_bench.schema.metrics import METRICS

_METHOD = (
    "The libraries and configs of each task, on one chart. A line is the mean of the seeds, as far as all of them "
    "went. If a seed ran several times, its newest run counts."
)
_UNITS = {FRAMES: "frames", SECONDS: "s"}
_BAND_OPACITY = 0.16
_MOST_TASKS = MOST_CHARTS // 4


@dataclass(frozen=True)
class _Mean:
    """The mean of some runs, and their range. An interval of a few seeds would fill the chart."""

    name: str
    x: Sequence[float] = ()
    y: Sequence[float] = ()
    ranges: Sequence[tuple[float, float]] = ()

    @classmethod
    def of(cls, name: str, lines: Sequence[Series], most_points: int) -> _Mean:
        """It holds only where every run has values, so that it does not jump when one of them ends."""
        start, end = max(line.x[0] for line in lines), min(line.x[-1] for line in lines)
        shared = max((line.x[(line.x >= start) & (line.x <= end)] for line in lines), key=len)
        grid = np.unique([*shared[:: shared.size // most_points + 1], end]) if shared.size else shared
        values = np.array([np.interp(grid, line.x, line.y) for line in lines])
        ranges = zip(values.min(axis=0).tolist(), values.max(axis=0).tolist(), strict=True) if len(lines) > 1 else ()
        return cls(name, grid.tolist(), values.mean(axis=0).tolist(), list(ranges))


def _draw_mean(plot: Plot, axes: Axes, mean: _Mean, pen: tuple[str, str]) -> None:
    if mean.ranges:
        lows, highs = zip(*mean.ranges, strict=True)
        plot.area(plot.along(mean.x, lows) + plot.along(mean.x, highs)[::-1], pen[0], _BAND_OPACITY)
    plot.curve(points := plot.along(mean.x, mean.y), pen[0], 2.2, dashes=pen[1])
    places = (f"after {quantity(at, _UNITS[axes[0]])}" if axes[0] in _UNITS else f"entry {at:,.0f}" for at in mean.x)
    spans = [span(each, "") for each in mean.ranges] or [""] * len(mean.x)
    values = (quantity(value) + f" ({words})" * bool(words) for value, words in zip(mean.y, spans, strict=True))
    plot.readable(points, ((value, place, mean.name) for value, place in zip(values, places, strict=True)))


def _plot(axes: Axes, means: Sequence[_Mean], runs: Sequence[Series], target: float | None) -> Plot:
    """`runs` are drawn thinly, behind the means."""
    xs = [0, *(line.x.max() for line in runs), *(at for mean in means for at in mean.x)]
    ys = [end for line in runs for end in (line.y.min(), line.y.max())]
    ys += [value for mean in means for value in itertools.chain(mean.y, *mean.ranges)]
    ys += [0, 1] * (axes[1] == SUCCESS) + ([] if target is None else [target])
    is_time = axes[0] == SECONDS
    x = unit_axis(axes[0], "s", xs, tight=True) if is_time else linear_axis(axes[0], xs, whole=True, tight=True)
    plot, keys = Plot(x, linear_axis(axes[1], ys)), [Key("A run", "muted", opacity=0.6)] * bool(runs)
    for line in runs:
        plot.curve(plot.along(line.x, line.y), "muted", 1, 0.6)
    for mean, pen in zip(means, SERIES_PENS, strict=False):
        if mean.x:
            _draw_mean(plot, axes, mean, pen)
            keys.append(Key(mean.name, pen[0], dashes=pen[1]))
    keys += [Key("Range of the runs", "muted", "box", opacity=0.25)] * any(mean.ranges for mean in means)
    if target is not None:
        plot.level(target, "muted", "2 3")
        keys.append(Key(f"Target: {target:.10g}", "muted", dashes="2 3"))
    plot.legend(keys)
    return plot


def _lines(runs: Sequence[Run], axes: Axes) -> list[Series]:
    return [run.series.curves[axes] for run in runs if axes in run.series.curves]


def _title(axes: Axes) -> str:
    return f"{axes[1]} by {axes[0].lower().partition(' (')[0]}"


def _own_charts(entry: Entry, entries: Entries) -> Iterator[Chart]:
    for axes in dict.fromkeys(axes for run in entry.runs for axes in run.series.curves):
        lines, name = _lines(entry.runs, axes), "time_to_success_s" if axes[1] == SUCCESS else "time_to_return_s"
        targets = {run.targets[name][0] for run in entry.runs if name in run.targets}
        averaged = lines[-1:] if axes[0] == ENTRIES else lines
        mean = _Mean.of(
            "Latest run" if len(averaged) == 1 else f"Mean of {len(lines):,} runs", averaged, entries.most_points
        )
        behind = [line.thinned(entries.most_points) for line in lines[-entries.most_lines :] if len(lines) > 1]
        plot = _plot(axes, [mean], behind, targets.pop() if len(targets) == 1 else None)
        cautions = cautions_of(entry.workload) if axes[0] == SECONDS else ()
        if axes[0] == ENTRIES:
            cautions = ("The file does not say at which iteration an entry was logged, so runs are not averaged.",)
        caption = " ".join(left_out(len(lines), entries.most_lines, "thin lines, the oldest"))
        yield Chart(_title(axes), plot, caption, cautions, topics=("learning",))


def _shared_charts(table: LearningTable, groups: Sequence[Group], entries: Entries) -> Iterator[Chart]:
    """A group keeps its colour on every chart, by the order of the names."""
    leading = {row.name for row in table.rows[: len(SERIES_PENS)]}
    runs = {group.name: [course.run for course in group.seeds] for group in groups if group.name in leading}
    targets = {RETURN: table.target_return, SUCCESS: table.target_success and table.target_success[0]}
    numbers = entries.numbers(run for each in runs.values() for run in each)
    for axes in ((x, y) for y in (RETURN, SUCCESS) for x in (FRAMES, SECONDS)):
        found = {name: _lines(each, axes) for name, each in runs.items()}
        means = [_Mean.of(name, lines, entries.most_points) if lines else _Mean(name) for name, lines in found.items()]
        if sum(bool(mean.x) for mean in means) > 1:
            lacking = [f"No curve is drawn for {mean.name}." for mean in means if not mean.x]
            caption = " ".join((*lacking, *left_out(len(groups), len(SERIES_PENS), "agents, the last in the table")))
            yield Chart(
                _title(axes), _plot(axes, means, (), targets[axes[1]]), caption, subject=table.title, entries=numbers
            )


def _estimate(estimate: LearningEstimate | None, unit: str) -> Cell:
    if estimate is None:
        return Cell("n/a")
    if estimate.value is None:
        return Cell("never" if estimate.more_than is None else f"more than {quantity(estimate.more_than, unit)}")
    if estimate.low is None:
        return Cell(quantity(estimate.value, unit))
    interval = (
        f"{quantity(estimate.low, unit)} or more"
        if estimate.high is None
        else span((estimate.low, estimate.high), unit)
    )
    return Cell(quantity(estimate.value, unit), [interval] * bool(interval))


def _outcomes(table: LearningTable, groups: Sequence[Group], numbers: Sequence[int]) -> Table:
    runs, success = {group.name: [each.run for each in group.seeds] for group in groups}, METRICS["final_success_rate"]
    goal = table.target_success or table.target_return
    columns: dict[str, Callable[[LearningRow], Cell]] = {
        "Agent": lambda row: Cell(row.name, [plural(len(row.seeds), "seed")])
    }
    if goal is not None:
        columns[f"Reached {goal_words(goal)}"] = lambda row: Cell(
            "n/a" if row.reached is None else f"{row.reached} of {len(row.seeds)}"
        )
    if any(row.frames for row in table.rows):
        columns["Time until then"] = lambda row: _estimate(row.seconds, "s")
        columns["Frames until then"] = lambda row: _estimate(row.frames, "frames")
    columns["Final return"] = lambda row: _estimate(row.iqm, "")
    if any(mean_of(each, success.name) for each in runs.values()):
        columns["Final success rate"] = lambda row: mean_cell(
            mean_of(runs[row.name], success.name), success, len(row.seeds)
        )
    rows = [[cell(row) for cell in columns.values()] for row in table.rows[:MOST_ROWS]]
    notes = [*legend(table), *table.notes[:MOST_ROWS], *left_out(len(table.rows), MOST_ROWS, "rows")]
    return Table("Where training ended", list(columns), rows, range(1, len(columns)), notes, entries=numbers)


def add(evidence: Evidence, contents: Contents, entries: Entries) -> None:
    for entry in entries:
        evidence.panels[entry.number].append(_own_charts(entry, entries))
    courses = [each for each in contents.courses if each.run.workload.measurement_mode == "normal" and each.iterations]
    tasks = tables_of(contents.courses).groups if courses else {}
    section = Section("learning", "Learning", _METHOD)
    ranked = sorted(tasks.items(), key=lambda item: len(item[1]) == 1)
    for number, (title, groups) in enumerate(section.bounded(ranked, MOST_CHARTS, "tasks"), 1):
        table, anchor = table_of(title, groups, contents.target_return), f"learning-{number}"
        numbers = entries.numbers(course.run for group in groups for course in group.seeds)
        section.parts.append(Text(title, table.answer, anchor=anchor, entries=numbers))
        if len(groups) > 1 and number <= _MOST_TASKS:
            section.parts.extend(_shared_charts(table, groups, entries))
        elif len(groups) > 1:
            section.omissions.append(f"Left out: the charts of {title}.")
        section.parts.append(_outcomes(table, groups, numbers))
        if len(groups) > 1 or len(tasks) == 1:
            evidence.findings.append(Finding(Kind.LEARNING, f"On {title}: {table.answer}", anchor))
    evidence.sections.append(section)
