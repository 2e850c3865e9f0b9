"""Sees one worker process through, to whatever end."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import time
from collections.abc import Callable

from isaaclab_bench.workflows import events, wire
from isaaclab_bench.workflows.listener import Listener
from isaaclab_bench.workflows.signals import interruption, on_stop_signal
from isaaclab_bench.workflows.supervisor.endings import describe_exit, ending_of
from isaaclab_bench.workflows.supervisor.observer import Observer
from isaaclab_bench.workflows.supervisor.process import WorkerProcess

Halt = Callable[[], events.Ending | None]
"""Asked a few times a second whether something outside the run calls for its end."""

STOP_GRACE_S = 5.0
CLOSE_GRACE_S = 15.0
_KEPT_OUTPUT = 4000


class _Output:
    """What the worker prints. It is held back until the request is accepted, so that a refusal is one line."""

    def __init__(self, listener: Listener, *, hold: bool) -> None:
        self._listener = listener
        self._held: list[str] | None = [] if hold else None
        self.tail = ""

    def add(self, text: str) -> None:
        self.tail = (self.tail + text)[-_KEPT_OUTPUT:]
        if self._held is None:
            self._listener.log(text)
        else:
            self._held.append(text)

    def release(self) -> None:
        held, self._held = self._held, None
        if held:
            self._listener.log("".join(held))


class Supervision:
    def __init__(
        self, worker: WorkerProcess, job: events.Job, observer: Observer, listener: Listener, halt: Halt
    ) -> None:
        self._halt = halt
        self._worker = worker
        self._job = job
        self._observer = observer
        self._output = _Output(listener, hold=not job.request.launcher.verbose)
        self._signals: list[str] = []
        self._signals_handled = 0
        self._imposed: events.Ending | None = None
        self._time_limit_at = time.monotonic() + (job.request.timeout or math.inf)
        self._kill_at = math.inf
        self._closing_since = 0.0

    def run(self) -> str | None:
        """Returns the first stop signal that this process received, if any."""
        with on_stop_signal(self._signals.append):
            self._worker.send(self._job)
            while self._worker.exit_status is None and time.monotonic() < self._kill_at:
                next_deadline = min(self._time_limit_at, self._kill_at) - time.monotonic()
                self._receive(max(min(self._observer.tick_s, next_deadline), 0))
                self._observer.tick()
                self._enforce()
            self._settle()
        return next(iter(self._signals), None)

    def _receive(self, timeout_s: float) -> None:
        for message in self._worker.receive(timeout_s):
            if isinstance(message, str):
                self._output.add(message)
            else:
                self._handle(message)

    def _handle(self, event: events.Event) -> None:
        if isinstance(event, events.Configured | events.Finished):
            self._output.release()
        if isinstance(event, events.Configured):
            # Both sides have it mapped. Unlinked now, it cannot outlive a supervisor that is killed.
            with contextlib.suppress(OSError):
                self._job.step_log.path.unlink()
        if isinstance(event, events.WindowOpening):
            self._observer.watch.follow(self._worker.pid)
        if isinstance(event, events.Finished):
            event = events.Finished(self._with_imposed_cause(event.ending))
        self._observer.handle(event)
        if isinstance(event, events.Finished | events.Refused):
            self._closing_since = time.monotonic()
            self._kill_at = self._closing_since + (STOP_GRACE_S if self._imposed else CLOSE_GRACE_S)
        if isinstance(event, events.AWAITED):
            self._worker.send(wire.PROCEED)

    def _with_imposed_cause(self, ending: events.Ending | None) -> events.Ending | None:
        """A worker that was told to stop knows where it stood, but not why."""
        if self._imposed is None or ending is None:
            return ending
        return dataclasses.replace(self._imposed, details=ending.details)

    def _enforce(self) -> None:
        if len(self._signals) > self._signals_handled:
            self._signals_handled += 1
            self._stop(events.Ending("interrupt", interruption(self._signals[0]), self._signals[0]))
        elif time.monotonic() >= self._time_limit_at:
            self._stop(events.Ending("timeout", f"timed out after {self._job.request.timeout:g} s"))
        elif not (self._imposed or self._observer.is_concluded) and (reason := self._halt()):
            self._stop(reason)

    def _stop(self, reason: events.Ending) -> None:
        self._time_limit_at = math.inf
        if self._imposed or self._observer.is_concluded:
            self._kill_at = 0
        else:
            self._imposed = reason
            self._kill_at = time.monotonic() + STOP_GRACE_S
            self._worker.send(wire.STOP)

    def _settle(self) -> None:
        exit_status = self._worker.exit_status
        if exit_status is None:
            self._worker.kill()
        self._worker.wait_for_last_words()
        self._receive(0)
        observer = self._observer
        if not observer.is_concluded:
            self._output.release()
            observer.conclude(self._with_imposed_cause(ending_of(exit_status or 0, self._output.tail)))
        elif exit_status is None:
            waited = time.monotonic() - self._closing_since
            observer.notice(f"The environment's close() hung for {waited:.0f} s, so the worker was killed.")
        elif exit_status and not self._imposed:
            observer.notice(f"The worker {describe_exit(exit_status)} while it closed the environment.")
