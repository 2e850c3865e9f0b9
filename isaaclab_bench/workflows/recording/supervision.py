"""Runs a script under the supervisor, and writes its bundle when the process has ended."""

from __future__ import annotations

import dataclasses
import importlib.machinery
import math
import os
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.requests import BenchmarkTrainingRequest
from isaaclab_bench.processes.parent import ChildProcess
from isaaclab_bench.processes.signals import on_stop_signal
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.assembly.recording import settle
from isaaclab_bench.workflows.listener import Listener
from isaaclab_bench.workflows.recording.clock import COLUMNS
from isaaclab_bench.workflows.recording.script import serve_script
from isaaclab_bench.workflows.supervisor import STOP_GRACE_S, Supervisor, failure_of_exit, monitor_of, scratch_log
from isaaclab_bench.workflows.writer import Writer, Written


@dataclass(frozen=True)
class ScriptResult:
    exit_status: int
    """It is negative for a signal."""
    written: Written | None
    """It is None if the script made no env."""
    failure: events.RunFailure | None


class _ScriptSupervisor(Supervisor):
    """A script goes on for as long as it likes after its loop, and takes a stop signal as it would alone."""

    _was_measured_when_stopped = False

    @property
    def exit_status(self) -> int:
        return -9 if self._exit_status is None else self._exit_status  # It had to be killed.

    def _failing(self) -> events.RunFailure | None:
        return failing.failure if (failing := self.facts.last(events.Failing)) else None

    def _is_measured(self) -> bool:
        return self.facts.last(events.WindowClosed) is not None and self._failing() is None

    def _stop(self, reason: events.RunFailure) -> None:
        self._time_limit_at = math.inf
        if self._is_ending():
            self._kill_at = 0
            return
        self._monitor.stop_reason, self._was_measured_when_stopped = reason, self._is_measured()
        self._kill_at = math.inf if reason.signal else time.monotonic() + STOP_GRACE_S
        self._worker.stop(reason.signal or "SIGINT")

    def _outcome_of_exit(self) -> events.RunFailure | None:
        """Kit may hang or crash as it shuts down, which takes nothing from a loop that has ended well."""
        status, reason = self.exit_status, self._monitor.stop_reason
        of_exit = failure_of_exit(status, "", is_script=True) if status else None
        if self._was_measured_when_stopped or (status < 0 and not reason and self._is_measured()):
            ending = reason or of_exit
            self._monitor.notice(f"After the loop had ended: {ending.message if ending else ''}.")
            return None
        failure = self._failing() or reason or of_exit
        return failure and dataclasses.replace(failure, exit_code=status if status >= 0 else None)


def _search_path(recording: events.Recording) -> list[str]:
    """Python puts the script's folder first, or for a module the working directory, where ours has its own."""
    inherited = [os.fspath(each) for each in sys.path]
    if sys.flags.safe_path:
        return inherited
    first = Path.cwd() if recording.is_module else Path(recording.script or "").resolve().parent
    return [str(first), *inherited[1:]]


def _require_script(recording: events.Recording, search_path: list[str]) -> None:
    name = recording.script or ""
    if recording.is_module:
        package = name.partition(".")[0]
        # The finder of an editable install knows modules that are on no path.
        if not package or not any(
            finder.find_spec(package, search_path if finder is importlib.machinery.PathFinder else None)
            for finder in sys.meta_path
        ):
            raise UsageError(f"There is no module {name!r}, either installed or in {Path.cwd()}.")
    elif (Path(name).name.startswith("python") and not name.endswith(".py")) or name.endswith((".sh", ".bat")):
        raise UsageError(f"Leave {name} out. The script runs in this Python, so name the .py file, or use -m MODULE.")
    elif not Path(name).is_file():
        raise UsageError(f"There is no script {name!r}. For a module, use -m.")


def record_script(
    request: BenchmarkTrainingRequest, recording: events.Recording, task: str | None, listener: Listener
) -> ScriptResult:
    _require_script(recording, search_path := _search_path(recording))
    Writer(request, listener).require_writable()
    signals: list[str] = []
    with ExitStack() as stack:
        job = events.Job(request, scratch_log(stack, COLUMNS, None), recording=recording)
        stack.enter_context(on_stop_signal(signals.append))
        process = stack.enter_context(ChildProcess(serve_script, shares_streams=True))
        supervisor = _ScriptSupervisor(process, monitor_of(stack, job, process.pid, listener), signals, None)
        process.send((job, task, search_path))
        facts = supervisor.finish()
        if facts.last(events.LoopIdentified) is None:
            return ScriptResult(supervisor.exit_status, None, facts.failure)
        settle(facts)
        return ScriptResult(supervisor.exit_status, Writer(facts.request, listener).write(facts), facts.failure)
