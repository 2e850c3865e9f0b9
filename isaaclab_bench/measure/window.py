"""The timed loop. It synchronizes the device when it opens and closes, and nothing in it waits or allocates."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from isaaclab_bench.measure.step_log import StepLog
from isaaclab_bench.measure.timers import CallTimer

ELAPSED = "elapsed"
IN_STEP = "in_step"
SIMULATION = "simulation"
SUBMITTED = "submitted"
"""This is `IN_STEP` without the waits for the device."""

_LONGEST_TRIAL_S = 0.5


@dataclass(frozen=True)
class WindowEnd:
    closing_sync_s: float | None
    """The wait for queued work after the last step. It is None if the device could not be synchronized."""
    cpu_s: float
    elapsed_s: float


def lasting(actions: Iterator[Any], seconds: float) -> Iterator[Any]:
    """Yield actions until that time has passed since the first, and at least that one."""
    clock = time.perf_counter
    deadline = clock() + seconds
    for action in actions:
        yield action
        if clock() >= deadline:
            return


def steps_within(seconds: float, step: Callable[[], object], synchronize: Callable[[], None]) -> int:
    """Step for a small part of that time, and return how many steps would fill all of it.

    Where work is queued, the clock alone cannot end a window: the host may be any number of steps ahead.
    """
    count = 1
    while True:
        synchronize()
        began = time.perf_counter()
        for _ in range(count):
            step()
        synchronize()
        if (taken := time.perf_counter() - began) >= min(seconds / 20, _LONGEST_TRIAL_S):
            return max(round(seconds * count / taken), 1)
        count *= 2


class Window:
    """Times steps into a log. A step's time runs from the end of the one before, so no time is lost between them."""

    def __init__(
        self,
        log: StepLog,
        synchronize: Callable[[], None] | None,
        clock: Callable[[], int] = time.perf_counter_ns,
    ) -> None:
        self._log = log
        self._synchronize = synchronize
        self._clock = clock
        self._cpu_at_opening = 0
        self.is_open = False
        self.last_result: object = None
        """The last step that finished returned this. It is set when the loop ends, by an exception too."""

    def _open(self) -> None:
        if self._synchronize:
            self._synchronize()
        self._cpu_at_opening = time.process_time_ns()
        self.is_open = True
        self._log.counters[StepLog.OPENED_AT] = self._log.columns[ELAPSED][0] = self._clock()

    def run(self, step: Callable[[Any], object], actions: Iterator[Any], steps: int) -> None:
        result = None
        stamps, counters, rows, clock = self._log.columns[ELAPSED], self._log.counters, self._log.rows, self._clock
        done = StepLog.STEPS
        numbered = zip(range(1, steps + 1), actions, strict=False)
        self._open()
        try:
            for number, action in numbered:
                result = step(action)
                stamps[number % rows] = clock()
                counters[done] = number
        finally:
            self.last_result = result

    def run_serialized(
        self, step: Callable[[Any], object], actions: Iterator[Any], steps: int, simulation: CallTimer
    ) -> None:
        """Synchronize after every step, and log the time that `simulation` has gathered by then."""
        log, clock = self._log, self._clock
        self._open()
        for number, action in zip(range(1, steps + 1), actions, strict=False):
            self.last_result = step(action)
            if self._synchronize:
                self._synchronize()
            log.columns[ELAPSED][number % log.rows] = clock()
            log.columns[SIMULATION][number % log.rows] = simulation.total_ns
            log.counters[log.SIMULATION_CALLS] = simulation.calls
            log.counters[log.STEPS] = number

    def close(self, *, synchronize: bool = True) -> WindowEnd:
        """End the window. Pass `synchronize=False` if the device has failed: its queue is then unknown."""
        closing_sync_s: float | None = None if self._synchronize else 0.0
        if self._synchronize and synchronize:
            self._synchronize()
            closing_sync_s = (self._clock() - self._log.columns[ELAPSED][self._log.steps % self._log.rows]) / 1e9
        self.is_open = False
        elapsed_ns = self._clock() - self._log.counters[StepLog.OPENED_AT]
        return WindowEnd(closing_sync_s, (time.process_time_ns() - self._cpu_at_opening) / 1e9, elapsed_ns / 1e9)


class StepCalls:
    """Wraps `step` to time its calls where other work, such as inference, lies between them.

    It synchronizes the device around the first call and, with a `simulation` timer, around every call.
    """

    def __init__(
        self,
        log: StepLog,
        step: Callable[[Any], Any],
        synchronize: Callable[[], None],
        simulation: CallTimer | None,
        on_first: Callable[[float, Any], None],
    ) -> None:
        self._log = log
        self.step = step
        self._synchronize = synchronize
        self._simulation = simulation
        self._on_first: Callable[[float, Any], None] | None = on_first
        self.total_ns = self.count = 0

    def __call__(self, actions: Any) -> Any:
        waits = self._simulation or self._on_first
        if waits:
            self._synchronize()
        start = time.perf_counter_ns()
        result = self.step(actions)
        if waits:
            self._synchronize()
        elapsed = time.perf_counter_ns() - start
        self.total_ns += elapsed
        self.count += 1
        if on_first := self._on_first:
            self._on_first = None
            on_first(elapsed / 1e9, result)
        return result

    def restart(self) -> None:
        """Forget the calls so far, which were the warm-up."""
        self.total_ns = self.count = 0
        if self._simulation:
            self._simulation.total_ns = self._simulation.calls = 0

    def write_row(self, number: int, sync_ns: int = 0) -> None:
        log = self._log
        log.columns[IN_STEP][number % log.rows] = self.total_ns + sync_ns
        if self._simulation:
            log.columns[SIMULATION][number % log.rows] = self._simulation.total_ns
            log.counters[log.SIMULATION_CALLS] = self._simulation.calls
