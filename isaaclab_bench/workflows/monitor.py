"""Gathers the facts of a run from its events, its step log and the machine."""

from __future__ import annotations

import contextlib
import dataclasses
import io
import math
import time
from datetime import UTC, datetime

from isaaclab_bench._secrets import secrets_in, without
from isaaclab_bench._text import quantity
from isaaclab_bench.errors import UsageError
from isaaclab_bench.machine.watch import ResourceWatch
from isaaclab_bench.measure.growth import FEWEST_STEPS
from isaaclab_bench.measure.step_log import StepLog
from isaaclab_bench.measure.step_reader import StepReader
from isaaclab_bench.measure.window import WindowEnd
from isaaclab_bench.options.requests import SteppedRequest, asks_for_diagnostic
from isaaclab_bench.options.values import recorded_request
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.facts import RunFacts
from isaaclab_bench.workflows.listener import Listener
from isaaclab_bench.workflows.memory_watch import MemoryWatch

SAMPLE_INTERVAL_S = 0.25
_KEPT_OUTPUT = 4000
_MOST_HELD_OUTPUT = 2**20


def progress_of(facts: RunFacts, steps: int, elapsed_s: float) -> tuple[int, int, str] | None:
    """Return what is done, what is planned, and a few words."""
    request, frames = facts.request, facts.num_envs or 0
    has_rate = not asks_for_diagnostic(request)
    if facts.in_turns:
        return None  # Only the one who orders the turns knows how many there will be.
    if isinstance(request, SteppedRequest):
        has_rate = has_rate and not facts.is_asynchronous  # Queued steps would overstate it.
        rate = f"{steps * frames / elapsed_s:,.0f} FPS" if has_rate else ""
        if request.duration is None:
            return steps, request.num_steps, rate
        return int(min(elapsed_s, request.duration)), math.ceil(request.duration), f"s {rate}"
    agent, iterations = facts.agent, facts.iterations
    if agent is None or agent.max_iterations is None:
        return None
    details = ["iterations"]
    if iterations and has_rate:
        details.append(f"{agent.steps_per_env * frames / iterations[-1].total_s:,.0f} FPS")
    reward = next((each.episodes.reward for each in reversed(iterations) if each.episodes.count), None)
    return len(iterations), agent.max_iterations, ", ".join([*details, f"reward {quantity(reward)}"])


def _may_show_growth(job: events.Job) -> bool:
    request = job.request
    if not isinstance(request, SteppedRequest) or request.duration or job.in_turns or job.recording:
        return True  # Its number of steps is not known beforehand.
    return request.num_steps >= FEWEST_STEPS


class Monitor:
    """Every event of a worker comes to `handle`, whether the worker is a process or this one's main thread."""

    def __init__(self, job: events.Job, watch: ResourceWatch, listener: Listener, interval_s: float) -> None:
        self.facts = RunFacts(job.request, in_turns=job.in_turns, recording=job.recording)
        self.is_concluded = False
        self.stop_reason: events.RunFailure | None = None
        """A worker that was told to stop knows where it stood, but not why."""
        self.last_output = ""
        self._log_path = job.step_log.path
        self._log = StepLog(job.step_log)
        self._reader = StepReader(self._log)
        self._watch = watch
        self._listener = listener
        self._secrets = list(secrets_in([recorded_request(job.request), dict(job.request.labels)]))
        self._held_output = None if job.request.launcher.verbose else io.StringIO()
        self._opened_at: float | None = None
        self._next_sample_at = 0.0
        self._interval_s = interval_s
        # A thread of the measured process would take the GIL from the timed loop each time.
        is_dense = _may_show_growth(job) and not watch.is_of_this_process
        self._memory = MemoryWatch(watch, lambda: self._log.steps, interval_s, is_dense=is_dense)
        self._is_launching = True

    @property
    def tick_s(self) -> float:
        """`tick` wants to be called this often. Bare steps can be fast enough to wrap the log."""
        usual_s = 0.02 if self._log.may_wrap and self.facts.request.workflow == "runtime" else SAMPLE_INTERVAL_S
        if self.facts.in_turns:  # It is called between the turns anyway.
            return usual_s
        return min(usual_s, max(self._memory.dense_due_at - time.monotonic(), 0))

    def handle(self, event: events.Event) -> None:
        self.facts.add(event)
        match event:
            case events.PhaseStarted(name):
                self.facts.phase = name
                self._listener.phase(name)
            case events.Configured(task):
                self._release_output()
                # Both sides have it mapped. Unlinked now, it cannot outlive a supervisor that is killed.
                with contextlib.suppress(OSError):
                    self._log_path.unlink()
                self._watch.use_device(task.device)
                self._listener.configured(task)
            case events.EnvReady():
                self._watch.use_device(event.device, event.cuda_uuids)
                self._listener.imported(tuple(event.module_files.values()))
            case events.Notice(text):
                self.notice(text)
            case events.WindowOpening(pid):
                self._watch.follow(pid)
                self._end_launch()
                self._watch.open_window()
                self._memory.open_window()
                self._sample_memory()
                self._opened_at = time.monotonic()
                self._next_sample_at = self._opened_at + self._interval_s
            case events.WindowClosed(end):
                self._close_window(end)
            case events.Restarted():
                self._close_window(None)
                self._reader = StepReader(self._log)
                self.facts.notices.clear()
                self.facts.forget(events.WindowClosed, events.WorkChecked, events.PhaseEnded, events.Failing)
            case events.Finished(outcome):
                self.conclude(outcome)

    def output(self, text: str) -> None:
        """Pass on what the worker prints. It is held back until the request is accepted, so an error is one line."""
        self.last_output = (self.last_output + text)[-_KEPT_OUTPUT:]
        if self._held_output is None:
            self._listener.output(text)
        else:
            self._held_output.write(text)
            if self._held_output.tell() > _MOST_HELD_OUTPUT:
                self._release_output()

    def _release_output(self) -> None:
        held, self._held_output = self._held_output, None
        if held and (text := held.getvalue()):
            self._listener.output(text)

    def notice(self, text: str) -> None:
        if self.facts.usage_error is None:
            text = without(self._secrets, text)
            self.facts.notices.append(text)
            self._listener.notice(text)

    def tick(self, *, show_progress: bool = True) -> None:
        if is_due := (now := time.monotonic()) >= self._next_sample_at:
            self._next_sample_at = now + self._interval_s
        if self._opened_at is None:
            if is_due and self._is_launching:
                self._sample_memory()
            return
        self._reader.keep_up()
        if not is_due:
            self._memory.sample_if_due()
            return
        self._watch.sample()
        self._sample_memory()
        if show_progress and (progress := progress_of(self.facts, self._log.steps, now - self._opened_at)):
            self._listener.advance(*progress)

    def _sample_memory(self) -> None:
        self._listener.memory(*self._memory.sample())

    def _end_launch(self) -> None:
        """Read the launch's peak of memory, before a window resets the kernel's high-water mark."""
        if self._is_launching:
            self._is_launching = False
            self._sample_memory()

    def _close_window(self, end: WindowEnd | None) -> None:
        if self._opened_at is not None:
            self._opened_at = None
            self._watch.close_window(own_cpu_s=end.cpu_s if end else None, elapsed_s=end.elapsed_s if end else None)
            self._memory.close_window()
            self._sample_memory()

    def conclude(self, outcome: events.RunFailure | UsageError | None) -> None:
        facts, self.is_concluded = self.facts, True
        self._close_window(None)
        self._end_launch()
        if isinstance(outcome, UsageError):
            facts.usage_error = outcome
            return
        self._release_output()
        facts.ended = datetime.now(UTC)
        reason = self.stop_reason
        facts.failure = dataclasses.replace(reason, details=outcome.details) if reason and outcome else outcome
        closed = facts.last(events.WindowClosed)
        facts.steps = self._reader.finish((closed and closed.end.closing_sync_s) or 0.0)
        facts.steps.add_to_total(math.fsum(turn.drain_s - turn.interrupted_s for turn in facts.turns))
        facts.resources = self._watch.usage()
        facts.ram_series, facts.gpu_series = self._memory.series()

    def close(self) -> None:
        """Unmap the step log. Windows cannot delete a file that is mapped."""
        del self._log, self._reader
