"""Gathers the facts of a run from its events, its step log and the recorders."""

from __future__ import annotations

import time
from collections.abc import Callable
from datetime import UTC, datetime

from isaaclab_bench.machine.watch import ResourceUsage, ResourceWatch
from isaaclab_bench.measure.step_log import StepLog
from isaaclab_bench.measure.step_reader import StepReader
from isaaclab_bench.measure.window import WindowEnd
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.facts import RunFacts
from isaaclab_bench.workflows.listener import Listener
from isaaclab_bench.workflows.supervisor.progress import progress_of

SAMPLE_INTERVAL_S = 0.25


class Observer:
    """Calls `publish` as soon as the outcome is known, which is before the environment closes."""

    def __init__(
        self,
        job: events.Job,
        watch: ResourceWatch,
        listener: Listener,
        publish: Callable[[RunFacts, ResourceUsage], None],
    ) -> None:
        self.facts = RunFacts(job.request)
        self.refusal: str | None = None
        self.is_concluded = False
        self._log = StepLog(job.step_log)
        self._reader = StepReader(self._log)
        self.watch = watch
        self._listener = listener
        self._publish = publish
        self._resources: ResourceUsage | None = None
        self._opened_at: float | None = None
        self._next_sample_at = 0.0

    @property
    def tick_s(self) -> float:
        """How soon `tick` wants to be called again. Bare steps can be fast enough to wrap the log."""
        return 0.02 if self._log.may_wrap and self.facts.request.workflow == "runtime" else SAMPLE_INTERVAL_S

    def handle(self, event: events.Event) -> None:
        facts = self.facts
        match event:
            case events.PhaseStarted(name):
                facts.phase = name
                self._listener.phase(name)
            case events.PhaseEnded(name, seconds):
                facts.phase_seconds[name] = seconds
            case events.Configured() | events.EnvReady():
                self._describe(event)
            case events.Notice(text):
                self.notice(text)
            case events.WindowOpening():
                self.watch.open_window()
                self._opened_at = time.monotonic()
                self._next_sample_at = self._opened_at + SAMPLE_INTERVAL_S
            case events.WindowClosed(end):
                self._close_window(end)
            case events.Refused(message):
                self.refusal, self.is_concluded = message, True
            case events.Finished(ending):
                self.conclude(ending)
            case _:
                facts.add(event)

    def _describe(self, event: events.Configured | events.EnvReady) -> None:
        if isinstance(event, events.Configured):
            self.facts.task = event.task
            self._listener.configured(event.task)
            for text in event.task.notices:
                self.notice(text)
        else:
            self.facts.env = event
        if known := self.facts.env or self.facts.task:
            self.watch.use_device(known.device, self.facts.env.cuda_uuids if self.facts.env else ())

    def notice(self, text: str) -> None:
        if self.refusal is None:
            self.facts.notices.append(text)
            self._listener.notice(text)
            if self._resources:
                self._publish(self.facts, self._resources)

    def tick(self, *, show_progress: bool = True) -> None:
        if self._opened_at is None:
            return
        self._reader.keep_up()
        if (now := time.monotonic()) >= self._next_sample_at:
            self._next_sample_at = now + SAMPLE_INTERVAL_S
            self.watch.sample()
            if show_progress and (progress := progress_of(self.facts, self._log.steps, now - self._opened_at)):
                self._listener.advance(*progress)

    def _close_window(self, end: WindowEnd | None) -> None:
        if self._opened_at is not None:
            self._opened_at = None
            self.facts.window_end = end
            self.watch.close_window(own_cpu_s=end.cpu_s if end else None, elapsed_s=end.elapsed_s if end else None)

    def conclude(self, ending: events.Ending | None) -> None:
        facts = self.facts
        self._close_window(None)
        self.is_concluded = True
        facts.ended = datetime.now(UTC)
        facts.ending = ending
        facts.steps = self._reader.finish((facts.window_end and facts.window_end.drain_s) or 0.0)
        self._resources = self.watch.usage()
        self._publish(facts, self._resources)

    def close(self) -> None:
        """Unmap the step log. Windows cannot delete a file that is mapped."""
        del self._log, self._reader
