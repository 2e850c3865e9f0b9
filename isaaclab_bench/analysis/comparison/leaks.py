"""The verdict on a leak. Each run has judged its own memory, so one run a side can settle it."""

from __future__ import annotations

import dataclasses
import statistics
from collections.abc import Sequence
from typing import Literal

from isaaclab_bench._text import growth_rate
from isaaclab_bench.analysis.comparison.verdicts import MetricComparison
from isaaclab_bench.analysis.runs import Run
from isaaclab_bench.schema.metrics import LEAKS

_CLEARLY_FASTER = 2


def _state(runs: Sequence[Run], name: str) -> Literal["leaks", "stable", "unknown"]:
    """Half of the runs must say so. A leak needs a majority of those that could tell, and stability needs all."""
    rates = [rate for run in runs if (rate := run.value(name)) is not None]
    leaking = sum(map(bool, rates))
    if leaking:
        return "leaks" if 2 * leaking > len(rates) and 2 * leaking >= len(runs) else "unknown"
    return "stable" if 2 * len(rates) >= len(runs) else "unknown"


def leak_rates(runs: Sequence[Run], name: str) -> list[float]:
    return [rate for run in runs if (rate := run.value(name))]


def compare_leak(blank: MetricComparison, baseline: Sequence[Run], candidate: Sequence[Run]) -> MetricComparison | None:
    """Return None if both sides leak, since their rates then compare like any other figure."""
    name, sides = blank.name, (baseline, candidate)
    before, after = (_state(side, name) for side in sides)
    if before == after == "leaks":
        return None
    old, new = (
        None if state == "unknown" else statistics.fmean(leak_rates(side, name) or [0.0])
        for side, state in zip(sides, (before, after), strict=True)
    )
    result = dataclasses.replace(blank, baseline=old, candidate=new)
    if after == "stable":
        is_mended = before == "leaks"
        note = f"a leak of {growth_rate(old or 0)} is gone" if is_mended else "no leak"
        return dataclasses.replace(result, verdict="improvement" if is_mended else "unchanged", note=note)
    crept = [run.growth[name] for run in baseline if name in run.growth]
    if new and crept and new > _CLEARLY_FASTER * statistics.median(crept):
        return dataclasses.replace(result, verdict="regression", note=f"a new leak of {growth_rate(new)}")
    side, runs = ("candidate", candidate) if new is None else ("baseline", baseline)
    if not any(name in run.metrics for run in runs):
        return dataclasses.replace(result, note=f"not measured in the {side}")
    return dataclasses.replace(result, verdict="inconclusive", note=f"the {side}'s runs do not show whether it leaks")


def needs_longer_runs(metric: MetricComparison) -> bool:
    """Say whether it is a leak that no number of such runs would settle."""
    return metric.name in LEAKS and metric.decides and metric.verdict == "inconclusive" and metric.ratio is None
