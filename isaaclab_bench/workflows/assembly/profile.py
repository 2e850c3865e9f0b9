"""The profile of a run, and its count of synchronizations."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterator

from isaaclab_bench._secrets import masked
from isaaclab_bench.measure.parts import AROUND_ENV, ENV, UNATTRIBUTED
from isaaclab_bench.measure.sampling import Stack
from isaaclab_bench.schema import FunctionSource, HostSync, HostSyncs, Kernel, Limit, PartTime, Profile, SampledStack
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.assembly.builder import BundleBuilder
from isaaclab_bench.workflows.facts import RunFacts

_MOST_STACKS = 400
_MOST_KERNELS = 20


def _syncs(counted: events.SyncsCounted) -> HostSyncs:
    places = [
        HostSync(**sync._asdict(), part=part or UNATTRIBUTED, per_step=count / counted.steps)
        for (sync, part), count in Counter(counted.counts).most_common()
    ]
    return HostSyncs(steps=counted.steps, per_step=sum(counted.counts.values()) / counted.steps, places=places)


def _parts(timed: events.PartsTimed, steps: int, *, has_agent: bool) -> Iterator[PartTime]:
    """A group that is no call itself, such as `scene`, is added."""

    def parent_of(name: str) -> str | None:
        return name.rpartition(".")[0] or (ENV if has_agent and name not in (*AROUND_ENV, ENV) else None)

    names = list(timed.own_s)
    for name in names:
        names += [parent] if (parent := parent_of(name)) and parent not in names else []
        yield PartTime(
            name=name,
            parent=parent,
            own_s=timed.own_s.get(name, 0.0) / steps,
            calls_per_step=timed.calls[name] / steps if name in timed.sources else None,
            source=timed.sources.get(name),
        )


def _stacks(sampled: events.StacksSampled) -> Iterator[SampledStack]:
    """The time of the stacks that are left out stays with their parts."""
    kept: dict[Stack, float] = {}
    for rank, ((part, calls), seconds) in enumerate(sorted(sampled.seconds.items(), key=lambda item: -item[1])):
        key = (part, calls if rank < _MOST_STACKS else ())
        kept[key] = kept.get(key, 0.0) + seconds
    for (part, calls), seconds in kept.items():
        functions, lines = [name for name, _ in calls], [line for _, line in calls]
        yield SampledStack(part=part, functions=functions, lines=lines, sampled_s=max(seconds, 0) / sampled.steps)


def _profile(facts: RunFacts, timed: events.PartsTimed, steps: int) -> Profile:
    sampled, overhead = facts.last(events.StacksSampled), facts.last(events.TimerOverheadMeasured)
    limit, kernels = facts.last(events.LimitFound), facts.last(events.KernelsTimed)
    functions = sampled.functions if sampled else {}
    return Profile(
        steps=steps,
        synchronized=timed.synchronized,
        parts=list(_parts(timed, steps, has_agent=facts.agent is not None)),
        unprofiled_step_s=overhead.ratio * sum(timed.own_s.values()) / steps if overhead else None,
        functions={name: FunctionSource(**dataclasses.asdict(each)) for name, each in functions.items()},
        stacks=list(_stacks(sampled)) if sampled else [],
        limit=Limit(by="device" if limit.is_device_bound else "host", step_s=limit.step_s, host_s=limit.host_s)
        if limit
        else None,
        kernels=[Kernel(**dataclasses.asdict(each)) for each in kernels.kernels[:_MOST_KERNELS]] if kernels else [],
        config=masked(dict(timed.config)),
    )


def add_profile(builder: BundleBuilder) -> None:
    """A run that did not complete gets none, since its passes may have been cut anywhere."""
    facts = builder.facts
    if facts.failure:
        return
    if counted := facts.last(events.SyncsCounted):
        builder.evidence["syncs"] = _syncs(counted)
    if (timed := facts.last(events.PartsTimed)) and (steps := timed.calls[UNATTRIBUTED]):
        builder.evidence["profile"] = _profile(facts, timed, steps)
