"""Does one job, and reports how it ended before anything is closed."""

from __future__ import annotations

import importlib
import traceback
from contextlib import ExitStack

from isaaclab_bench.errors import UsageError
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.signals import Stopped, Stopper, interruption, on_stop_signal
from isaaclab_bench.workflows.worker.session import Session


def _ending(error: BaseException) -> events.Ending:
    details = "".join(traceback.format_exception(error))
    if isinstance(error, KeyboardInterrupt):
        name = error.signal_name if isinstance(error, Stopped) else "SIGINT"
        return events.Ending("interrupt", interruption(name), name, details=details)
    return events.Ending("exception", f"{type(error).__name__}: {error}".removesuffix(": "), details=details)


def _attempt(job: events.Job, link: events.Link, stopper: Stopper, cleanup: ExitStack) -> events.Event:
    try:
        try:
            workflow = importlib.import_module(f"isaaclab_bench.workflows.worker.{job.request.workflow}")
            workflow.run(Session(job, link, stopper, cleanup), job.request)
        finally:
            stopper.hold()
    except UsageError as refusal:
        return events.Refused(str(refusal))
    except BaseException as error:  # noqa: BLE001 - whatever the environment raises is the result of the run
        return events.Finished(_ending(error))
    # A library that swallows Ctrl-C must not make the run look complete.
    return events.Finished(_ending(Stopped(stopper.received)) if stopper.received else None)


def work(job: events.Job, link: events.Link) -> str | None:
    """Returns the signal that this process received, if any."""
    stopper, cleanup = Stopper(), ExitStack()
    with on_stop_signal(stopper.react):
        link.send(_attempt(job, link, stopper, cleanup))
    try:
        cleanup.close()
    except Exception as error:  # noqa: BLE001 - the measurement stands
        link.send(events.Notice(f"Closing the environment failed: {type(error).__name__}: {error}"))
    return stopper.received
