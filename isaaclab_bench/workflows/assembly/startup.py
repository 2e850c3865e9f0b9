"""The bundle of a startup run."""

from __future__ import annotations

from collections.abc import Mapping

from isaaclab_bench.measure.profiling import STARTUP_PHASES
from isaaclab_bench.options.requests import BenchmarkStartupRequest
from isaaclab_bench.schema import CProfileFunction, StartupConfig, StartupFigures, StartupPhase
from isaaclab_bench.workflows.assembly.builder import PHASE_UNFINISHED, BundleBuilder
from isaaclab_bench.workflows.events import PhaseProfiled, StartupTimed
from isaaclab_bench.workflows.facts import RunFacts


def _phase(builder: BundleBuilder, name: str, profile: PhaseProfiled | None) -> StartupPhase:
    facts, at = builder.facts, f"/phases/{name}"
    if name not in facts.phase_seconds:
        builder.unmeasured[f"{at}/total_time_s"] = PHASE_UNFINISHED
    if profile is None:
        builder.unmeasured[f"{at}/top_functions"] = "the phase was not profiled"
    rows = profile.rows if profile else []
    for index in (index for index, row in enumerate(rows) if not row.calls):
        for time in ("own_time_s", "cum_time_s"):
            builder.unmeasured[f"{at}/top_functions/{index}/{time}"] = "the pattern matched no function"
    return StartupPhase(
        total_time_s=facts.phase_seconds.get(name, 0.0),
        top_functions=[
            CProfileFunction(name=row.label, own_time_s=row.own_s, cum_time_s=row.cumulative_s, calls=row.calls)
            for row in rows
        ],
    )


def _were_caches_cold(builder: BundleBuilder, writes: Mapping[str, int]) -> bool | None:
    if any(writes.values()):
        return True
    env, task = builder.facts.env, builder.facts.task
    if (env and "kit" in env.loaded_versions) or (task and task.rendering_backend == "ovrtx"):
        builder.unmeasured["/evidence/startup/kernel_caches_cold"] = "the shader caches of Kit and RTX are not watched"
        return None
    return False if writes else None


def add_startup(builder: BundleBuilder) -> None:
    facts, request = builder.facts, builder.facts.request
    timed, profiled = facts.last(StartupTimed), facts.profiled or RunFacts(request)
    profiles = {each.name: each for each in profiled.every(PhaseProfiled)}
    assert isinstance(request, BenchmarkStartupRequest)
    timers = dict(timed.named_timers_s) if timed else {}
    if "env_reset" in facts.phase_seconds:
        timers["env_reset"] = facts.phase_seconds["env_reset"]
    whitelist = request.whitelist_config
    builder.fields |= {
        "phases": {name: _phase(builder, name, profiles.get(name)) for name in STARTUP_PHASES},
        "config": StartupConfig(
            top_n=facts.profile_plan.top_n if facts.profile_plan else request.top_n or 0,
            whitelist=None if whitelist is None else str(whitelist),
        ),
        "extra": {f"env_creation.{name}_s": seconds for name, seconds in timers.items()} or None,
    }
    writes = dict(timed.kernel_cache_writes) if timed else {}
    builder.evidence["startup"] = StartupFigures(
        kernel_caches_cold=_were_caches_cold(builder, writes),
        kernel_cache_writes=writes,
        profiled_times_s={name: seconds for name, seconds in profiled.phase_seconds.items() if name in STARTUP_PHASES},
        profile_paths={name: profile.path for name, profile in profiles.items() if profile.path},
    )
