"""The candidate against its baseline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from isaaclab_bench._text import shortened
from isaaclab_bench.analysis.bisection.commands import commit_search
from isaaclab_bench.analysis.comparison import wording
from isaaclab_bench.analysis.comparison.verdicts import Comparison, MetricComparison, WorkloadComparison
from isaaclab_bench.analysis.comparison.workloads import LACKS_A_WORKLOAD
from isaaclab_bench.analysis.intervals import in_range
from isaaclab_bench.analysis.report.contents import Contents
from isaaclab_bench.analysis.report.drawing.axes import percent_axis
from isaaclab_bench.analysis.report.drawing.bars import BAND_OPACITY, MOST_BARS, Bar, bar_chart
from isaaclab_bench.analysis.report.drawing.canvas import Key
from isaaclab_bench.analysis.report.entries import Entries, Entry
from isaaclab_bench.analysis.report.parts import (
    Cell,
    Chart,
    Evidence,
    Finding,
    Kind,
    Part,
    Section,
    Table,
    Text,
    as_notes,
)
from isaaclab_bench.schema.metrics import LEAKS, METRICS

KINDS = {
    "regression": Kind.REGRESSION,
    "not_comparable": Kind.NOT_COMPARABLE,
    "inconclusive": Kind.INCONCLUSIVE,
    "improvement": Kind.IMPROVEMENT,
}

_MOST_CHARTS_OF_A_METRIC = 3
_LARGEST_DRAWN_CHANGE = 3.0


def colour_of(verdict: str) -> str:
    return KINDS[verdict].colour if verdict in KINDS else "muted"


def possible(metric: MetricComparison) -> MetricComparison:
    """A count cannot fall by more than all of it, though the interval of its mean can."""
    is_signed = metric.name not in METRICS or METRICS[metric.name].is_signed
    return metric if is_signed or metric.low is None else replace(metric, low=max(metric.low, 0))


def _next_step(entry: Entry, compared: WorkloadComparison, metric: MetricComparison) -> tuple[str, str]:
    if metric.name in LEAKS:
        return "Run `explain --memory` on the candidate, which names the line that leaks.", ""
    is_stored = entry.baseline and not entry.completed[0].ab
    if (
        is_stored
        and metric is compared.metrics[0]
        and (search := commit_search(entry.baseline, entry.completed, metric.ratio or 0))
    ):
        return "Find the commit with this command.", search
    if compared.commands:
        return "Find the release of the package with this command.", compared.commands[0]
    if metric.unit != "frames/s":
        return "Mend it, or raise the threshold if the change is meant.", ""
    if is_stored:
        return "Run `explain` on both sides, which names the part of the step that got slower.", ""
    return "Run the test again with `--explain`, which names the part of the step that got slower.", ""


def _why_not_comparable(compared: WorkloadComparison) -> str:
    if compared.differences and not compared.metrics:
        return f"the sides differ in {shortened('; '.join(map(str, compared.differences)), 160)}"
    metric = wording.deciding_metric(compared)
    return (
        f"{metric.label}: {metric.note}"
        if metric and metric.note
        else shortened(next(iter(compared.notes), "it has no figures"), 160).removesuffix(".")
    )


def _findings(entry: Entry, compared: WorkloadComparison) -> Iterator[Finding]:
    def found(kind: Kind, sentence: str, size: float = 0, advice: str = "", command: str = "") -> Finding:
        return Finding(kind, f"{sentence}.", entry.anchor, entry.number, size, advice, command)

    for metric in (each for each in compared.metrics if each.decides and each.verdict == compared.verdict):
        interval = "" if metric.low is None else f" ({wording.format_interval(possible(metric))})"
        if metric.verdict == "regression":
            kind, loss = Kind.LEAK if metric.name in LEAKS else Kind.REGRESSION, wording.loss(metric)
            yield found(
                kind, wording.finding(compared, metric, str) + interval, loss, *_next_step(entry, compared, metric)
            )
        elif metric.verdict == "improvement":
            yield found(Kind.IMPROVEMENT, wording.finding(compared, metric, str) + interval, -wording.loss(metric))
        elif metric.verdict == "inconclusive":
            change = f"{metric.label} changed by {wording.format_change(metric.ratio, metric.threshold)}{interval}"
            why = metric.note if metric.ratio is None else change
            yield found(Kind.INCONCLUSIVE, f"Cannot tell yet about {entry.title}: {why}", wording.loss(metric))
    if compared.verdict == "not_comparable":
        advice = next((note for note in compared.notes if "--allow_different" in note), "")
        yield found(
            Kind.NOT_COMPARABLE, f"Nothing is shown about {entry.title}: {_why_not_comparable(compared)}", 0, advice
        )
    if unlike := "; ".join(map(str, wording.unlike_work([compared]))):
        yield found(Kind.CAUTION, f"The sides of {entry.title} do different work: they differ in {unlike}")
    yield from (found(Kind.CAUTION, line) for line in wording.simulating_less([compared], str))


def _table(compared: WorkloadComparison) -> Part:
    title = f"Against the baseline: {wording.format_verdict(compared.verdict)}"
    notes = as_notes(wording.remarks(compared))
    if not compared.metrics:
        return Text(title, notes=notes)
    rows = [
        [
            *map(Cell, figures),
            Cell(verdict, [note] if note else [], colour_of(metric.verdict) if metric.decides else "muted"),
        ]
        for metric in compared.metrics
        for *figures, verdict, note in [wording.metric_row(possible(metric))]
    ]
    return Table(title, wording.COLUMNS[:-1], rows, wording.FIGURE_COLUMNS, notes)


def _change_bar(compared: WorkloadComparison, metric: MetricComparison) -> Bar:
    ratio, low, high = map(in_range, (metric.ratio, metric.low, metric.high))
    return Bar(
        compared.title,
        f"{wording.format_change(ratio, metric.threshold)}, {wording.format_verdict(metric.verdict)}",
        None if ratio is None else ratio - 1,
        None if low is None or high is None else (low - 1, high - 1),
        [f"Interval: {wording.format_interval(metric)}"],
        colour=colour_of(metric.verdict),
    )


def _change_charts(section: Section, workloads: Sequence[WorkloadComparison]) -> Iterator[Chart]:
    alike: dict[tuple[str, bool, float], list[Bar]] = {}
    for compared in workloads:
        for metric in (possible(each) for each in compared.metrics if each.decides and each.ratio is not None):
            alike.setdefault((metric.label, metric.higher_is_better, metric.threshold), []).append(
                _change_bar(compared, metric)
            )
    for (label, higher_is_better, threshold), every in alike.items():
        bars = section.bounded(every, MOST_BARS * _MOST_CHARTS_OF_A_METRIC, f"changes of {label}, with the worst kept")
        ends = (min(max(end, -1), _LARGEST_DRAWN_CHANGE) for bar in bars for end in bar.interval or ())
        axis = percent_axis(
            "Change against the baseline", [-threshold, threshold, *ends, *(bar.value or 0 for bar in bars)]
        )
        for start in range(0, len(bars), MOST_BARS):
            canvas = bar_chart(axis, bars[start : start + MOST_BARS], threshold)
            canvas.legend(
                [
                    Key("Interval", "ink"),
                    Key(f"Within the threshold of {100 * threshold:g}%", "muted", "box", opacity=BAND_OPACITY),
                ]
            )
            yield Chart(f"Change in {label}", canvas, f"{'Higher' if higher_is_better else 'Lower'} is better.")


def _section(comparison: Comparison, entries: Entries) -> Section:
    section = Section("comparison", "Comparison", wording.method(comparison))
    titled = replace(comparison, workloads=tuple(each for entry in entries for each in entry.comparisons))
    section.parts.extend(_change_charts(section, wording.worst_first(titled)))
    if comparison.failures or comparison.notes:
        failures, notes = (section.bounded(each, 24, "notes") for each in (comparison.failures, comparison.notes))
        section.parts.append(Text("About the whole comparison", notes=notes, cautions=failures, is_narrow=True))
    return section


def add(evidence: Evidence, contents: Contents, entries: Entries) -> None:
    if (comparison := contents.comparison) is None:
        return
    evidence.sections.append(_section(comparison, entries))
    evidence.findings += (
        Finding(Kind.MISSING, line, "comparison", advice="Run it on the candidate too, or take it out of the baseline.")
        for line in comparison.failures
        if line.endswith(LACKS_A_WORKLOAD)
    )
    for entry in entries:
        evidence.findings += (finding for each in entry.comparisons for finding in _findings(entry, each))
        evidence.panels[entry.number].append(map(_table, entry.comparisons))
        is_stored = entry.is_candidate and entry.completed and not entry.completed[0].ab
        if is_stored and comparison.workloads and not entry.comparisons:
            sentence = f"{entry.title} is not in the baseline, so it was not compared."
            evidence.findings.append(Finding(Kind.NEW, sentence, entry.anchor, entry.number))
