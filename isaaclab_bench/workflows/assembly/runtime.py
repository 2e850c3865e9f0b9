"""The bundle of a runtime run."""

from __future__ import annotations

from isaaclab_bench.measure.statistics import summarize
from isaaclab_bench.measure.timers import SCOPES
from isaaclab_bench.workflows.assembly.draft import Draft
from isaaclab_bench.workflows.assembly.timing import step_times, stepped_runtime


def _scope_summaries(timings_ms: list[tuple[str, float]]) -> dict[str, float | int]:
    summaries: dict[str, float | int] = {}
    for scope in SCOPES:
        calls = summarize([milliseconds for label, milliseconds in timings_ms if label == scope.label])
        if calls.n:
            figures = {"mean_ms": calls.mean, "std_ms": calls.std, "max_ms": calls.peak, "calls": calls.n}
            summaries |= {f"{scope.key}_{name}": value for name, value in figures.items()}
    return summaries


def complete(draft: Draft) -> None:
    draft.fields |= {
        "runtime": stepped_runtime(draft),
        "resources": draft.machine.resources,
        "extra": _scope_summaries(draft.facts.timings_ms or []) or None,
    }
    draft.evidence["steps"] = step_times(draft.facts)
