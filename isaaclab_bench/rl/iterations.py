"""Times training, in the same way for every library."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from isaaclab_bench.measure.step_log import StepLog
from isaaclab_bench.measure.window import ELAPSED, StepCalls, WindowEnd


class IterationClock:
    """A rollout ends with its last env step, and an iteration with the update. The device is synchronized at both.

    Each iteration starts where the one before ended, so no time is lost between them.
    """

    def __init__(
        self, log: StepLog, calls: StepCalls, synchronize: Callable[[], None], steps_per_env: int, warmup_steps: int
    ) -> None:
        self._log = log
        self._calls = calls
        self._synchronize = synchronize
        self._steps_per_env = steps_per_env
        self._logged = -warmup_steps
        self._steps = 0
        self._waited_ns = 0
        self._opened_at = self._began_at = self._collected_at = self._cpu_at_opening = 0
        self.is_open = False

    def open(self) -> None:
        self._synchronize()
        self._cpu_at_opening = time.process_time_ns()
        self._opened_at = self._began_at = time.perf_counter_ns()
        self.is_open = True

    def after_step(self) -> None:
        self._steps += 1
        self._logged += 1
        if self._steps == self._steps_per_env:
            before = time.perf_counter_ns()
            self._synchronize()
            self._collected_at = time.perf_counter_ns()
            self._waited_ns += self._collected_at - before
        if self._logged <= 0:
            self._calls.restart()
            self._waited_ns = 0
            return
        log = self._log
        log.columns[ELAPSED][self._logged % log.rows] = self._calls.total_ns
        self._calls.write_row(self._logged, self._waited_ns)
        log.counters[log.STEPS] = self._logged

    def end_iteration(self) -> tuple[float, float]:
        """Return the seconds of the rollout, and of the whole iteration."""
        if self._steps != self._steps_per_env:
            raise RuntimeError(f"the library updated after {self._steps} steps, not after {self._steps_per_env}")
        self._synchronize()
        began_at, self._began_at, self._steps = self._began_at, time.perf_counter_ns(), 0
        return (self._collected_at - began_at) / 1e9, (self._began_at - began_at) / 1e9

    @contextmanager
    def paused(self) -> Iterator[None]:
        before = time.perf_counter_ns()
        yield
        self._began_at += time.perf_counter_ns() - before

    def close(self, *, synchronize: bool = True) -> WindowEnd:
        """Every finished iteration ended synchronized, so nothing is left to wait for."""
        self.is_open = False
        cpu_ns, elapsed_ns = time.process_time_ns() - self._cpu_at_opening, time.perf_counter_ns() - self._opened_at
        return WindowEnd(0.0, cpu_ns / 1e9, elapsed_ns / 1e9)
