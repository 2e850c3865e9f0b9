"""Does one job, and reports how it ended before anything is closed."""

from __future__ import annotations

import gc
import importlib
import os
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from isaaclab_bench.errors import NotWritten, UsageError, WrongWork, format_error
from isaaclab_bench.processes.child import Parent, end_if_forked
from isaaclab_bench.processes.signals import Stopped, Stopper, describe_interrupt, on_stop_signal
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.worker.session import Session


def failure_of(error: BaseException) -> events.RunFailure:
    if isinstance(error, NotWritten | WrongWork):
        return events.RunFailure("exception", str(error))
    details = "".join(traceback.format_exception(error))
    if isinstance(error, KeyboardInterrupt):
        name = error.signal_name if isinstance(error, Stopped) else "SIGINT"
        return events.RunFailure("interrupt", describe_interrupt(name), name, details=details)
    return events.RunFailure("exception", format_error(error), details=details)


def _attempt(job: events.Job, link: events.Link, stopper: Stopper, cleanup: ExitStack) -> events.Finished:
    pid = os.getpid()
    try:
        try:
            workflow = importlib.import_module(f"isaaclab_bench.workflows.worker.{job.request.workflow}")
            workflow.run(Session(job, link, stopper, cleanup), job.request)
        finally:
            stopper.hold()
            end_if_forked(pid)
    except UsageError as error:
        return events.Finished(UsageError(str(error), field=error.field))  # A subclass may not unpickle elsewhere.
    except BaseException as error:  # noqa: BLE001 - whatever the environment raises is the result of the run
        return events.Finished(failure_of(error))
    # A library that swallows Ctrl-C must not make the run look complete.
    return events.Finished(failure_of(Stopped(stopper.received)) if stopper.received else None)


@contextmanager
def work(job: events.Job, link: events.Link, signals: list[str]) -> Iterator[None]:
    """Do the job on entry, and close the environment on exit. A stop signal in between is added to `signals`."""
    stopper, cleanup = Stopper(), ExitStack()
    try:
        with on_stop_signal(stopper.react):
            link.send(_attempt(job, link, stopper, cleanup))
            yield
    finally:
        signals += filter(None, [stopper.received])
        try:
            cleanup.close()
        except Exception as error:  # noqa: BLE001 - the measurement stands
            link.send(events.Notice(f"Closing the environment failed: {format_error(error)}"))


class PipeLink:
    def __init__(self, supervisor: Parent) -> None:
        self._supervisor = supervisor

    def send(self, event: events.Event) -> object:
        self._supervisor.send(event)
        return self._supervisor.receive() if isinstance(event, events.Pause) else None


def serve(supervisor: Parent) -> None:
    """Be a worker process. The supervisor writes the files while this one stands still at `Finished`."""
    with work(supervisor.receive(), PipeLink(supervisor), []):
        pass
    # Python's exit then leaves out its first collection, 0.4 s with Isaac Lab. Those that follow still run finalizers.
    gc.disable()
