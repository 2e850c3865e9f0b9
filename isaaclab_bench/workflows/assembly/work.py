"""What a bundle says of the work that was timed: what a frame held, its threads, its stalls, and whether it counts."""

from __future__ import annotations

import math

from isaaclab_bench.measure.statistics import Distribution
from isaaclab_bench.schema import Frame, MeanStd, Reset, Stall
from isaaclab_bench.schema.unmeasured import RATE_POINTERS
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.assembly.builder import BundleBuilder
from isaaclab_bench.workflows.facts import RunFacts

_TIMES_OF_TRAINING = ("first_iteration_s", "one_off_s", "steady_fps", "iteration_times_s", "collection_times_s")


def _stalls(facts: RunFacts) -> list[Stall]:
    times, window_s = facts.steps.distribution, facts.steps.steps.total_s
    if facts.request.workflow == "training":
        seconds = [each.total_s for each in facts.iterations]
        times, window_s = Distribution(), math.fsum(seconds)
        if len({each.steps for each in facts.iterations}) > 1:
            return []  # An iteration of more steps is longer by right.
        times.add(seconds[1:], first_number=2)  # The first iteration's cost is a figure of its own.
    # Lockstep leaves the time for which other programs held the CPU out of its rates.
    excused_s = math.fsum(turn.interrupted_s for turn in facts.turns)
    found = [(number, 1, seconds) for number, seconds in times.stalls(window_s, excused_s=excused_s)]
    # Submissions slow down for good once a device's queue is full.
    if facts.request.workflow == "training" or not facts.times_are_submissions:
        found += [
            (first, count, seconds)
            for first, count, seconds in times.slow_stretches(window_s, excused_s=excused_s)
            if not any(first <= number < first + count for number, _, _ in found)
        ]
    return [
        Stall(step=first, steps=count, time_s=seconds, share=min(seconds / window_s, 1.0))
        for first, count, seconds in sorted(found)
    ]


def _remove_rates(builder: BundleBuilder, why: str) -> None:
    nothing = MeanStd(mean=0.0, std=0.0, peak=0.0)
    zeros = {location.rpartition("/")[2]: nothing for location in RATE_POINTERS}
    builder.fields["runtime"] = builder.fields["runtime"].model_copy(
        update=zeros | {"total_wall_time_s": 0.0, "environment_step_timing": None}
    )
    builder.unmeasured |= dict.fromkeys(RATE_POINTERS, why)
    builder.evidence["steps"] = None
    if training := builder.evidence.get("training"):
        unknown = dict.fromkeys((*_TIMES_OF_TRAINING, "target", "return_target"))
        builder.evidence["training"] = training.model_copy(update=unknown)


def add_work(builder: BundleBuilder) -> None:
    facts = builder.facts
    if described := facts.last(events.WorkDescribed):
        builder.evidence["threads"] = described.threads
        builder.evidence["frame"] = Frame(**described.frame) if described.frame else None
        builder.evidence["reset"] = Reset.model_validate(dict(described.reset)) if described.reset else None
        if not described.frame:
            builder.unmeasured["/evidence/frame"] = "the env has no attribute such as dt or frame_skip"
    if "runtime" not in builder.fields:
        return
    states = [each.state_finite for each in facts.every(events.WorkChecked) if each.state_finite is not None]
    builder.evidence["state_finite"] = all(states) if states else None
    if facts.wrong_work:
        _remove_rates(builder, "the work was not what the run claims" if all(states) else "the state is not finite")
    elif stalls := _stalls(facts):
        builder.evidence["stalls"] = stalls
        if steps := builder.evidence.get("steps"):
            builder.evidence["steps"] = steps.model_copy(update={"steady_state": False})
