"""Memory over the course of a workload's runs, and whether it leaks."""

from __future__ import annotations

from collections.abc import Iterator

from isaaclab_bench._text import duration, growth_rate
from isaaclab_bench.analysis.explanation import memory as traces
from isaaclab_bench.analysis.explanation.memory import MemoryExplanation
from isaaclab_bench.analysis.report.contents import Contents
from isaaclab_bench.analysis.report.entries import Entries, Entry
from isaaclab_bench.analysis.report.parts import Cell, Chart, Evidence, Finding, Kind, Table
from isaaclab_bench.analysis.report.topics.steps import plots_of
from isaaclab_bench.analysis.runs import Run
from isaaclab_bench.analysis.series import MEMORIES
from isaaclab_bench.schema import Growth
from isaaclab_bench.schema.metrics import RAM_LEAK


def _anchor(entry: Entry, memory: str) -> str:
    return f"{entry.anchor}-{memory.split()[0].lower()}"


def _verdict(entry: Entry, memory: str) -> tuple[Run, Growth] | None:
    """Return that of the newest run that could tell. A later one that was too short does not undo a leak."""
    judged = [(run, run.series.growths[memory]) for run in reversed(entry.all_runs) if memory in run.series.growths]
    return min(judged, key=lambda each: each[1].verdict == "unknown", default=None)


def _charts(entry: Entry, entries: Entries) -> Iterator[Chart]:
    for memory in MEMORIES.values():
        if (found := _verdict(entry, memory)) is None:
            continue
        telling, growth = found
        said, leaks = f"{growth.summary[:1].upper()}{growth.summary[1:]}.", growth.verdict == "growing"
        # A run that leaked may have crashed of it, and is drawn all the same.
        runs = [*(run for run in entry.runs if run is not telling), telling] if leaks else entry.runs
        for axes, plot, caption in plots_of(entry, runs, entries, lambda series: series.memory, "B"):
            if axes[1] == memory:
                notes = (caption, [said]) if leaks else (f"{caption} {said}", [])
                yield Chart(f"{memory} over time", plot, *notes, anchor=_anchor(entry, memory))


def _trace_table(trace: MemoryExplanation) -> Table:
    rows, notes = [list(map(Cell, row)) for row in traces.line_rows(trace)], [trace.summary, traces.method(trace)]
    return Table("The lines that keep memory", traces.COLUMNS, rows, traces.FIGURE_COLUMNS, notes)


def _leaks(entry: Entry, trace: MemoryExplanation | None) -> Iterator[Finding]:
    compared = (each for workload in entry.comparisons for each in workload.metrics)
    told = {each.name for each in compared if each.decides and each.verdict == "regression"}
    for metric, memory in MEMORIES.items():
        growth = found[1] if (found := _verdict(entry, memory)) else None
        if not (growth and growth.verdict == "growing" and (rate := growth.bytes_per_step)):
            continue
        lines = [each for each in trace.lines if (each.device == "cpu") == (metric == RAM_LEAK)] if trace else []
        line = lines[0].source if lines and lines[0].bytes_per_step >= rate / 2 else None
        if line or metric not in told:
            sentence = f"{entry.title} leaks {growth_rate(rate, memory)}{f' at {line}' * bool(line)}"
            if growth.time_to_limit_s:
                sentence += f", which would fill it in about {duration(growth.time_to_limit_s)}"
            advice = f"Look at {line}, whose allocations stay." if line else "Run `explain --memory` to find the line."
            yield Finding(Kind.LEAK, f"{sentence}.", _anchor(entry, memory), entry.number, 0, advice)


def add(evidence: Evidence, contents: Contents, entries: Entries) -> None:
    traced = {entries.nearest(run.workload): bundle for run, bundle in contents.traced}
    for entry in entries:
        trace = traces.explain_allocations(traced[entry]) if entry in traced else None
        evidence.findings += _leaks(entry, trace)
        evidence.panels[entry.number] += (_charts(entry, entries), [_trace_table(trace)] if trace else [])
