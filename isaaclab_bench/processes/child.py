"""The child's end of a `ChildProcess`. Messages are pickles, one after the other, on a pipe in each direction."""

from __future__ import annotations

import contextlib
import faulthandler
import io
import os
import pickle
import pkgutil
import queue
import signal
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, NoReturn

from isaaclab_bench.processes.signals import stop_signals

GREETING = b"isaaclab_bench child\n"
"""This starts the child's messages. What precedes it was printed while Python started."""
PIPED = "piped"


@dataclass(frozen=True)
class Stop:
    """Raises a signal in the child's main thread. Unlike a real one, it gets there on Windows too."""

    signal_name: str


def write_message(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message, protocol=5))  # The other end may be an older Python.
    pipe.flush()


def read_messages(pipe: IO[bytes]) -> Iterator[Any]:
    """Yield each message until the other end is gone, which may be in the middle of one."""
    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


def kill_descendants(pid: int) -> None:
    import psutil  # Not at the top: a worker leaves it for the task to import.

    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()


def end_if_forked(pid: int) -> None:
    """End a fork of `pid` that has come back into our frames, as by `sys.exit`, before it can pass for the original."""
    if os.getpid() == pid:
        return
    error = sys.exception()
    status: Any = error.code if isinstance(error, SystemExit) else error
    try:
        if not isinstance(status, int | None):
            status = 1
            sys.excepthook(*sys.exc_info())
        sys.stdout.flush()
    finally:
        os._exit(status or 0)


def _die_with_children() -> NoReturn:
    try:
        if sys.platform == "win32":
            kill_descendants(os.getpid())
        else:
            os.killpg(0, signal.SIGKILL)  # The child has a process group of its own.
    finally:
        os._exit(1)


def _take_over_input() -> IO[bytes]:
    """Move the parent's pipe out of reach, so that the environment can read as it likes."""
    pipe, nothing = os.fdopen(os.dup(0), "rb"), os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    return pipe


def _take_over_output() -> IO[bytes]:
    """Send all that is printed from here on to standard error."""
    sys.stdout.flush()
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(line_buffering=True, encoding="utf-8", errors="backslashreplace")
    return pipe


def _inherited(number: str, mode: str) -> IO[bytes]:
    descriptor = int(number)
    if sys.platform == "win32":
        import msvcrt

        descriptor = msvcrt.open_osfhandle(descriptor, 0)
    os.set_inheritable(descriptor, False)
    return os.fdopen(descriptor, mode)


def _raise_in_main_thread(number: int) -> None:
    main = threading.main_thread().ident
    # A real signal also ends a sleep, which `_thread.interrupt_main` does not.
    if sys.platform != "win32" and main is not None:
        signal.pthread_kill(main, number)
    else:
        signal.raise_signal(number)


def _restore_default_signals() -> None:
    for number in stop_signals():
        signal.signal(number, signal.SIG_DFL)


class Parent:
    """The process that started this one. When it is gone, this one ends too, with all that it started."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._outgoing = outgoing
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._listen, args=(incoming,), name="parent-link", daemon=True).start()

    def _listen(self, incoming: IO[bytes]) -> None:
        try:
            for message in read_messages(incoming):
                if isinstance(message, Stop):
                    _raise_in_main_thread(getattr(signal, message.signal_name))
                else:
                    self._inbox.put(message)
        except Exception:  # noqa: BLE001 - a message that cannot be unpickled must not leave this process waiting
            sys.excepthook(*sys.exc_info())
        _die_with_children()

    def send(self, message: object) -> None:
        write_message(self._outgoing, message)

    def receive(self) -> Any:
        """Wait for the next message, without using the CPU."""
        return self._inbox.get()


def main(entry: str, streams: str) -> None:
    """`streams` says that the standard ones are the parent's pipes, or else gives the numbers of those."""
    if streams == PIPED:
        incoming, outgoing = _take_over_input(), _take_over_output()
    else:
        incoming, outgoing = map(_inherited, streams.split(","), ("rb", "wb"))
    outgoing.write(GREETING)
    outgoing.flush()
    faulthandler.enable()
    if streams == PIPED and hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_restore_default_signals)
    function = pkgutil.resolve_name(entry)
    function(Parent(incoming, outgoing))
