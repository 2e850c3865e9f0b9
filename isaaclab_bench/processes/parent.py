"""The parent's end of a child process: a new interpreter that calls one function of this package."""

from __future__ import annotations

import codecs
import contextlib
import math
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from isaaclab_bench._version import __version__
from isaaclab_bench.processes.child import GREETING, Parent, Stop, kill_descendants, read_messages, write_message

NOT_INSTALLED = 77
"""A child exits with this status if its interpreter lacks this version of the package."""

_BOOTSTRAP = f"""
import sys
entry, lifeline, output, *paths = sys.argv[1:]
del sys.argv[1:]
sys.path[:] = paths or sys.path
try:
    from isaaclab_bench import __version__
    from isaaclab_bench.processes.child import main
except ImportError:
    __version__ = None
if __version__ != {__version__!r}:
    sys.exit({NOT_INSTALLED})
main(entry, int(lifeline), shares_output=output == "shared")
"""
_DRAIN_S = 0.5
_POLL_S = 0.1


@dataclass(frozen=True)
class Printed:
    """Text that the child printed, to either stream."""

    text: str


@dataclass(frozen=True)
class Interpreter:
    """Another Python, or another working directory. It finds its modules by its own path, and not by ours."""

    python: Path
    directory: Path | None = None
    environment: Mapping[str, str] | None = None


def _command(arguments: list[str], interpreter: Interpreter | None) -> list[str]:
    if interpreter:
        return [str(interpreter.python), "-c", _BOOTSTRAP, *arguments]
    return [sys.executable, "-P", "-c", _BOOTSTRAP, *arguments, *(os.fspath(path) or os.curdir for path in sys.path)]


class ChildProcess:
    """Calls `entry` in a new interpreter, which never outlives this one. Leaving the context kills what is left.

    Its messages and its printed text arrive in one queue. With `shares_output` it prints straight to this process's
    streams instead, and sends nothing.
    """

    def __init__(
        self, entry: Callable[[Parent], object], *, interpreter: Interpreter | None = None, shares_output: bool = False
    ) -> None:
        # Not a SimpleQueue, whose wait never ends if a signal handler returns after the deadline.
        self._inbox: queue.Queue[Any] = queue.Queue()
        self._takes_signals = sys.platform != "win32" and interpreter is None  # Another may be a wrapper script.
        self._lifeline = os.pipe() if sys.platform == "linux" else ()
        arguments = [f"{entry.__module__}:{entry.__name__}", str(self._lifeline[0] if self._lifeline else -1)]
        output = None if shares_output else subprocess.PIPE
        self._process = subprocess.Popen(
            _command([*arguments, "shared" if shares_output else "piped"], interpreter),
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=interpreter.directory if interpreter else None,
            env=interpreter.environment if interpreter else None,
            pass_fds=self._lifeline[:1],
            # In a group of its own, Ctrl-C reaches the parent alone, and its children can be ended with it.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.pid = self._process.pid
        """On Windows, this may be only the launcher of a virtual environment's interpreter."""
        readers = () if shares_output else (self._read_messages, self._read_text)
        self._readers = [threading.Thread(target=read, daemon=True) for read in readers]
        for reader in self._readers:
            reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):  # It is stuck in a driver, where no signal reaches.
            self._process.wait(5)
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):  # A message may be left that it never read.
            self._process.stdin.close()
        for end in self._lifeline:
            os.close(end)

    def _read_messages(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as pipe:
            for line in pipe:
                if text := line.removesuffix(GREETING):
                    self._inbox.put(Printed(text.decode(errors="replace")))
                if line.endswith(GREETING):
                    break
            try:
                for message in read_messages(pipe):
                    self._inbox.put(message)
            except Exception as error:  # noqa: BLE001 - the child may be waiting for an answer that cannot come now
                self._inbox.put(Printed(f"A message of this process could not be read: {error!r}\n"))
                self.kill()
        self._process.wait()
        self._inbox.put(None)  # This wakes whoever is receiving.

    def _read_text(self) -> None:
        assert self._process.stderr is not None
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        with self._process.stderr as pipe:
            while chunk := os.read(pipe.fileno(), 2**16):
                self._inbox.put(Printed(decoder.decode(chunk)))

    @property
    def exit_status(self) -> int | None:
        """It is negative for a signal, and None while the child runs."""
        return self._process.poll()

    def send(self, message: object) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):  # The child is gone, which `exit_status` shows.
            write_message(self._process.stdin, message)

    def receive(self, timeout_s: float) -> Iterator[Any]:
        """Yield what has arrived by now, or else the first thing to arrive in time."""
        with contextlib.suppress(queue.Empty):
            for _ in range(max(self._inbox.qsize(), 1)):
                if (message := self._inbox.get(timeout=timeout_s)) is not None:
                    yield message

    def stop(self, signal_name: str = "SIGINT") -> None:
        """Ask the child to stop. It can still report, and clean up."""
        if self._takes_signals:  # A message would wait for the GIL, which a busy env may hardly give up.
            self._process.send_signal(getattr(signal, signal_name))
        else:
            self.send(Stop(signal_name))

    def freeze(self, *, frozen: bool = True) -> None:
        """Halt the child and all that it started, or let them go on.

        It does so only on Linux, since elsewhere a halted child would not end with a parent that is killed.
        """
        if sys.platform == "linux":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGSTOP if frozen else signal.SIGCONT)

    def kill(self) -> None:
        """End the child and all that it started."""
        if self.exit_status is None:
            kill_descendants(self._process.pid)
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()

    def drain_output(self) -> Iterator[Any]:
        """Kill the child if it still runs, and yield what is left to receive."""
        if self.exit_status is None:
            self.kill()
        for reader in self._readers:
            reader.join(_DRAIN_S)  # The pipes stay open for as long as a child of its own lives.
        return self.receive(0)

    def communicate(
        self, message: object, *, signals: Sequence[str] = (), timeout_s: float = math.inf
    ) -> Iterator[Any]:
        """Send one message, and yield all that comes back. Each name that appears in `signals` is passed on."""
        deadline, passed_on = time.monotonic() + timeout_s, 0
        self.send(message)
        while self.exit_status is None and time.monotonic() < deadline:
            yield from self.receive(_POLL_S)
            for name in signals[passed_on:]:
                self.stop(name)
                passed_on += 1
        yield from self.drain_output()
