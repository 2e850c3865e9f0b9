"""Memory over time: the series, each one's verdict in words, and the lines that tracing found."""

from __future__ import annotations

import dataclasses

from isaaclab_bench._text import duration, growth_rate, plural, size
from isaaclab_bench.machine.gpu import cuda_ordinal
from isaaclab_bench.machine.gpu.preallocation import WHY_PREALLOCATED
from isaaclab_bench.machine.memory import MIB
from isaaclab_bench.measure.growth import FEWEST_STEPS, LONG_ENOUGH_S, Course, course_of
from isaaclab_bench.options.requests import is_instrumented
from isaaclab_bench.schema import Allocation, Allocations, Growth, Memory, MemorySeries
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.assembly.builder import BundleBuilder
from isaaclab_bench.workflows.facts import RunFacts

# An allocator serves about this much from what it holds already, before any growth shows.
_RAM_RESERVE, _GPU_RESERVE = 2 * MIB, 20 * MIB
_WORTH_A_WORD = 8 * MIB
_NO_SAMPLE = "it was not sampled"
_DOUBTS = {
    "slowing": "still grows, but ever more slowly, as a cache does",
    "uneven": "grew unevenly",
    "slight": "grew, but too little so far to be sure that it goes on",
}


def _unknown(why: str) -> Growth:
    return Growth(verdict="unknown", summary=why)


def _too_short(name: str, course: Course) -> Growth:
    rose = f", though {name} rose by {size(course.gained_bytes)}" * (course.gained_bytes >= _WORTH_A_WORD)
    if course.shape == "too_few_samples":
        return _unknown(f"too short to tell{rose}: the run ended after a few samples")
    return _unknown(f"too short to tell{rose}: it takes {FEWEST_STEPS:,} steps or {LONG_ENOUGH_S:g} s")


def _seconds_per_step(facts: RunFacts, series: MemorySeries, course: Course) -> float:
    """In lockstep, the clock also runs through the other side's turns."""
    steps = facts.steps.steps
    return steps.total_s / steps.count if facts.in_turns and steps.count else series.times_s[-1] / course.steps


def _growth(facts: RunFacts, name: str, series: MemorySeries, reserve: int) -> Growth:
    course = course_of(series)
    if (rate := course.bytes_per_step) is None:
        return _too_short(name, course)
    at_most, left_s = rate + reserve / course.judged_steps, None
    if course.verdict == "growing":
        summary = f"{name} grows by {growth_rate(rate)}"
        if series.limit_bytes is not None:
            steps_left = max(series.limit_bytes - series.used_bytes[-1], 0) / rate
            left_s = steps_left * _seconds_per_step(facts, series, course)
            summary += f"; the limit is {duration(left_s)} away"
    elif course.verdict == "stable":
        after = f" after it rose by {size(course.gained_bytes)}" * (course.gained_bytes >= _WORTH_A_WORD)
        summary = f"{name} is stable{after}, to within {growth_rate(at_most)}"
        summary += ", unless that comes again" * (course.shape == "filled" and bool(after))
    else:
        summary = f"cannot tell: {name} {_DOUBTS[course.shape]}; try {plural(4 * course.steps, 'step')}"
    return Growth(
        verdict=course.verdict,
        summary=summary,
        bytes_per_step=rate,
        at_most_bytes_per_step=at_most,
        time_to_limit_s=left_s,
    )


def _why_unjudged(facts: RunFacts) -> str | None:
    if facts.request.workflow == "startup":
        return "a launch has no steps to grow with"
    if is_instrumented(facts.request):
        return "the instruments of a diagnostic run take memory themselves"
    return None if facts.last(events.WindowOpening) else "the run ended before its timed window"


def _ram(facts: RunFacts) -> Growth:
    why, series = _why_unjudged(facts), facts.ram_series
    return _growth(facts, "RAM", series, _RAM_RESERVE) if series and not why else _unknown(why or _NO_SAMPLE)


def _gpu(builder: BundleBuilder) -> tuple[MemorySeries | None, Growth]:
    facts, series = builder.facts, builder.facts.gpu_series
    if facts.env and cuda_ordinal(facts.env.device) in facts.env.preallocated_gpus:
        return None, _unknown(WHY_PREALLOCATED)
    if series is None:
        return None, _unknown(builder.unmeasured.get("/resources/gpu_mem_gb", _NO_SAMPLE))
    if why := _why_unjudged(facts):
        return series, _unknown(why)
    is_whole = series.scope == "device"
    growth = _growth(facts, "the whole GPU's memory" if is_whole else "GPU memory", series, _GPU_RESERVE)
    is_shared = facts.in_turns or any(each.kind == "gpu_shared" for each in builder.usage.disturbances)
    if is_whole and is_shared and growth.bytes_per_step is not None:
        return series, _unknown("NVML does not tell the run's memory from that of the other processes on its GPU")
    return series, growth


def _allocations(facts: RunFacts) -> Allocations | None:
    if (traced := facts.last(events.AllocationsTraced)) is None:
        return None
    return Allocations(steps=traced.steps, lines=[Allocation(**dataclasses.asdict(each)) for each in traced.lines])


def add_memory(builder: BundleBuilder) -> None:
    facts, (gpu, gpu_growth) = builder.facts, _gpu(builder)
    builder.evidence["memory"] = Memory(
        ram_growth=_ram(facts),
        gpu_growth=gpu_growth,
        ram=facts.ram_series,
        gpu=gpu,
        action_pool_bytes=drawn.nbytes if (drawn := facts.last(events.ActionsDrawn)) else 0,
        allocations=_allocations(facts),
    )
