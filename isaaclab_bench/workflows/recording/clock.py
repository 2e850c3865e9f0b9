"""Times a loop that says only as it goes where its iterations end, and whether it has any."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable

from isaaclab_bench.measure.step_log import StepLog
from isaaclab_bench.measure.window import ELAPSED, IN_STEP, SUBMITTED, WindowEnd

COLUMNS = (ELAPSED, IN_STEP, SUBMITTED)


def _wait_for_the_learner() -> None:
    """It may be on a GPU beside an env on the CPU."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda is not None and cuda.is_initialized():
        cuda.synchronize()


class LoopClock:
    """Each step and each iteration starts where the one before ended, so no time is lost between them.

    A device is synchronized after the warm-up, where an iteration ends, and where its rollout is expected to: after as
    many steps as the last one had. `synchronize` is None for an env that queues no work.
    """

    def __init__(
        self, log: StepLog, synchronize: Callable[[], None] | None, warmup_steps: int, steps_per_env: int | None
    ) -> None:
        self._counters, self._rows = log.counters, log.rows
        self._elapsed, self._in_step, self._submitted = (log.columns[name] for name in COLUMNS)
        self._synchronize = synchronize
        self._logged = -warmup_steps
        self._expected = steps_per_env
        self._submitted_ns = self._waited_ns = 0
        self._began_at = self._stepped_at = self._opened_at = self._cpu_at_opening = 0
        self.is_open = False
        self.steps = 0
        """These were made since the last iteration ended."""
        self.iterations = 0
        self.stepping_s = self.trailing_s = 0.0
        """A loop without iterations ran for this long up to its last step, and for this long after it."""

    def open(self, first_step_ns: int) -> None:
        """The first step has been made and waited for. Our own work since then is no part of the loop."""
        self._cpu_at_opening, self._opened_at = time.process_time_ns(), time.perf_counter_ns()
        self._began_at = self._counters[StepLog.OPENED_AT] = self._opened_at - first_step_ns
        self.is_open = True
        self.after_step(first_step_ns)

    def after_step(self, call_ns: int) -> None:
        self.steps += 1
        number = self._logged = self._logged + 1
        now = time.perf_counter_ns()
        if self._synchronize and (self.steps == self._expected or not number):
            self._synchronize()
            before, now = now, time.perf_counter_ns()
            self._waited_ns += (now - before) * (number > 0)
        self._stepped_at = now
        if number <= 0:
            self._counters[StepLog.OPENED_AT] = now
            return
        self._submitted_ns += call_ns
        row = number % self._rows
        self._elapsed[row] = now
        self._submitted[row] = self._submitted_ns
        self._in_step[row] = self._submitted_ns + self._waited_ns
        self._counters[StepLog.STEPS] = number

    def end_iteration(self) -> tuple[int, float | None, float]:
        """Return its steps, the seconds of its rollout if their end was waited for, and its own seconds."""
        if self._synchronize:
            self._synchronize()
        _wait_for_the_learner()
        began_at, self._began_at = self._began_at, time.perf_counter_ns()
        is_known = self._synchronize is None or self.steps == self._expected
        steps, self._expected, self.steps = self.steps, self.steps, 0
        self.iterations += 1
        return steps, (self._stepped_at - began_at) / 1e9 if is_known else None, (self._began_at - began_at) / 1e9

    def close(self, *, synchronize: bool = True) -> WindowEnd:
        """Queued work ended at some time between the last step and this wait. All of that time counts."""
        closing_sync_s: float | None = 0.0
        if not self.iterations:
            self.stepping_s = (self._stepped_at - self._opened_at) / 1e9
            self.trailing_s = (time.perf_counter_ns() - self._stepped_at) / 1e9
        if self._synchronize and not self.iterations:
            closing_sync_s = None
            if synchronize:
                self._synchronize()
                closing_sync_s = (time.perf_counter_ns() - self._stepped_at) / 1e9
        self.is_open = False
        cpu_ns, elapsed_ns = time.process_time_ns() - self._cpu_at_opening, time.perf_counter_ns() - self._opened_at
        return WindowEnd(closing_sync_s, cpu_ns / 1e9, elapsed_ns / 1e9)
