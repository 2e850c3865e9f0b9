"""The entry point of a worker process."""

from __future__ import annotations

import faulthandler
import io
import os
import signal
import sys
import threading
from typing import IO, NoReturn

from isaaclab_bench.workflows import events, wire
from isaaclab_bench.workflows.signals import stop_signals
from isaaclab_bench.workflows.worker.work import work


def _die_with_children() -> NoReturn:
    try:
        if sys.platform == "win32":
            from isaaclab_bench._processes import kill_descendants

            kill_descendants(os.getpid())
        else:
            os.killpg(0, signal.SIGKILL)  # The worker leads its own process group.
    finally:
        os._exit(1)


def _tie_to_supervisor(lifeline: int) -> None:
    """Have Linux kill this process group when the pipe closes. It works even if the env never releases the GIL."""
    if sys.platform == "linux" and lifeline >= 0:
        import fcntl

        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _take_over_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Move the supervisor's pipes out of reach, so that the environment can print and read as it likes."""
    sys.stdout.flush()
    orders, reports = os.fdopen(os.dup(0), "rb", buffering=0), os.fdopen(os.dup(1), "wb", buffering=0)
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(line_buffering=True, encoding="utf-8", errors="backslashreplace")
    return orders, reports


def _interrupt_main_thread() -> None:
    main = threading.main_thread().ident
    # A real signal also ends a sleep, which `_thread.interrupt_main` does not.
    if sys.platform != "win32" and main is not None:
        signal.pthread_kill(main, signal.SIGINT)
    else:
        signal.raise_signal(signal.SIGINT)


class _PipeLink:
    def __init__(self, orders: IO[bytes], reports: IO[bytes]) -> None:
        self._orders = orders
        self._reports = reports
        self._answers = threading.Semaphore(0)
        threading.Thread(target=self._listen, name="supervisor-link", daemon=True).start()

    def _listen(self) -> None:
        try:
            while True:
                if wire.receive(self._orders) == wire.STOP:
                    _interrupt_main_thread()
                else:
                    self._answers.release()
        except (EOFError, OSError):
            _die_with_children()

    def send(self, event: events.Event) -> None:
        wire.send(self._reports, event)
        if isinstance(event, events.AWAITED):
            self._answers.acquire()


def _restore_default_signals() -> None:
    for number in stop_signals():
        signal.signal(number, signal.SIG_DFL)


def main(lifeline: int) -> None:
    _tie_to_supervisor(lifeline)
    orders, reports = _take_over_pipes()
    faulthandler.enable()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_restore_default_signals)
    reports.write(wire.GREETING)
    wire.send(reports, os.getpid())
    try:
        job = wire.receive(orders)
    except EOFError:
        _die_with_children()
    work(job, _PipeLink(orders, reports))
