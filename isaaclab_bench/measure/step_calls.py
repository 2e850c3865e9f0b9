"""Times an env's step calls where other work, such as inference, lies between them."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from isaaclab_bench.measure.step_log import StepLog
from isaaclab_bench.measure.timers import CallTimer
from isaaclab_bench.measure.window import IN_STEP, SIMULATION


class StepCalls:
    """Stands in for `step`. With a `simulation` timer, it waits for the device around every call."""

    def __init__(
        self,
        log: StepLog,
        step: Callable[[Any], Any],
        synchronize: Callable[[], None],
        simulation: CallTimer | None,
        on_first: Callable[[float, Any], None],
    ) -> None:
        self._log = log
        self._step = step
        self._synchronize = synchronize
        self._simulation = simulation
        self._on_first: Callable[[float, Any], None] | None = on_first
        self.total_ns = 0

    def __call__(self, actions: Any) -> Any:
        waits = self._simulation or self._on_first
        if waits:
            self._synchronize()
        start = time.perf_counter_ns()
        result = self._step(actions)
        if waits:
            self._synchronize()
        elapsed = time.perf_counter_ns() - start
        self.total_ns += elapsed
        if on_first := self._on_first:
            self._on_first = None
            on_first(elapsed / 1e9, result)
        return result

    def restart(self) -> None:
        """Forget the calls so far, which were the warm-up."""
        self.total_ns = 0
        if self._simulation:
            self._simulation.total_ns = self._simulation.calls = 0

    def write_row(self, number: int, drained_ns: int = 0) -> None:
        log = self._log
        log.columns[IN_STEP][number % log.rows] = self.total_ns + drained_ns
        if self._simulation:
            log.columns[SIMULATION][number % log.rows] = self._simulation.total_ns
            log.counters[log.SIMULATION_CALLS] = self._simulation.calls
