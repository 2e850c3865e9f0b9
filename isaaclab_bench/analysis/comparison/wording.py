"""A comparison in words and table rows, whatever it is then written as."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from isaaclab_bench._text import growth_rate, plural, quantity
from isaaclab_bench.analysis.comparison.matching import UNASKED
from isaaclab_bench.analysis.comparison.verdicts import (
    WORST_FIRST,
    Comparison,
    MetricComparison,
    Verdict,
    WorkloadComparison,
    adjectives,
)
from isaaclab_bench.analysis.markdown import Quote
from isaaclab_bench.schema.metrics import LEAKS, SIMULATED_TIME, SYNCS
from isaaclab_bench.schema.workload import Difference

COLUMNS = ("Metric", "Baseline", "Candidate", "Change", "Interval", "Runs", "Verdict", "Note")
FIGURE_COLUMNS = (1, 2, 3, 4, 5)
SUMMARY_FIGURE_COLUMNS = (2, 3)


_MOST_NAMED = 3
_MOST_VERSIONS = 12
_LARGEST_PERCENTAGE = 10
_WIDEST_INTERVAL = 20


def format_verdict(verdict: str) -> str:
    return verdict.replace("_", " ")


def format_change(ratio: float | None, threshold: float = 0.0) -> str:
    """Return a percentage with enough digits to show on which side of 0, and of the threshold, it lies."""
    if ratio is None:
        return "n/a"
    if abs(ratio) >= _LARGEST_PERCENTAGE:
        return f"{ratio:,.0f} times" if abs(ratio) < 10**6 else "out of range"
    percent = round(100 * (ratio - 1), 9)
    marks = (0, 100, round(100 * threshold, 9))
    digits = next((count for count in range(1, 5) if abs(round(percent, count)) not in marks), 1)
    return f"{percent:+.{digits}f}%"


def format_size(ratio: float, threshold: float = 0.0) -> str:
    """Return a change without its sign, for a sentence that says the direction in words."""
    return format_change(ratio, threshold).lstrip("+-")


def format_interval(metric: MetricComparison) -> str:
    low, high = metric.low, metric.high
    if low is None or high is None:
        return "n/a"
    if high > _WIDEST_INTERVAL * low > 0 or high - low > _WIDEST_INTERVAL * max(abs(metric.ratio or 1), 1):
        if metric.verdict == "inconclusive":
            return "too wide to tell"
        # Only the end that is nearer to no change says anything.
        end, beyond = (high, "less") if high < 1 or (low <= 1 and not metric.higher_is_better) else (low, "more")
        return f"{format_change(end, metric.threshold)} or {beyond}"
    return f"{format_change(low, metric.threshold)} to {format_change(high, metric.threshold)}"


def loss(metric: MetricComparison) -> float:
    return 0.0 if metric.ratio is None else (metric.ratio - 1) * (-1 if metric.higher_is_better else 1)


def deciding_metric(workload: WorkloadComparison) -> MetricComparison | None:
    """Return the metric that gave the workload its verdict: the headline figure, unless another is worse."""
    return next((each for each in workload.metrics if each.decides and each.verdict == workload.verdict), None)


def worst_first(comparison: Comparison) -> list[WorkloadComparison]:
    def rank(workload: WorkloadComparison) -> tuple[int, float]:
        metric = deciding_metric(workload)
        verdict = min(WORST_FIRST.index(workload.verdict), WORST_FIRST.index("improvement"))
        return verdict, -loss(metric) if metric else 0

    return sorted(comparison.workloads, key=rank)


def tally(comparison: Comparison) -> str:
    counts = Counter(each.verdict for each in worst_first(comparison))
    listed = ", ".join(f"{count} {format_verdict(verdict)}" for verdict, count in counts.items())
    detail = f" ({plural(len(comparison.workloads), 'workload')}: {listed})" if len(comparison.workloads) > 1 else ""
    return (
        "failed: runs are missing or did not complete" if comparison.failures else format_verdict(comparison.verdict)
    ) + detail


def _listed(parts: Sequence[str], rest: str) -> str:
    more = len(parts) - _MOST_NAMED
    return "; ".join(parts[:_MOST_NAMED]) + (f"; and {more:,} more {rest}" if more > 0 else "")


def _findings(workloads: Sequence[WorkloadComparison], verdict: Verdict, quote: Quote) -> list[str]:
    """Say each way in which the workloads with that verdict earned it."""
    return [
        finding(workload, metric, quote)
        for workload in workloads
        if workload.verdict == verdict
        for metric in workload.metrics
        if metric.decides and metric.verdict == verdict
    ]


def finding(workload: WorkloadComparison, metric: MetricComparison, quote: Quote) -> str:
    """Say how a workload changed, as in `X is 10.2% slower`."""
    if metric.name == SYNCS:
        old, new = quantity(metric.baseline), quantity(metric.candidate)
        return f"the host syncs of {quote(workload.title)} went from {old} to {new} a step"
    if metric.name in LEAKS and metric.ratio is None:
        what = metric.label.removesuffix(" leak")
        leak = f"leaks {growth_rate(metric.candidate, what)}" if metric.candidate else None
        return f"{quote(workload.title)} {leak or f'no longer leaks {what}'}"
    if metric.ratio is None:
        return f"{quote(workload.title)} is {'worse' if workload.verdict == 'regression' else 'better'}"
    subject = quote(workload.title if metric is workload.metrics[0] else f"{metric.label} of {workload.title}")
    size = format_size(metric.ratio, metric.threshold)
    return f"{subject} is {size} {adjectives(metric)[workload.verdict == 'improvement']}"


def why_it_passes(workloads: Sequence[WorkloadComparison], quote: Quote) -> str:
    if faster := _findings(workloads[::-1], "improvement", quote):
        return f"nothing regressed, and {_listed(faster, 'improved')}"
    thresholds = {each.metrics[0].threshold for each in workloads}
    size = f"{100 * thresholds.pop():g}%" if len(thresholds) == 1 else "its threshold"
    if len(workloads) == 1:
        return f"{quote(workloads[0].title)} is not slower by {size} or more"
    return f"none of {len(workloads):,} workloads is slower by {size} or more"


def unlike_work(workloads: Sequence[WorkloadComparison]) -> Iterator[Difference]:
    return (each for workload in workloads if workload.metrics for each in workload.differences if each.name in UNASKED)


def simulating_less(workloads: Sequence[WorkloadComparison], quote: Quote) -> Iterator[str]:
    """More frames a second can be less work a second, if each frame holds less."""
    for workload in workloads:
        for metric in workload.metrics:
            if (metric.name, metric.verdict) == (SIMULATED_TIME, "regression") and workload.verdict != "regression":
                size = format_change(metric.ratio, metric.threshold).lstrip("-")
                yield f"{quote(workload.title)} simulates {size} fewer seconds a second"


def passes(comparison: Comparison, tolerated: Collection[str]) -> bool:
    verdicts = {comparison.verdict, *(workload.verdict for workload in comparison.workloads)}
    return verdicts <= {"unchanged", "improvement", *tolerated}


def answer(comparison: Comparison, tolerated: Collection[str] = (), quote: Quote = str) -> str:
    """Return the first line: pass or fail, and why. `tolerated` holds the undecided verdicts that are to pass."""
    workloads = worst_first(comparison)
    regressed = _findings(workloads, "regression", quote)
    undecided = [quote(each.title) for each in workloads if each.verdict == comparison.verdict]
    if comparison.verdict == "regression":
        why = _listed([*regressed, *(quote(line.removesuffix(".")) for line in comparison.failures)], "failed")
    elif comparison.verdict == "inconclusive":
        why = f"cannot tell yet about {_listed(undecided, 'workloads')}"
    elif comparison.verdict == "not_comparable":
        lacks_baseline = all(
            not each.metrics and each.differences for each in workloads if each.verdict == comparison.verdict
        )
        lead = "no baseline fits" if lacks_baseline else "nothing is shown about"
        why = f"{lead} {_listed(undecided, 'workloads')}" if undecided else "there is nothing to compare"
    else:
        why = why_it_passes(workloads, quote)
    if unlike := [quote(str(each)) for each in dict.fromkeys(unlike_work(workloads))]:
        why = f"the sides differ in {_listed(unlike, 'ways')}. With that, {why}"
    if slower := list(simulating_less(workloads, quote)):
        why += f". But {_listed(slower, 'do')}"
    if not passes(comparison, tolerated):
        return f"FAIL: {why}"
    return f"PASS: {why}" if comparison.passed else f"PASS, as allowed: {why}"


def _verdict_cell(metric: MetricComparison) -> str:
    verdict = format_verdict(metric.verdict)
    return verdict if metric.ratio is None else f"{verdict} at {metric.threshold * 100:g}%"


def summary(comparison: Comparison, quote: Quote = str) -> tuple[tuple[str, ...], list[tuple[str, ...]]]:
    """Return the columns, and a row for each metric that counts. A workload's first is the one that decided."""

    def rows_of(workload: WorkloadComparison) -> Iterator[tuple[str, ...]]:
        if (first := deciding_metric(workload)) is None:
            yield quote(workload.title), "", "n/a", "n/a", format_verdict(workload.verdict), ""
            return
        others = (each for each in workload.metrics if each.decides and each is not first)
        for metric in (first, *(each for each in others if each.verdict != "not_comparable")):
            change, verdict = format_change(metric.ratio, metric.threshold), _verdict_cell(metric)
            yield quote(workload.title), quote(metric.label), change, format_interval(metric), verdict, metric.note

    columns = ("Workload", "Metric", "Change", "Interval", "Verdict", "Note")
    rows = [row for workload in worst_first(comparison) for row in rows_of(workload)]
    return (columns, rows) if any(each[-1] for each in rows) else (columns[:-1], [each[:-1] for each in rows])


def method(comparison: Comparison) -> str:
    return (
        "A change is the candidate's mean against the baseline's. Means are geometric, except of what can be 0 or "
        "less. Each interval is the one that decides: a pass rules out a loss as large as the threshold at one-sided "
        f"95%, and a regression or an improvement is claimed at {comparison.confidence * 100:.5g}%. "
        "A verdict in brackets does not count."
    )


def metric_row(metric: MetricComparison) -> tuple[str, ...]:
    return (
        metric.label,
        quantity(metric.baseline, metric.unit),
        quantity(metric.candidate, metric.unit),
        format_change(metric.ratio, metric.threshold),
        format_interval(metric),
        f"{metric.baseline_runs}, {metric.candidate_runs}",
        _verdict_cell(metric) if metric.decides else f"({_verdict_cell(metric)})",
        metric.note if metric.decides or metric.ratio is None else "",
    )


def remarks(workload: WorkloadComparison) -> Iterator[str]:
    for difference in workload.differences:
        yield f"differs{' on purpose' * bool(workload.metrics and difference.name not in UNASKED)}: {difference}"
    yield from (f"version: {difference}" for difference in workload.versions[:_MOST_VERSIONS])
    if rest := [difference.name for difference in workload.versions[_MOST_VERSIONS:]]:
        yield f"other versions: {', '.join(rest)}"
    yield from workload.notes
    yield from (f"find the package: {command}" for command in workload.commands)


def shared_remarks(comparison: Comparison) -> Iterator[str]:
    """Yield each workload's remarks, and only once those that hold for all."""
    workloads = worst_first(comparison)
    counts = Counter(line for workload in workloads for line in {*remarks(workload)})
    for index, workload in enumerate(workloads):
        for line in remarks(workload):
            if counts[line] < len(workloads):
                yield f"{workload.title}: {line}"
            elif not index:
                yield line
