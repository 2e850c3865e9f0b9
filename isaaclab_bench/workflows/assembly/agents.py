"""The bundles of training and play."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from typing import Any

from isaaclab_bench.builders import build_learning, split_unmeasured
from isaaclab_bench.measure.aggregates import rate, rate_of, time_each
from isaaclab_bench.measure.episodes import Spread
from isaaclab_bench.measure.returns import iterations_until, least_episodes, reaches, recent_returns
from isaaclab_bench.measure.statistics import Durations
from isaaclab_bench.options.requests import BenchmarkTrainingRequest
from isaaclab_bench.schema import (
    Adjustment,
    AgentInfo,
    EpisodeFigures,
    Learning,
    MeanStd,
    ReturnTarget,
    Runtime,
    Target,
    TrainingFigures,
)
from isaaclab_bench.schema.unmeasured import RATE_POINTERS
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.assembly.builder import BundleBuilder
from isaaclab_bench.workflows.assembly.runtime import call_timing, startup_time, step_times, stepped_runtime
from isaaclab_bench.workflows.events import IterationEnded
from isaaclab_bench.workflows.facts import RunFacts
from isaaclab_bench.workflows.worker.training import tracker_for


def _add_agent(builder: BundleBuilder) -> None:
    facts = builder.facts
    checkpoint, video = facts.last(events.CheckpointKnown), facts.last(events.VideoRecorded)
    builder.fields |= {
        "resources": builder.usage.resources,
        "checkpoint_path": checkpoint and checkpoint.path,
        "video_path": video and video.folder,
    }
    builder.evidence["steps"] = step_times(facts)
    if ready := facts.agent:
        builder.evidence["agent"] = AgentInfo(
            algorithm=ready.algorithm,
            config=ready.config,
            steps_per_env=ready.steps_per_env,
            adjustments=[Adjustment(key=key, configured=old, used=new) for key, old, new in ready.adjustments],
            library_imports_s=facts.phase_seconds.get("library_imports"),
            creation_s=facts.phase_seconds.get("agent_creation"),
            hyperparameters=dict(ready.hyperparameters),
        )


def _stats(builder: BundleBuilder, location: str, spread: Spread) -> MeanStd | None:
    figures = {"mean": spread.mean, "std": spread.std, "peak": spread.peak}
    is_finite = None not in [builder.finite(f"{location}/{name}", value) for name, value in figures.items()]
    return MeanStd(**figures) if is_finite else None


def add_play(builder: BundleBuilder) -> None:
    _add_agent(builder)
    builder.fields["runtime"] = stepped_runtime(builder)
    counted = builder.facts.last(events.EpisodesCounted)
    if counted is None or counted.summary is None:
        why = "no episode finished; try more steps" if counted else "the run ended before its episodes were read"
        names = ("reward", "ep_length", "success_rate")
        builder.fields |= dict.fromkeys(names)
        builder.unmeasured |= {f"/{name}": why for name in names}
        builder.evidence["episodes"] = counted and EpisodeFigures(count=0, envs=0)
        return
    summary = counted.summary
    builder.fields |= {
        "reward": _stats(builder, "/reward", summary.reward),
        "ep_length": _stats(builder, "/ep_length", summary.length),
        "success_rate": builder.finite("/success_rate", summary.success),
    }
    builder.evidence["episodes"] = EpisodeFigures(
        count=summary.count,
        envs=summary.envs,
        reward_by_env=builder.finite("/evidence/episodes/reward_by_env", summary.reward.by_env),
        length_by_env=summary.length.by_env,
    )


def _frames(facts: RunFacts, steps: int | None = None) -> int:
    return (steps or facts.agent.steps_per_env) * (facts.num_envs or 0) if facts.agent else 0


def _collection_fps(builder: BundleBuilder, iterations: Sequence[IterationEnded], frames: Sequence[int]) -> MeanStd:
    known = [(count, each.collection_s) for each, count in zip(iterations, frames, strict=True)]
    timed = [(count, seconds) for count, seconds in known if seconds is not None]
    if iterations and not timed:
        builder.unmeasured["/runtime/collection_fps"] = "no rollout could be timed apart from the updates"
    return rate_of([count for count, _ in timed], [seconds for _, seconds in timed])


def _runtime(builder: BundleBuilder, iterations: Sequence[IterationEnded], frames: Sequence[int]) -> Runtime:
    usual = round(statistics.fmean(frames)) if frames else _frames(builder.facts)
    if not usual:
        builder.unmeasured["/runtime/steps_per_iteration"] = "the run ended before the agent was built"
    if not iterations:
        builder.unmeasured |= dict.fromkeys(RATE_POINTERS, "no iteration finished")
    times = [each.total_s for each in iterations]
    totals = Durations.of(times)
    return Runtime(
        startup_time_s=startup_time(builder),
        iterations_completed=totals.count,
        total_wall_time_s=totals.total_s,
        steps_per_iteration=usual,
        iteration_time_s=time_each(totals),
        collection_fps=_collection_fps(builder, iterations, frames),
        total_fps=rate_of(frames, times),
        iterations_per_s=rate(totals, 1),
        environment_step_timing=call_timing(builder.facts) if iterations else None,
    )


def _learning(
    builder: BundleBuilder, request: BenchmarkTrainingRequest, iterations: Sequence[IterationEnded]
) -> Learning:
    learning = build_learning(
        reward_series=[each.episodes.reward for each in iterations],
        ep_length_series=[each.episodes.length for each in iterations],
        success_rate_series=[each.episodes.success for each in iterations],
        ema_alpha=request.ema_alpha,
        keep_series=request.keep_series,
    )
    learning, unmeasured, non_finite = split_unmeasured(learning)
    builder.unmeasured |= unmeasured
    builder.non_finite |= non_finite
    return learning


def _until(reached: int | None, iterations: Sequence[IterationEnded], frames: Sequence[int]) -> dict[str, Any]:
    return {
        "iteration": reached,
        "frames": reached and sum(frames[:reached]),
        "time_s": reached and math.fsum(each.total_s for each in iterations[:reached]),
    }


def _success(
    request: BenchmarkTrainingRequest, iterations: Sequence[IterationEnded], frames: Sequence[int]
) -> tuple[float | None, Target | None]:
    """Return the mean of the last values, and when the target was first reached."""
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
        stops_training=request.check_success and request.target_return is None,
        holds_at_end=tracker.converged,
        **_until(reached, iterations, frames),
    )


def _return_target(facts: RunFacts, request: BenchmarkTrainingRequest, frames: Sequence[int]) -> ReturnTarget | None:
    if (threshold := request.target_return) is None or not facts.num_envs:
        return None
    means = recent_returns(facts.num_envs, frames, (each.episodes for each in facts.iterations))
    return ReturnTarget(
        threshold=threshold,
        episodes=least_episodes(facts.num_envs),
        stops_training=request.check_success,
        holds_at_end=reaches(means[-1], threshold) if means and means[-1] is not None else None,
        **_until(iterations_until(means, threshold), facts.iterations, frames),
    )


def add_training(builder: BundleBuilder) -> None:
    facts, request = builder.facts, builder.facts.request
    assert isinstance(request, BenchmarkTrainingRequest)
    iterations, checkpoints, diverged = (
        facts.iterations,
        facts.every(events.CheckpointKnown),
        facts.last(events.Diverged),
    )
    frames = [_frames(facts, each.steps) for each in iterations]
    success_rate, target = _success(request, iterations, frames)
    _add_agent(builder)
    builder.fields |= {
        "runtime": _runtime(builder, iterations, frames),
        "learning": _learning(builder, request, iterations),
        "success_rate": builder.finite("/success_rate", success_rate),
    }
    times = [each.total_s for each in iterations]
    first, later, keep = next(iter(times), None), times[1:], request.keep_series
    rollouts = [each.collection_s for each in iterations if each.collection_s is not None]
    is_uneven = len({*frames}) > 1
    builder.evidence["training"] = TrainingFigures(
        first_iteration_s=first,
        one_off_s=max(times[0] - statistics.median(later), 0.0) if later else None,
        steady_fps=sum(frames[1:]) / math.fsum(later) if later else None,
        iteration_times_s=times if keep else None,
        collection_times_s=rollouts if keep and len(rollouts) == len(times) else None,
        episodes_per_iter=[each.episodes.count for each in iterations] if keep else None,
        target=target,
        return_target=_return_target(facts, request, frames),
        diverged_at_iteration=diverged.iteration if diverged else None,
        checkpoint_iteration=checkpoints[-1].iteration if checkpoints else None,
        checkpoint_time_s=sum((each.saving_s for each in checkpoints), 0.0),
        total_frames=sum(frames) if is_uneven else None,
        frames_per_iter=frames if is_uneven and keep else None,
    )
