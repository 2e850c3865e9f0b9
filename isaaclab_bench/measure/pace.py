"""Short trials of steps that are set side by side: what the timers cost, and whether the host or the device limits."""

from __future__ import annotations

import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass

Step = Callable[[], object]
Wait = Callable[[], object]

_BURST = 5
_FEWEST_BURSTS, _FEWEST_STEPS = 3, 15
_MOST_TRIALS = 200
_MARGIN = 1.15
_LONG_STEP_S = 0.005


def _trials(seconds: float, fewest: int) -> Iterator[int]:
    deadline = time.perf_counter() + seconds
    numbers = range(_MOST_TRIALS)
    return itertools.takewhile(lambda number: number < fewest or time.perf_counter() < deadline, numbers)


def _burst(step: Step, wait: Wait, steps: int) -> tuple[float, float]:
    """Return the seconds until the last step was submitted to an empty queue, and until it was done."""
    wait()
    began = time.perf_counter()
    for _ in range(steps):
        step()
    submitted = time.perf_counter()
    wait()
    return submitted - began, time.perf_counter() - began


@dataclass(frozen=True)
class Pace:
    step_s: float
    """This is one step among others, while the host and the device overlap as they can."""
    submission_s: float
    """This is one call of `step` on an empty queue."""


def _pace(step: Step, wait: Wait) -> Pace:
    """The difference of two bursts leaves out the wait at the end, which a long run pays only once."""
    submission_s, first_s = _burst(step, wait, 1)
    return Pace(max(_burst(step, wait, _BURST)[1] - first_s, 1e-9) / (_BURST - 1), submission_s)


def find_pace(step: Step, wait: Wait, seconds: float) -> Pace:
    found = [_pace(step, wait) for _ in _trials(seconds, _FEWEST_BURSTS)]
    return Pace(
        statistics.median(each.step_s for each in found), statistics.median(each.submission_s for each in found)
    )


def is_device_bound(pace: Pace, blocked_s: float) -> bool:
    """Either the queue grows from step to step, or the host spends most of a step waiting for values."""
    return pace.step_s > _MARGIN * pace.submission_s or blocked_s > pace.submission_s / 2


def without_timers(
    step: Step, timed: Callable[[], AbstractContextManager[object]], wait: Wait | None, seconds: float
) -> float:
    """Return the time of a plain step over that of a timed one. They alternate, so the machine's noise cancels."""

    def time_of_a_step() -> float:
        if wait:
            return _pace(step, wait).step_s
        if (first_s := _burst(step, tuple, 1)[1]) > _LONG_STEP_S:
            return first_s
        return max(_burst(step, tuple, 1)[1], 1e-9)  # New wrappers slow the first by some microseconds.

    ratios = []
    for number in _trials(seconds, _FEWEST_BURSTS if wait else _FEWEST_STEPS):
        before = time_of_a_step() if number % 2 else None
        with timed():
            with_timers = time_of_a_step()
        ratios.append((before or time_of_a_step()) / with_timers)
    return statistics.median(ratios)
