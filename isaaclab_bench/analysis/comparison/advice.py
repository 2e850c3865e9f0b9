"""The one action that is most likely to settle an inconclusive comparison."""

from __future__ import annotations

from collections.abc import Sequence

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.comparison.leaks import needs_longer_runs
from isaaclab_bench.analysis.comparison.verdicts import MetricComparison, WorkloadComparison

# Beyond these, another way is quicker than more of the same.
_FEW_MORE_RUNS = 10
_FEW_MORE_PAIRS = 50


def _is_at_the_threshold(metric: MetricComparison) -> bool:
    """Say whether the change is known well, and merely lies too near the threshold to be put on one side of it."""
    low, high = metric.low, metric.high
    return low is not None and high is not None and not low <= 1 <= high and high - low < metric.threshold


def _for_runs(metric: MetricComparison, workload: WorkloadComparison) -> str:
    if any(option.partition("=")[0] == "recorded" for option in workload.workload.options or ()):  # `ab` cannot run it.
        return "Record more runs of each side, in turns."
    if min(metric.baseline_runs, metric.candidate_runs) == 1 and metric.more_repeats:
        return "One run has no spread: use `ab`, which repeats until the verdict is settled."
    if metric.more_repeats and metric.more_repeats <= _FEW_MORE_RUNS:
        return f"Add about {plural(metric.more_repeats, 'run')} to each side."
    return "Too noisy: use `ab`, which runs both sides under the same conditions."


def _for_pairs(metric: MetricComparison, workload: WorkloadComparison) -> str:
    if metric.more_repeats and metric.more_repeats <= _FEW_MORE_PAIRS:
        # The estimate gives an even chance, and pairs that are not needed are not run.
        return f"Allow more pairs: --max_pairs {2 * (metric.candidate_runs + metric.more_repeats)}."
    if metric.unit == "frames/s" and workload.workload.kind in ("runtime", "play"):
        return "Too noisy: make each run longer, with --duration."
    return "Too noisy for this threshold: raise it, to what these runs can rule out."


def advice_for(
    workloads: Sequence[WorkloadComparison], *, are_pairs: bool = False, ran_out_of_time: bool = False
) -> str:
    """It is for the metric that is farthest from being settled, and empty if a regression has settled the matter."""
    still_open = [
        (metric, workload)
        for workload in workloads
        for metric in workload.metrics
        if metric.decides and metric.verdict == "inconclusive"
    ]
    if not still_open or any(workload.verdict == "regression" for workload in workloads):
        return ""
    if any(needs_longer_runs(metric) for metric, _ in still_open):
        return "Make each run longer, such as 20,000 steps, so that it can tell whether it leaks. `show` says why not."
    if ran_out_of_time:
        return "Allow more time, with a larger --budget."
    metric, workload = max(still_open, key=lambda each: each[0].more_repeats or float("inf"))
    if metric.ratio is None:
        return "Give training more iterations, so that every run reaches its target."
    if _is_at_the_threshold(metric):
        loss = f"{metric.label} is worse by about {abs(metric.ratio - 1):.1%}, which is next to the threshold"
        return f"{loss}: treat it as a regression, unless you accept it and raise the threshold."
    return _for_pairs(metric, workload) if are_pairs else _for_runs(metric, workload)
