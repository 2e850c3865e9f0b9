"""The bundle of a recorded loop, which says only as it runs what a request would have said before."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence

from isaaclab_bench._secrets import masked
from isaaclab_bench.options.requests import BenchmarkRuntimeRequest, BenchmarkTrainingRequest
from isaaclab_bench.options.values import shared_values
from isaaclab_bench.schema import StartupTime
from isaaclab_bench.schema.workload import RECORD
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.assembly.builder import BundleBuilder
from isaaclab_bench.workflows.facts import RunFacts

_KEPT_OPTIONS = (
    *("task", "backend", "warmup_steps", "timeout", "allow_nan_observations"),
    *("success_threshold", "success_window", "target_return", "ema_alpha", "keep_series"),
)
_WHOLE_LOOP = (
    "No iteration was marked or found, so this is the rate of the whole loop, from its first step to its last."
)


def _failure_of_the_loop(facts: RunFacts) -> events.RunFailure | None:
    """Say why the loop has no rate. That is not raised into the user's code, which may still have a policy to save."""
    if wrong := facts.wrong_work:
        return events.RunFailure("exception", wrong.problem or "")
    if facts.iterations if facts.agent else facts.steps.steps.count:
        return None
    if facts.agent:
        return events.RunFailure("exit", "the loop ended before an iteration did")
    return events.RunFailure("exit", "the loop ended before a step was timed; steps in other processes are not seen")


def settle(facts: RunFacts) -> None:
    """Give the facts the request that says what the loop has turned out to be."""
    asked, found = facts.request, facts.last(events.LoopIdentified)
    assert isinstance(asked, BenchmarkTrainingRequest)
    if found:
        asked = dataclasses.replace(
            asked, task=found.task, seed=found.seed or 0, backend=found.library or asked.backend
        )
    facts.failure = facts.failure or _failure_of_the_loop(facts)
    if facts.agent:
        facts.request, facts.steps.distribution = asked, facts.steps.call_distribution
        return
    facts.request = BenchmarkRuntimeRequest(**shared_values(asked, BenchmarkRuntimeRequest))
    facts.notices += [_WHOLE_LOOP] * bool(facts.steps.steps.count)


def _with_secrets_keyed(arguments: Sequence[str]) -> Iterator[str]:
    """Join a secret to its flag, where it is found and masked."""
    remaining = list(arguments)
    while remaining:
        first, joined = remaining.pop(0), None
        if first.startswith("-") and "=" not in first and remaining and masked(remaining[0]) == remaining[0]:
            joined = f"{first}={remaining[0]}"
        if joined and masked(joined) != joined:
            first, remaining = joined, remaining[1:]
        yield first


def add_recording(builder: BundleBuilder, recording: events.Recording) -> None:
    facts, request = builder.facts, builder.evidence["request"]
    builder.evidence["request"] = {
        "workflow": RECORD,
        **({"module" if recording.is_module else "script": recording.script} if recording.script else {}),
        "arguments": list(_with_secrets_keyed(recording.arguments)),
        **{name: request[name] for name in _KEPT_OPTIONS if name in request},
    }
    found = facts.last(events.LoopIdentified)
    builder.unmeasured |= found.unknown if found else {}
    if found is None or found.seed is None:
        builder.unmeasured["/run/seed"] = "the loop was not seen to set one"
    for name in sorted(StartupTime.model_fields.keys() - facts.phase_seconds.keys() - {"first_step"}):
        builder.unmeasured[f"/runtime/startup_time_s/{name}"] = "a recorded loop does not show all of its phases"
