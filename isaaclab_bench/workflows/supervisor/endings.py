"""Says why a worker ended when it could not say so itself."""

from __future__ import annotations

import signal

from isaaclab_bench.workflows.events import Ending
from isaaclab_bench.workflows.signals import interruption

_HINTS = {"SIGKILL": ", which is often the system running out of memory", "SIGSEGV": " (segmentation fault)"}
_FIRST_WINDOWS_FAULT = 0xC0000000
_WINDOWS_HINTS = {0xC0000005: " (access violation)", 0xC00000FD: " (stack overflow)"}


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"


def ending_of(exit_status: int, last_output: str) -> Ending:
    details = last_output or None
    if exit_status >= 0:
        message = f"the worker {describe_exit(exit_status)} without a result"
        return Ending("exit", message, exit_code=exit_status, details=details)
    name = _signal_name(-exit_status)
    if name in ("SIGINT", "SIGTERM", "SIGHUP"):
        return Ending("interrupt", interruption(name), name, details=details)
    return Ending("signal", f"the worker was killed by {name}{_HINTS.get(name, '')}", name, details=details)


def describe_exit(exit_status: int) -> str:
    if exit_status >= _FIRST_WINDOWS_FAULT:
        return f"crashed with status 0x{exit_status:08X}{_WINDOWS_HINTS.get(exit_status, '')}"
    return f"exited with status {exit_status}" if exit_status >= 0 else f"was killed by {_signal_name(-exit_status)}"
