"""Sees a worker through from outside, so that every way of ending leaves the facts of a run."""

from __future__ import annotations

import math
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from isaaclab_bench._files import naming
from isaaclab_bench.machine.memory import resident_bytes
from isaaclab_bench.machine.watch import ResourceWatch
from isaaclab_bench.measure.step_log import StepLogLayout
from isaaclab_bench.measure.turns import Order, Turn
from isaaclab_bench.measure.window import ELAPSED, IN_STEP, SIMULATION
from isaaclab_bench.options.requests import AgentRequest, BenchmarkRequest, asks_for_diagnostic
from isaaclab_bench.processes.parent import ChildProcess, Printed
from isaaclab_bench.processes.signals import (
    STOP_SIGNALS,
    describe_exit,
    describe_interrupt,
    on_stop_signal,
    signal_name,
)
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.facts import RunFacts
from isaaclab_bench.workflows.listener import Listener
from isaaclab_bench.workflows.monitor import SAMPLE_INTERVAL_S, Monitor
from isaaclab_bench.workflows.preparation import make_job
from isaaclab_bench.workflows.worker.main import serve, work

Cancel = Callable[[], events.RunFailure | None]
"""It is asked a few times a second whether something outside the run calls for its end."""

STOP_GRACE_S = 5.0
CLOSE_GRACE_S = 15.0

_PROCEED = "proceed"
_SIGNAL_HINTS = {"SIGKILL": ", which is often the system running out of memory", "SIGSEGV": " (segmentation fault)"}


def failure_of_exit(exit_status: int, last_output: str, *, is_script: bool = False) -> events.RunFailure:
    """Say why a process ended that could not say so itself."""
    details, message = last_output or None, f"the {'script' if is_script else 'worker'} {describe_exit(exit_status)}"
    if exit_status >= 0:
        message += "" if is_script else " without a result"
        return events.RunFailure("exit", message, exit_code=exit_status, details=details)
    if (name := signal_name(-exit_status)) in STOP_SIGNALS:
        return events.RunFailure("interrupt", describe_interrupt(name), name, details=details)
    return events.RunFailure("signal", message + _SIGNAL_HINTS.get(name, ""), name, details=details)


class Supervisor:
    """Drives one worker process from pause to pause. It stands still between calls, so several can take turns."""

    def __init__(self, worker: ChildProcess, monitor: Monitor, signals: list[str], cancel: Cancel | None) -> None:
        self.facts = monitor.facts
        self._worker = worker
        self._monitor = monitor
        self._signals = signals
        self._cancel = cancel
        self._signals_handled = 0
        self._time_limit_at = time.monotonic() + (self.facts.request.timeout or math.inf)
        self._kill_at = math.inf
        self._paused_at: float | None = None
        self._is_frozen = self._has_ended = False
        self._exit_status: int | None = None

    def resume(self, answer: object = _PROCEED) -> None:
        """Let a worker that has paused go on. The time for which it stood still does not count against its limit."""
        if self._paused_at is None:
            return
        self._time_limit_at += time.monotonic() - self._paused_at
        self._paused_at = None
        if self._is_frozen:  # Its turns may all be too short for the loop of `advance` to get to this.
            self._monitor.tick()
            self._enforce()
        self._worker.send(answer)
        if self._is_frozen:
            self._is_frozen = False
            self._worker.freeze(frozen=False)

    def advance(self, answer: object = _PROCEED) -> events.Pause | None:
        """Let the worker go on to its next pause, and return that. Return None once the process has ended."""
        self.resume(answer)
        while self._worker.exit_status is None and (now := time.monotonic()) < self._kill_at:
            wait_s = min(self._monitor.tick_s, self._time_limit_at - now, self._kill_at - now)
            if pause := self._pass_on(self._worker.receive(max(wait_s, 0))):
                self._paused_at = time.monotonic()
                return pause
            self._monitor.tick()
            self._enforce()
        self._settle()
        return None

    def take_turn(self, order: Order) -> Turn | None:
        """Go on until the worker has ended a turn. Return None if it has finished instead."""
        while not self._monitor.is_concluded:
            if isinstance(pause := self.advance(order), events.TurnEnded):
                return pause.turn
        return None

    def finish(self) -> RunFacts:
        """Go on until the outcome is known. The environment is still open then."""
        while not self._monitor.is_concluded:
            self.advance(Order(0))
        return self.facts

    def close_env(self) -> None:
        """Let a worker that has finished close its environment, and note what goes wrong with that."""
        if self._has_ended or not self._monitor.is_concluded:
            return
        began, was_stopped = time.monotonic(), self._monitor.stop_reason is not None
        self._kill_at = began + (STOP_GRACE_S if was_stopped else CLOSE_GRACE_S)
        self.advance()
        waited = time.monotonic() - began
        if self._exit_status is None and not self._kill_at:
            self._monitor.notice("The worker was killed before it had closed the environment, since it had to stop.")
        elif self._exit_status is None:
            cause = "The environment's close() hung, or a thread of its own did not end"
            self._monitor.notice(f"{cause}, so the worker was killed after {waited:.0f} s.")
        elif self._exit_status and not was_stopped:
            self._monitor.notice(f"The worker {describe_exit(self._exit_status)} while it closed the environment.")

    def memory_bytes(self) -> int:
        return resident_bytes(self._worker.pid)

    def _pass_on(self, messages: Iterable[Any]) -> events.Pause | None:
        for message in messages:
            if isinstance(message, Printed):
                self._monitor.output(message.text)
                continue
            if isinstance(message, events.TurnEnded):
                self._is_frozen = True
                self._worker.freeze()  # The env's own threads would work on, unpaid and in the other side's way.
            self._monitor.handle(message)
            if isinstance(message, events.Pause):
                return message
        return None

    def _enforce(self) -> None:
        if len(self._signals) > self._signals_handled:
            self._signals_handled += 1
            self._stop(events.RunFailure("interrupt", describe_interrupt(self._signals[0]), self._signals[0]))
        elif time.monotonic() >= self._time_limit_at:
            self._stop(events.RunFailure("timeout", f"timed out after {self.facts.request.timeout:g} s"))
        elif self._cancel and not self._is_ending() and (reason := self._cancel()):
            self._stop(reason)

    def _is_ending(self) -> bool:
        return self._monitor.stop_reason is not None or self._monitor.is_concluded

    def _stop(self, reason: events.RunFailure) -> None:
        """Ask the worker to stop, or kill one that has been asked already."""
        self._time_limit_at = math.inf
        if self._is_ending():
            self._kill_at = 0
        else:
            self._monitor.stop_reason = reason
            self._kill_at = time.monotonic() + STOP_GRACE_S * (not reason.is_urgent)
            self._worker.stop()

    def _settle(self) -> None:
        if self._has_ended:
            return
        self._has_ended, self._exit_status = True, self._worker.exit_status
        remaining = self._worker.drain_output()
        while self._pass_on(remaining):
            pass
        if not self._monitor.is_concluded:
            self._monitor.conclude(self._outcome_of_exit())

    def _outcome_of_exit(self) -> events.RunFailure | None:
        return failure_of_exit(self._exit_status or 0, self._monitor.last_output)


def scratch_log(stack: ExitStack, columns: tuple[str, ...], steps: int | None) -> StepLogLayout:
    scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="isaaclab_bench_", ignore_cleanup_errors=True))
    with naming(Path(scratch, "steps")):
        return StepLogLayout.create(Path(scratch, "steps"), columns, steps)


def _step_log(stack: ExitStack, request: BenchmarkRequest, *, in_turns: bool = False) -> StepLogLayout:
    columns = (ELAPSED, *[IN_STEP] * isinstance(request, AgentRequest), *[SIMULATION] * asks_for_diagnostic(request))
    is_open_ended = in_turns or request.workflow == "training" or getattr(request, "duration", None)
    return scratch_log(stack, columns, None if is_open_ended else getattr(request, "num_steps", 0))


def monitor_of(
    stack: ExitStack, job: events.Job, pid: int, listener: Listener, interval_s: float = SAMPLE_INTERVAL_S
) -> Monitor:
    return stack.enter_context(closing(Monitor(job, stack.enter_context(ResourceWatch(pid)), listener, interval_s)))


@contextmanager
def supervise(
    request: BenchmarkRequest,
    listener: Listener,
    signals: list[str],
    *,
    cancel: Cancel | None = None,
    profile: events.ProfilePlan | None = None,
    in_turns: bool = False,
) -> Iterator[Supervisor]:
    """Start a worker on a prepared request. Its environment closes when the context is left, and not before.

    Meanwhile the name of each stop signal that this process gets is added to `signals`, which supervisors can share.
    """
    with ExitStack() as stack:
        job = replace(make_job(request, _step_log(stack, request, in_turns=in_turns), profile), in_turns=in_turns)
        stack.enter_context(on_stop_signal(signals.append))
        worker = stack.enter_context(ChildProcess(serve))
        supervisor = Supervisor(worker, monitor_of(stack, job, worker.pid, listener), signals, cancel)
        worker.send(job)
        yield supervisor
        supervisor.close_env()


class _DirectLink:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._lock = threading.Lock()
        self.done = threading.Event()

    def send(self, event: events.Event) -> None:
        with self._lock:
            self._monitor.handle(event)

    def keep_sampling(self) -> None:
        while not self.done.wait(self._monitor.tick_s):
            with self._lock:
                self._monitor.tick(show_progress=False)  # Drawing here would take the GIL from the timed loop.


def monitor_here(
    stack: ExitStack, job: events.Job, listener: Listener, interval_s: float = SAMPLE_INTERVAL_S
) -> tuple[events.Link, RunFacts]:
    """Take the events of this very process, and sample the machine from a thread."""
    monitor = monitor_of(stack, job, os.getpid(), listener, interval_s)
    link = _DirectLink(monitor)
    sampler = threading.Thread(target=link.keep_sampling, name="isaaclab-bench-sampler", daemon=True)
    sampler.start()
    stack.callback(sampler.join)
    stack.callback(link.done.set)
    return link, monitor.facts


@contextmanager
def run_in_process(request: BenchmarkRequest, listener: Listener, signals: list[str]) -> Iterator[RunFacts]:
    """Do the worker's job in the calling process."""
    with ExitStack() as stack:
        job = make_job(request, _step_log(stack, request))
        link, facts = monitor_here(stack, job, listener)
        with work(job, link, signals):
            yield facts
