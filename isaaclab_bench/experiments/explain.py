"""Where a step's time goes, from one profiled run or two sides in pairs, and where memory stays."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

from isaaclab_bench._streams import flush_log
from isaaclab_bench.analysis.comparison.criteria import Criteria
from isaaclab_bench.analysis.explanation.costs import profile_of
from isaaclab_bench.analysis.explanation.memory import MemoryExplanation, allocations_of, explain_allocations
from isaaclab_bench.analysis.explanation.result import Explanation
from isaaclab_bench.analysis.explanation.stored import explain_runs
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.ab.gate import contest_of, side_notes, staged
from isaaclab_bench.experiments.ab.pairs import DEFAULT_MAX_PAIRS, Contest, Limits
from isaaclab_bench.experiments.ab.profiles import profile_contest, with_profile
from isaaclab_bench.experiments.ab.variants import Place, Variant
from isaaclab_bench.experiments.common import new_folder, plain_listener
from isaaclab_bench.options.requests import BenchmarkRequest, BenchmarkStartupRequest, SteppedRequest
from isaaclab_bench.workflows.listener import Listeners
from isaaclab_bench.workflows.preparation import prepare, with_steps_to_tell
from isaaclab_bench.workflows.run import execute


def explain_alone(requests: Sequence[BenchmarkRequest], listeners: Listeners) -> Explanation:
    """Profile each of some repeats."""
    results = []
    for request in map(with_profile, requests):
        with listeners(request.task) as listener:
            results.append(execute(request, listener))
        if not profile_of(results[-1].bundle):
            raise UsageError(f"{request.task} made no step that could be profiled.")
    paths = tuple(path for result in results for path in result.output_paths)
    return dataclasses.replace(explain_runs([result.bundle for result in results]), output_paths=paths)


def explain_contest(
    contest: Contest, places: Mapping[str, Place], limits: Limits, folder: Path, listeners: Listeners
) -> Explanation:
    deadline = limits.deadline()
    with staged(places, folder, listeners) as (stage, ready):
        found = profile_contest(contest, stage, limits, deadline)
    is_same = contest.requests["baseline"] == contest.requests["candidate"]
    return dataclasses.replace(found, notes=(*found.notes, *side_notes(ready, has_same_settings=is_same)))


def trace_memory(request: BenchmarkRequest, listeners: Listeners) -> MemoryExplanation:
    """Tracing takes memory itself, so an ordinary run gives the verdict and a second one the lines."""
    if isinstance(request := prepare(request), BenchmarkStartupRequest):
        raise UsageError("explain --memory is about steps. A startup bundle holds the memory of its launch itself.")
    counted = dataclasses.replace(request, duration=None) if isinstance(request, SteppedRequest) else request
    traced = prepare(dataclasses.replace(counted, trace_memory=True))
    with listeners(request.task) as listener:
        first = execute(request, listener)
    if isinstance(traced, SteppedRequest):
        traced = dataclasses.replace(traced, num_steps=first.bundle.runtime.iterations_completed)
    with listeners(f"{request.task}, traced") as listener:
        second = execute(traced, listener)
    if not allocations_of(second.bundle):
        unit = "iterations" if request.workflow == "training" else "steps"
        raise UsageError(f"{request.task} made too few {unit} to trace their memory. Give it more.")
    found = explain_allocations(second.bundle, first.bundle)
    return dataclasses.replace(found, output_paths=(*first.output_paths, *second.output_paths))


def explain_memory(request: BenchmarkRequest) -> MemoryExplanation:
    """Say whether a runtime, training or play request leaks, and name the lines whose allocations stay.

    It runs twice, for 10,000 steps unless it has a length of its own. A run that fails raises `BenchmarkError`.
    """
    try:
        return trace_memory(with_steps_to_tell(prepare(request)), plain_listener)
    finally:
        flush_log()


def explain(
    candidate: BenchmarkRequest | Variant,
    *,
    baseline: BenchmarkRequest | Variant | None = None,
    max_pairs: int = DEFAULT_MAX_PAIRS,
    budget_s: float | None = None,
    whole_runs: bool = False,
) -> Explanation:
    """Say where the time of a step goes in a runtime, training or play request. With a baseline, say what changed.

    The other arguments are those of `run_ab`, and hold for two sides. A run that fails raises `BenchmarkError`.
    """
    limits = Limits(max_pairs, budget_s, whole_runs)
    new = candidate if isinstance(candidate, Variant) else Variant(candidate)
    try:
        if baseline is None:
            if new != Variant(new.request):
                raise UsageError("A ref, a folder or an interpreter names one of two sides. Give a baseline too.")
            return explain_alone([new.request], plain_listener)
        old = baseline if isinstance(baseline, Variant) else Variant(baseline)
        old, new = (dataclasses.replace(each, request=with_profile(each.request)) for each in (old, new))
        contest, places = contest_of(old, new, Criteria(None))
        folder = new_folder(contest.requests["baseline"].output.path, "explain")
        return explain_contest(contest, places, limits, folder, plain_listener)
    finally:
        flush_log()
