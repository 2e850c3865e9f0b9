"""The timing parts of a bundle, which are all that a runtime run adds."""

from __future__ import annotations

from isaaclab_bench.measure.aggregates import rate, step_timing, time_each
from isaaclab_bench.measure.statistics import Durations, summarize
from isaaclab_bench.measure.timers import SCOPES
from isaaclab_bench.schema import EnvironmentStepTiming, Runtime, StartupTime, StepTimes
from isaaclab_bench.schema.unmeasured import RATE_POINTERS
from isaaclab_bench.workflows.assembly.builder import NOT_CONFIGURED, PHASE_UNFINISHED, BundleBuilder
from isaaclab_bench.workflows.events import ScopesTimed
from isaaclab_bench.workflows.facts import RunFacts


def startup_time(builder: BundleBuilder) -> StartupTime:
    facts = builder.facts
    seconds = facts.phase_seconds
    why = PHASE_UNFINISHED
    if "first_step" not in seconds and facts.steps.first_s is not None:
        if facts.times_are_submissions:
            why = "without a warm-up step, the first step is only queued"
        else:
            seconds["first_step"] = facts.steps.first_s
    for name, field in StartupTime.model_fields.items():
        if name not in seconds:
            builder.unmeasured[f"/runtime/startup_time_s/{name}"] = why
            if field.is_required():
                seconds[name] = 0.0
    return StartupTime(**{name: seconds[name] for name in StartupTime.model_fields if name in seconds})


def step_times(facts: RunFacts) -> StepTimes | None:
    steps, queued = facts.steps.distribution, facts.times_are_submissions
    if not steps.count:
        return None
    return StepTimes(
        basis="submission" if queued else "completion",
        count=steps.count,
        min_s=steps.min_s,
        p50_s=steps.percentile(50),
        p90_s=steps.percentile(90),
        p99_s=steps.percentile(99),
        max_s=steps.max_s,
        closing_drain_s=facts.closing_sync_s if queued and not facts.in_turns else None,
        sample_s=steps.block_means().tolist(),
        sample_block_steps=steps.block_steps,
        steady_state=None if queued else steps.is_steady(),
    )


def _why_no_rate(facts: RunFacts) -> str | None:
    steps = facts.steps.steps
    if not steps.count:
        return "no timed step finished"
    if facts.closing_sync_s is None:
        return "the run ended with steps still queued on the device"
    return "the whole window was shorter than one tick of the clock" if steps.total_s <= 0 else None


def call_timing(facts: RunFacts) -> EnvironmentStepTiming | None:
    """Return the timing of the env's step calls alone."""
    calls, breakdown = facts.steps.calls or facts.steps.steps, facts.steps.breakdown
    if calls.total_s <= 0 or (breakdown is not None and breakdown.simulation.total_s <= 0):
        return None
    return step_timing(calls, breakdown, facts.num_envs or 0, getattr(facts.request, "warmup_steps", 0))


def stepped_runtime(builder: BundleBuilder) -> Runtime:
    """Return the speed of a run whose iterations are single steps."""
    facts = builder.facts
    frames = facts.num_envs or 0
    if facts.num_envs is None:
        builder.unmeasured["/runtime/steps_per_iteration"] = NOT_CONFIGURED
    if why := _why_no_rate(facts):
        builder.unmeasured |= dict.fromkeys(RATE_POINTERS, why)
    steps = Durations() if why else facts.steps.steps
    return Runtime(
        startup_time_s=startup_time(builder),
        iterations_completed=facts.steps.steps.count,
        total_wall_time_s=steps.total_s,
        steps_per_iteration=frames,
        iteration_time_s=time_each(steps),
        collection_fps=rate(steps, frames),
        total_fps=rate(steps, frames),
        iterations_per_s=rate(steps, 1),
        environment_step_timing=None if why else call_timing(facts),
    )


def _scope_summaries(timings_ms: list[tuple[str, float]]) -> dict[str, float | int]:
    summaries: dict[str, float | int] = {}
    for scope in SCOPES:
        calls = summarize([milliseconds for label, milliseconds in timings_ms if label == scope.label])
        if calls.n:
            figures = {"mean_ms": calls.mean, "std_ms": calls.std, "max_ms": calls.peak, "calls": calls.n}
            summaries |= {f"{scope.key}_{name}": value for name, value in figures.items()}
    return summaries


def add_runtime(builder: BundleBuilder) -> None:
    timed = builder.facts.last(ScopesTimed)
    builder.fields |= {
        "runtime": stepped_runtime(builder),
        "resources": builder.usage.resources,
        "extra": _scope_summaries(timed.timings_ms if timed else []) or None,
    }
    builder.evidence["steps"] = step_times(builder.facts)
