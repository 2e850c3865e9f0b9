"""What happened in the course of a workload's runs: their step times, their memory, and whether that leaks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

from isaaclab_bench._text import duration, growth_rate, plural, quantity
from isaaclab_bench.analysis.explanation import memory as traces
from isaaclab_bench.analysis.explanation.memory import MemoryExplanation
from isaaclab_bench.analysis.report.contents import Contents
from isaaclab_bench.analysis.report.drawing.axes import linear_axis, unit_axis
from isaaclab_bench.analysis.report.drawing.canvas import Key
from isaaclab_bench.analysis.report.drawing.plot import Plot
from isaaclab_bench.analysis.report.entries import Entries, Entry, cautions_of
from isaaclab_bench.analysis.report.parts import Cell, Chart, Evidence, Finding, Kind, Part, Table
from isaaclab_bench.analysis.runs import Run
from isaaclab_bench.analysis.series import MEMORIES, SINCE_LAUNCH, SUBMISSION_TIME, Axes, RunSeries, Series

_Pick = Callable[[RunSeries], Mapping[Axes, Series]]


def _plot(axes: Axes, unit: str, sides: Mapping[str, Sequence[Series]], most_points: int) -> Plot:
    """The first side is grey, and the second blue. The last run of each can be read."""
    drawn = {name: [line.thinned(most_points) for line in lines] for name, lines in sides.items()}
    every, is_time = [line for lines in drawn.values() for line in lines], axes[0] == SINCE_LAUNCH
    reach = [0, *(line.x.max() for line in every)]
    x = unit_axis(axes[0], "s", reach, tight=True) if is_time else linear_axis(axes[0], reach, whole=True, tight=True)
    plot, keys = Plot(x, unit_axis(axes[1], unit, [0, *(line.y.max() for line in every)])), []
    for (name, lines), colour in zip(drawn.items(), ("muted", "main"), strict=True):
        for line in lines:
            is_last = line is lines[-1]
            plot.curve(
                plot.along(line.x, line.y), colour, 1.6 if is_last and colour == "main" else 1, 1 if is_last else 0.5
            )
        for line in lines[-1:]:
            places = (quantity(at, "s") if is_time else f"{axes[0]} {at:,.0f}" for at in line.x)
            texts = ((quantity(value, unit), place, name) for value, place in zip(line.y, places, strict=True))
            keys.append(Key(name, colour))
            if colour == "main" or name == "Baseline":
                plot.readable(plot.along(line.x, line.y), texts)
    plot.legend(keys if len(keys) > 1 else ())
    return plot


def _plots(
    entry: Entry, runs: Sequence[Run], entries: Entries, pick: _Pick, unit: str
) -> Iterator[tuple[Axes, Plot, str]]:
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


def _step_charts(entry: Entry, entries: Entries) -> Iterator[Chart]:
    for axes, plot, caption in _plots(entry, entry.runs, entries, lambda series: series.step_times, "s"):
        queued = ("Submission times: how long it took to queue a step, not to finish it.",) * (
            axes[1] == SUBMISSION_TIME
        )
        caption += " In a long run, a point is a mean of neighbours."
        yield Chart(axes[1], plot, caption, cautions_of(entry.workload) + queued, topics=("step-time",))


def _telling(entry: Entry, memory: str) -> Run | None:
    """Return the newest run that could tell whether it leaks. A later one that was too short does not undo it."""
    judged = [run for run in entry.all_runs if memory in run.series.growths]
    return next(
        (run for run in reversed(judged) if run.series.growths[memory].verdict != "unknown"),
        judged[-1] if judged else None,
    )


def _memory_charts(entry: Entry, entries: Entries) -> Iterator[Chart]:
    told = [
        run
        for memory in MEMORIES.values()
        if (run := _telling(entry, memory)) and run.series.growths[memory].verdict == "growing"
    ]
    runs = [*(run for run in entry.runs if all(run is not each for each in told)), *told[:1]]
    for (_, memory), plot, caption in _plots(entry, runs, entries, lambda series: series.memory, "B"):
        growth = run.series.growths[memory] if (run := _telling(entry, memory)) else None
        said = f"{growth.summary[0].upper()}{growth.summary[1:]}." if growth and growth.summary else ""
        cautions = [said] if growth and growth.verdict == "growing" else []
        anchor = f"{entry.anchor}-{memory.split()[0].lower()}"
        yield Chart(f"{memory} over time", plot, caption if cautions else f"{caption} {said}", cautions, anchor=anchor)


def _trace_table(trace: MemoryExplanation) -> Iterator[Part]:
    rows = [list(map(Cell, row)) for row in traces.line_rows(trace)]
    yield Table(
        "The lines that keep memory", traces.COLUMNS, rows, traces.FIGURE_COLUMNS, [trace.summary, traces.method(trace)]
    )


def _leaks(entry: Entry, trace: MemoryExplanation | None) -> Iterator[Finding]:
    for metric, memory in MEMORIES.items():
        growth = run.series.growths[memory] if (run := _telling(entry, memory)) else None
        if not (growth and growth.verdict == "growing" and (rate := growth.bytes_per_step)):
            continue
        lines = [each for each in trace.lines if (each.device == "cpu") == (memory == "RAM")] if trace else []
        line = lines[0].source if lines and lines[0].bytes_per_step >= rate / 2 else None
        if line or not any(
            each.name == metric and each.decides and each.verdict == "regression"
            for compared in entry.comparisons
            for each in compared.metrics
        ):
            until = (
                f", which would fill it in about {duration(growth.time_to_limit_s)}" if growth.time_to_limit_s else ""
            )
            sentence = f"{entry.title} leaks {growth_rate(rate, memory)}{f' at {line}' * bool(line)}{until}."
            advice = (
                f"Look at {line}, whose allocations stay." if line else "Run `explain --memory`, which names the line."
            )
            yield Finding(Kind.LEAK, sentence, f"{entry.anchor}-{memory.split()[0].lower()}", entry.number, 0, advice)


def add(evidence: Evidence, contents: Contents, entries: Entries) -> None:
    traced = {entries.nearest(run.workload): bundle for run, bundle in contents.traced}
    for entry in entries:
        trace = traces.explain_allocations(traced[entry]) if entry in traced else None
        evidence.findings += _leaks(entry, trace)
        evidence.panels[entry.number] += (_step_charts(entry, entries), _memory_charts(entry, entries))
        evidence.panels[entry.number] += [_trace_table(trace)] if trace else []
