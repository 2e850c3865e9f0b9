"""The bundle of a training run."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

from isaaclab_bench.builders import build_learning, gaps_of
from isaaclab_bench.measure.aggregates import rate, time_each
from isaaclab_bench.measure.statistics import Durations
from isaaclab_bench.options.requests import BenchmarkTrainingRequest
from isaaclab_bench.rl.reports import IterationEnded
from isaaclab_bench.schema import Learning, Runtime, Target, TrainingFigures
from isaaclab_bench.schema.unmeasured import RATE_POINTERS
from isaaclab_bench.workflows.assembly.agent import add_agent
from isaaclab_bench.workflows.assembly.draft import Draft
from isaaclab_bench.workflows.assembly.timing import call_timing, startup_time
from isaaclab_bench.workflows.target import tracker_for


def _runtime(draft: Draft, iterations: Sequence[IterationEnded], frames: int) -> Runtime:
    if not frames:
        draft.unmeasured["/runtime/steps_per_iteration"] = "the run ended before the agent was built"
    if not iterations:
        draft.unmeasured |= dict.fromkeys(RATE_POINTERS, "no iteration finished")
    totals = Durations.of([each.total_s for each in iterations])
    return Runtime(
        startup_time_s=startup_time(draft),
        iterations_completed=totals.count,
        total_wall_time_s=totals.total_s,
        steps_per_iteration=frames,
        iteration_time_s=time_each(totals),
        collection_fps=rate(Durations.of([each.collection_s for each in iterations]), frames),
        total_fps=rate(totals, frames),
        iterations_per_s=rate(totals, 1),
        environment_step_timing=call_timing(draft.facts) if iterations else None,
    )


def _learning(draft: Draft, request: BenchmarkTrainingRequest, iterations: Sequence[IterationEnded]) -> Learning:
    learning = build_learning(
        reward_series=[each.episodes.reward for each in iterations],
        ep_length_series=[each.episodes.length for each in iterations],
        success_rate_series=[each.episodes.success for each in iterations],
        ema_alpha=request.ema_alpha,
        keep_series=request.keep_series,
    )
    learning, unmeasured, non_finite = gaps_of(learning)
    draft.unmeasured |= unmeasured
    draft.non_finite |= non_finite
    return learning


def _success(
    request: BenchmarkTrainingRequest, iterations: Sequence[IterationEnded], frames: int
) -> tuple[float | None, Target | None]:
    """The mean of the last values, and when the target was first reached."""
    tracker, reached = tracker_for(request), None
    for number, iteration in enumerate(iterations, start=1):
        if iteration.episodes.success is not None:
            tracker.history.append(iteration.episodes.success)
            reached = reached or (number if tracker.converged else None)
    if not tracker.history:
        return None, None
    return tracker.tail_mean, Target(
        threshold=tracker.threshold,
        window=tracker.window,
        stops_training=request.check_success,
        holds_at_end=tracker.converged,
        iteration=reached,
        frames=reached and reached * frames,
        time_s=reached and math.fsum(each.total_s for each in iterations[:reached]),
    )


def complete(draft: Draft) -> None:
    facts, request, agent = draft.facts, draft.facts.request, draft.facts.agent
    assert isinstance(request, BenchmarkTrainingRequest)
    iterations = agent.iterations
    frames = agent.ready.steps_per_env * (facts.num_envs or 0) if agent.ready else 0
    success_rate, target = _success(request, iterations, frames)
    add_agent(draft)
    draft.fields |= {
        "runtime": _runtime(draft, iterations, frames),
        "learning": _learning(draft, request, iterations),
        "success_rate": draft.finite("/success_rate", success_rate),
    }
    times = [each.total_s for each in iterations]
    first, later, keep = next(iter(times), None), times[1:], request.keep_series
    draft.evidence["training"] = TrainingFigures(
        first_iteration_s=first,
        one_off_s=max(times[0] - statistics.median(later), 0.0) if later else None,
        steady_fps=frames * len(later) / math.fsum(later) if later else None,
        iteration_times_s=times if keep else None,
        collection_times_s=[each.collection_s for each in iterations] if keep else None,
        episodes_per_iter=[each.episodes.count for each in iterations] if keep else None,
        target=target,
        diverged_at_iteration=agent.diverged_at,
        checkpoint_iteration=agent.checkpoint.iteration if agent.checkpoint else None,
        checkpoint_time_s=agent.saving_s,
    )
