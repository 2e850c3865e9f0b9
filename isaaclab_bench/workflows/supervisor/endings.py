"""Says why a worker ended when it could not say so itself."""

from __future__ import annotations

import signal

from isaaclab_bench.workflows.events import Ending
from isaaclab_bench.workflows.signals import interruption

_HINTS = {"SIGKILL": ", which is often the system running out of memory", "SIGSEGV": " (segmentation fault)"}


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"


def ending_of(exit_status: int, last_output: str) -> Ending:
    details = last_output or None
    if exit_status >= 0:
        message = f"the worker exited with status {exit_status} without a result"
        return Ending("exit", message, exit_code=exit_status, details=details)
    name = _signal_name(-exit_status)
    if name in ("SIGINT", "SIGTERM", "SIGHUP"):
        return Ending("interrupt", interruption(name), name, details=details)
    return Ending("signal", f"the worker was killed by {name}{_HINTS.get(name, '')}", name, details=details)


def describe_exit(exit_status: int) -> str:
    return f"exited with status {exit_status}" if exit_status >= 0 else f"was killed by {_signal_name(-exit_status)}"
