"""A comparison in words, the same for every way of showing it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from isaaclab_bench._text import plural, quantity
from isaaclab_bench.analysis.verdicts import Comparison, MetricComparison, WorkloadComparison

COLUMNS = ("Metric", "Baseline", "Candidate", "Ratio", "Interval", "Runs", "Verdict", "Note")
FIGURE_COLUMNS = (1, 2, 3, 4, 5)


def spoken(verdict: str) -> str:
    return verdict.replace("_", " ")


def headline(comparison: Comparison) -> str:
    counts = Counter(each.verdict for each in comparison.workloads)
    tally = ", ".join(f"{count} {spoken(verdict)}" for verdict, count in counts.items())
    detail = f" ({plural(len(comparison.workloads), 'workload')}: {tally})" if len(comparison.workloads) > 1 else ""
    return (
        "failed: runs are missing or did not complete" if comparison.failures else spoken(comparison.verdict)
    ) + detail


def method(comparison: Comparison) -> str:
    return (
        f"Ratios are candidate over baseline, with {comparison.confidence * 100:.5g}% intervals. "
        "Means are geometric, except a return's. A verdict in brackets does not count."
    )


def _ratio(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.3f}" if abs(value) < 1000 else f"{value:.2g}"


def metric_row(metric: MetricComparison) -> tuple[str, ...]:
    verdict = (
        f"{spoken(metric.verdict)} at {metric.threshold * 100:g}%"
        if metric.ratio is not None
        else spoken(metric.verdict)
    )
    return (
        metric.label,
        quantity(metric.baseline, metric.unit),
        quantity(metric.candidate, metric.unit),
        _ratio(metric.ratio),
        "n/a" if metric.low is None else f"{_ratio(metric.low)} to {_ratio(metric.high)}",
        f"{metric.baseline_runs}, {metric.candidate_runs}",
        verdict if metric.decides else f"({verdict})",
        metric.note if metric.decides or metric.ratio is None else "",
    )


def remarks(workload: WorkloadComparison) -> Iterator[str]:
    word = "differs on purpose" if workload.metrics else "differs"
    yield from (f"{word}: {difference}" for difference in workload.differences)
    yield from (f"version: {difference}" for difference in workload.versions)
    yield from workload.notes
