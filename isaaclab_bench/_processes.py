"""Waits for a child process that writes its own record of being interrupted."""

from __future__ import annotations

import signal
import subprocess
import threading
from typing import Any


def communicate(process: subprocess.Popen[Any], given: str | None = None) -> tuple[Any, bool]:
    """Returns its output, and whether this process got Ctrl-C or SIGTERM, which is passed on to it."""
    received = []

    def pass_on(number: int, frame: object) -> None:
        received.append(number)
        process.terminate()

    is_main = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, pass_on) for number in (signal.SIGINT, signal.SIGTERM) if is_main}
    try:
        return process.communicate(given)[0], bool(received)
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
