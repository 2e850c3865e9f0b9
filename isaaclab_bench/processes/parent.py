"""The parent's end of a child process: a new interpreter that calls one function of this package."""

from __future__ import annotations

import codecs
import contextlib
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from isaaclab_bench._version import __version__
from isaaclab_bench.processes.child import GREETING, PIPED, Parent, Stop, kill_descendants, read_messages, write_message

NOT_INSTALLED = 77
"""A child exits with this status if its interpreter lacks this version of the package."""

_BOOTSTRAP = f"""
import sys
entry, streams, *paths = sys.argv[1:]
del sys.argv[1:]
sys.path[:] = paths or sys.path
try:
    try:
        from isaaclab_bench import __version__
        from isaaclab_bench.processes.child import main
    except ImportError:
        __version__ = None
    if __version__ != {__version__!r}:
        sys.exit({NOT_INSTALLED})
    main(entry, streams)
except KeyboardInterrupt:  # It was stopped before it had a handler. The parent knows, so it ends without a traceback.
    sys.excepthook = lambda *error: None
    raise
"""
_DRAIN_S = 0.5
_POLL_S = 0.1
_CHUNK = 2**16
_MOST_WAITING = 128
_KEEPER = Path(__file__).with_name("keeper.py")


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


def _handed_down(*pipes: int) -> tuple[str, dict[str, Any]]:
    """Return the numbers by which the child finds these pipes, and the options with which it inherits them."""
    if sys.platform != "win32":
        return ",".join(map(str, pipes)), {"pass_fds": pipes}
    import msvcrt

    handles = list(map(msvcrt.get_osfhandle, pipes))
    for handle in handles:
        os.set_handle_inheritable(handle, True)
    return ",".join(map(str, handles)), {"close_fds": False}


class _Inbox:
    """While it is full the child waits, as for a pipe. Text is joined into chunks, so that takes megabytes."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._messages: deque[Any] = deque()
        self._room: float = _MOST_WAITING
        self._is_closed = False

    def put(self, message: object) -> None:
        with self._changed:
            self._changed.wait_for(lambda: len(self._messages) < self._room)
            last = self._messages[-1] if self._messages else None
            if isinstance(message, Printed) and isinstance(last, Printed) and len(last.text) < _CHUNK:
                self._messages[-1] = Printed(last.text + message.text)
            elif not self._is_closed:
                self._messages.append(message)
            self._changed.notify_all()

    def take(self, timeout_s: float) -> Iterator[Any]:
        with self._changed:
            count = self._changed.wait_for(lambda: len(self._messages), timeout_s)
        for _ in range(count):
            with self._changed:
                message = self._messages.popleft()
                self._changed.notify_all()
            yield message

    def make_room(self) -> None:
        """The child has been ended, so all that can still come is what its pipes hold."""
        with self._changed:
            self._room = math.inf
            self._changed.notify_all()

    def close(self) -> None:
        self._is_closed = True
        self.make_room()


class _Started:
    """A process in a group of its own: Ctrl-C reaches the parent alone, and its children can be ended with it."""

    def __init__(self, command: list[str], **options: Any) -> None:
        flags = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
        self.process = subprocess.Popen(command, start_new_session=True, creationflags=flags, **options)
        self.pid = self.process.pid

    def exit_status(self) -> int | None:
        return self.process.poll()

    def signal_group(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)

    def kill(self) -> None:
        if self.exit_status() is None:
            kill_descendants(self.pid)
        if sys.platform != "win32":
            self.signal_group(signal.SIGKILL)
        self.process.kill()

    def close(self) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):  # It is stuck in a driver, where no signal reaches.
            self.process.wait(5)


class _Kept(_Started):
    """Here `process` is the keeper, and `pid` its child. Closing the lifeline, as our own end does, kills the child."""

    def __init__(self, command: list[str], *, pass_fds: Sequence[int] = (), **options: Any) -> None:
        (tied, lifeline), (reports, report) = os.pipe(), os.pipe()
        self._lifeline, self._reports = os.fdopen(lifeline, "wb"), os.fdopen(reports, "rb")
        try:
            keeper = [sys.executable, "-S", "-P", str(_KEEPER), str(tied), str(report), *command]
            super().__init__(keeper, pass_fds=(tied, report, *pass_fds), **options)
        finally:
            os.close(tied)
            os.close(report)
        self.pid = int(self._reports.readline() or self.pid)
        self._status: int | None = None
        if self.pid < 0:
            self.process.communicate()
            self.close()
            raise OSError(-self.pid, os.strerror(-self.pid), command[0])

    def exit_status(self) -> int | None:
        if self._status is None and (of_keeper := self.process.poll()) is not None:
            self._status = int(self._reports.readline() or of_keeper)
        return self._status

    def kill(self) -> None:
        if self.process.poll() is None:
            self.signal_group(signal.SIGKILL)
        self._lifeline.close()

    def close(self) -> None:
        self.kill()
        super().close()
        self._status = -signal.SIGKILL if (status := self.exit_status()) is None else status
        self._reports.close()


class ChildProcess:
    """Calls `entry` in a new interpreter, which never outlives this one. Leaving the context kills what is left.

    Its messages and its printed text arrive in one queue. With `shares_streams` it has this process's standard input,
    output and error instead, and its messages have pipes of their own.
    """

    def __init__(
        self, entry: Callable[[Parent], object], *, interpreter: Interpreter | None = None, shares_streams: bool = False
    ) -> None:
        self._inbox = _Inbox()
        self._takes_signals = sys.platform != "win32" and interpreter is None  # Another may be a wrapper script.
        (its_input, our_output), (our_input, its_output) = os.pipe(), os.pipe()
        self._outgoing, self._incoming = os.fdopen(our_output, "wb"), os.fdopen(our_input, "rb")
        piped = {"stdin": its_input, "stdout": its_output, "stderr": subprocess.PIPE}
        try:
            streams, options = _handed_down(its_input, its_output) if shares_streams else (PIPED, piped)
            self._child = (_Kept if sys.platform == "linux" else _Started)(
                _command([f"{entry.__module__}:{entry.__name__}", streams], interpreter),
                cwd=interpreter.directory if interpreter else None,
                env=interpreter.environment if interpreter else None,
                **options,
            )
        except BaseException:
            self._outgoing.close()
            self._incoming.close()
            raise
        finally:
            os.close(its_input)
            os.close(its_output)
        self._process = self._child.process
        self.pid = self._child.pid
        """On Windows, this may be only the launcher of a virtual environment's interpreter."""
        readers = (self._read_messages,) if shares_streams else (self._read_messages, self._read_text)
        self._readers = [threading.Thread(target=read, daemon=True) for read in readers]
        for reader in self._readers:
            reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()
        self._inbox.close()
        self._child.close()
        with contextlib.suppress(OSError):  # A message may be left that it never read.
            self._outgoing.close()

    def _read_messages(self) -> None:
        with self._incoming as pipe:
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
            while chunk := os.read(pipe.fileno(), _CHUNK):
                self._inbox.put(Printed(decoder.decode(chunk)))

    @property
    def exit_status(self) -> int | None:
        """It is negative for a signal, and None while the child runs."""
        return self._child.exit_status()

    def send(self, message: object) -> None:
        with contextlib.suppress(OSError):  # The child is gone, which `exit_status` shows.
            write_message(self._outgoing, message)

    def receive(self, timeout_s: float) -> Iterator[Any]:
        """Yield what has arrived by now, or else the first thing to arrive in time."""
        return (message for message in self._inbox.take(timeout_s) if message is not None)

    def stop(self, signal_name: str = "SIGINT") -> None:
        """Ask the child to stop. It can still report, and clean up."""
        if not self._takes_signals:
            self.send(Stop(signal_name))
        elif self.exit_status is None:  # A message would wait for the GIL, which a busy env may hardly give up.
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, getattr(signal, signal_name))

    def freeze(self, *, frozen: bool = True) -> None:
        """Halt the child and all that it started, or let them go on.

        It does so only on Linux, since elsewhere a halted child would not end with a parent that is killed.
        """
        if sys.platform == "linux":
            self._child.signal_group(signal.SIGSTOP if frozen else signal.SIGCONT)

    def kill(self) -> None:
        """End the child and all that it started."""
        self._child.kill()

    def drain_output(self) -> Iterator[Any]:
        """Kill the child if it still runs, and yield what is left to receive."""
        if self.exit_status is None:
            self.kill()
        self._inbox.make_room()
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
