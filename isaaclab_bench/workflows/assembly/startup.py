"""The bundle of a startup run."""

from __future__ import annotations

from isaaclab_bench.measure.profiling import STARTUP_PHASES
from isaaclab_bench.options.requests import BenchmarkStartupRequest
from isaaclab_bench.schema import CProfileFunction, StartupConfig, StartupFigures, StartupPhase
from isaaclab_bench.workflows.assembly.draft import Draft


def _phase(draft: Draft, name: str) -> StartupPhase:
    facts, at = draft.facts, f"/phases/{name}"
    if name not in facts.phase_seconds:
        draft.unmeasured[f"{at}/total_time_s"] = "the run ended before this phase did"
    if (profile := facts.startup.profiles.get(name)) is None:
        draft.unmeasured[f"{at}/top_functions"] = "the phase was not profiled"
    rows = profile.rows if profile else []
    for index in (index for index, row in enumerate(rows) if not row.calls):
        for time in ("own_time_s", "cum_time_s"):
            draft.unmeasured[f"{at}/top_functions/{index}/{time}"] = "the pattern matched no function"
    return StartupPhase(
        total_time_s=facts.phase_seconds.get(name, 0.0),
        top_functions=[
            CProfileFunction(name=row.label, own_time_s=row.own_s, cum_time_s=row.cumulative_s, calls=row.calls)
            for row in rows
        ],
    )


def complete(draft: Draft) -> None:
    facts, request, startup = draft.facts, draft.facts.request, draft.facts.startup
    assert isinstance(request, BenchmarkStartupRequest)
    timers = dict(startup.timed.named_timers_s) if startup.timed else {}
    if "env_reset" in facts.phase_seconds:
        timers["env_reset"] = facts.phase_seconds["env_reset"]
    whitelist = request.whitelist_config
    draft.fields |= {
        "phases": {name: _phase(draft, name) for name in STARTUP_PHASES},
        "config": StartupConfig(
            top_n=startup.plan.top_n if startup.plan else request.top_n or 0,
            whitelist=None if whitelist is None else str(whitelist),
        ),
        "extra": {f"env_creation.{name}_s": seconds for name, seconds in timers.items()} or None,
    }
    writes = dict(startup.timed.kernel_cache_writes) if startup.timed else {}
    draft.evidence["startup"] = StartupFigures(
        kernel_caches_cold=any(writes.values()) if writes else None,
        kernel_cache_writes=writes,
        profiled_times_s={
            name: seconds for name, seconds in startup.profiled_seconds.items() if name in STARTUP_PHASES
        },
        profile_paths={name: profile.path for name, profile in startup.profiles.items() if profile.path},
    )
