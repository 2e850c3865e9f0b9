"""Startup runs twice: without the profiler for its wall times, and then with it for the functions."""

from __future__ import annotations

from isaaclab_bench.machine.watch import ResourceUsage
from isaaclab_bench.options.requests import BenchmarkStartupRequest
from isaaclab_bench.workflows.events import Ending, ProfilePlan
from isaaclab_bench.workflows.facts import RunFacts
from isaaclab_bench.workflows.listener import Listener
from isaaclab_bench.workflows.observation import Outcome, Publish, observe
from isaaclab_bench.workflows.supervisor.supervision import Halt
from isaaclab_bench.workflows.whitelist import read_whitelist


class _SecondPass(Listener):
    """What the env prints and what it is told would all come twice."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener

    def phase(self, name: str) -> None:
        self._listener.phase(f"profiling {name}")

    def log(self, text: str) -> None:
        pass


def profile_plan(request: BenchmarkStartupRequest, file_stem: str) -> ProfilePlan:
    whitelist = read_whitelist(request.whitelist_config) if request.whitelist_config else {}
    top_n = (5 if whitelist else 30) if request.top_n is None else request.top_n
    return ProfilePlan(top_n, whitelist, file_stem if request.keep_profiles else None)


def _add_profile(facts: RunFacts, second: Outcome, listener: Listener) -> None:
    facts.startup.profiles = second.facts.startup.profiles
    facts.startup.profiled_seconds = second.facts.phase_seconds
    facts.ending = Ending("exception", second.refusal) if second.refusal else second.facts.ending
    facts.phase = f"profiling of {second.facts.phase}"
    for profile in facts.startup.profiles.values():
        for row in profile.rows:
            if not row.calls:
                facts.notices.append(f"The pattern {row.label!r} matched no function in {profile.name}.")
                listener.notice(facts.notices[-1])


def observe_startup(
    request: BenchmarkStartupRequest, listener: Listener, publish: Publish, halt: Halt, file_stem: str
) -> Outcome:
    """The timed pass comes first, so that it is the one to meet a cold cache."""
    plan = profile_plan(request, file_stem)
    is_profiled = bool(plan.top_n or any(plan.whitelist.values()) or plan.file_stem)
    held: list[ResourceUsage] = []

    def hold_or_publish(facts: RunFacts, machine: ResourceUsage) -> None:
        facts.startup.plan = plan
        if is_profiled and facts.ending is None:
            held.append(machine)
        else:
            publish(facts, machine)

    first = observe(request, listener, hold_or_publish, halt)
    if not held:
        return first
    try:
        if first.own_signal:
            return first
        second = observe(request, _SecondPass(listener), lambda facts, machine: None, halt, plan)
        _add_profile(first.facts, second, listener)
        return Outcome(first.facts, None, second.own_signal)
    finally:
        publish(first.facts, held[0])
