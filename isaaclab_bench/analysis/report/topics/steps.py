"""A figure over the steps of a workload's runs, such as the step time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

from isaaclab_bench._text import plural, quantity
from isaaclab_bench.analysis.report.contents import Contents
from isaaclab_bench.analysis.report.drawing.axes import linear_axis, unit_axis
from isaaclab_bench.analysis.report.drawing.canvas import Key
from isaaclab_bench.analysis.report.drawing.plot import Plot
from isaaclab_bench.analysis.report.entries import Entries, Entry, cautions_of
from isaaclab_bench.analysis.report.parts import Chart, Evidence
from isaaclab_bench.analysis.runs import Run
from isaaclab_bench.analysis.series import SINCE_LAUNCH, SUBMISSION_TIME, Axes, RunSeries, Series

_Pick = Callable[[RunSeries], Mapping[Axes, Series]]


def _plot(axes: Axes, unit: str, sides: Mapping[str, Sequence[Series]], most_points: int) -> Plot:
    """The first side is grey, and the second blue. The last run of each can be read."""
    drawn = {name: [line.thinned(most_points) for line in lines] for name, lines in sides.items()}
    every, is_time = [line for lines in drawn.values() for line in lines], axes[0] == SINCE_LAUNCH
    reach = [0, *(line.x.max() for line in every)]
    x = unit_axis(axes[0], "s", reach, tight=True) if is_time else linear_axis(axes[0], reach, whole=True, tight=True)
    plot, keys = Plot(x, unit_axis(axes[1], unit, [0, *(line.y.max() for line in every)])), []
    for (name, lines), colour in zip(drawn.items(), ("muted", "main"), strict=True):
        for line in lines[:-1]:
            plot.curve(plot.along(line.x, line.y), colour, 1, 0.5)
        for line in lines[-1:]:
            places = (quantity(at, "s") if is_time else f"{axes[0]} {at:,.0f}" for at in line.x)
            texts = ((quantity(value, unit), place, name) for value, place in zip(line.y, places, strict=True))
            keys.append(Key(name, colour))
            plot.curve(points := plot.along(line.x, line.y), colour, 1.6 if colour == "main" else 1)
            if colour == "main" or name == "Baseline":
                plot.readable(points, texts)
    plot.legend(keys if len(keys) > 1 else ())
    return plot


def plots_of(
    entry: Entry, runs: Sequence[Run], entries: Entries, pick: _Pick, unit: str
) -> Iterator[tuple[Axes, Plot, str]]:
    """Yield a plot, with its caption, for each series that `pick` finds in the runs."""
    for axes in dict.fromkeys(axes for run in runs for axes in pick(run.series)):
        old, own = (
            [pick(run.series)[axes] for run in side if axes in pick(run.series)] for side in (entry.baseline, runs)
        )
        half = max(entries.most_lines // 2, 1)
        if old:
            sides = {"Baseline": old[-half:], "Candidate": own[-half:]}
        else:
            sides = {"Earlier runs": own[-entries.most_lines : -1], "Latest run": own[-1:]}
        count, total = sum(map(len, sides.values())), len(old) + len(own)
        caption = f"{plural(total, 'run')}." if count == total else f"The last {count} of {total:,} runs are drawn."
        yield axes, _plot(axes, unit, sides, entries.most_points), caption


def _charts(entry: Entry, entries: Entries) -> Iterator[Chart]:
    for axes, plot, caption in plots_of(entry, entry.runs, entries, lambda series: series.step_times, "s"):
        cautions = cautions_of(entry.workload)
        if axes[1] == SUBMISSION_TIME:
            cautions += ("Submission times: how long it took to queue a step, not to finish it.",)
        caption += " In a long run, a point is a mean of neighbours."
        yield Chart(axes[1], plot, caption, cautions, topics=("step-time",))


def add(evidence: Evidence, contents: Contents, entries: Entries) -> None:
    for entry in entries:
        evidence.panels[entry.number].append(_charts(entry, entries))
