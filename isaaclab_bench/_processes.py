"""Waits for child processes, and ends them."""

from __future__ import annotations

import contextlib
import signal
import subprocess
import sys
import threading
from typing import Any


def communicate(process: subprocess.Popen[Any], given: str | None = None) -> tuple[Any, bool]:
    """Returns its output, and whether this process got Ctrl-C or SIGTERM, which is passed on to it."""
    received = []

    def pass_on(number: int, frame: object) -> None:
        received.append(number)
        # On Windows the console has told it already, and `terminate` would kill it before it wrote its record.
        if sys.platform != "win32":
            process.terminate()

    is_main = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, pass_on) for number in (signal.SIGINT, signal.SIGTERM) if is_main}
    try:
        return process.communicate(given)[0], bool(received)
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)


def kill_descendants(pid: int) -> None:
    import psutil  # Not at the top: a worker leaves it for the task to import.

    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()
