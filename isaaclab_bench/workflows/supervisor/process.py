"""A worker process and its pipes."""

from __future__ import annotations

import codecs
import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import IO

from isaaclab_bench._processes import kill_descendants
from isaaclab_bench.workflows import events, wire

_BOOTSTRAP = (
    "import sys; lifeline = int(sys.argv[1]); sys.path[:] = sys.argv[2:]; del sys.argv[1:]; "
    "from isaaclab_bench.workflows.worker.process import main; main(lifeline)"
)
_LAST_WORDS_S = 0.5


class WorkerProcess:
    """A new interpreter with this one's import path. Its events and its printed text arrive in one queue."""

    def __init__(self) -> None:
        self._inbox: queue.SimpleQueue[events.Event | str | None] = queue.SimpleQueue()
        self._lifeline = os.pipe() if sys.platform == "linux" else ()
        paths = [os.fspath(path) or os.curdir for path in sys.path]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOTSTRAP, str(self._lifeline[0] if self._lifeline else -1), *paths],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            pass_fds=self._lifeline[:1],
            # Its own group: Ctrl-C reaches the supervisor alone, and the worker's children can be ended with it.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.pid = self._process.pid
        """The interpreter's, from its first message on. On Windows, a venv's python.exe is only its launcher."""
        self._readers = [
            threading.Thread(target=read, args=(pipe,), daemon=True)
            for read, pipe in ((self._read_events, self._process.stdout), (self._read_text, self._process.stderr))
        ]
        for reader in self._readers:
            reader.start()

    def _read_events(self, pipe: IO[bytes]) -> None:
        with pipe:
            printed = bytearray()
            while not printed.endswith(wire.GREETING) and (byte := pipe.read(1)):
                printed += byte
            self._inbox.put(printed.removesuffix(wire.GREETING).decode(errors="replace"))
            with contextlib.suppress(EOFError):
                self.pid = wire.receive(pipe)
                while True:
                    self._inbox.put(wire.receive(pipe))
        self._process.wait()
        self._inbox.put(None)  # Wakes the supervisor.

    def _read_text(self, pipe: IO[bytes]) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        with pipe:
            while chunk := pipe.read(2**16):
                self._inbox.put(decoder.decode(chunk))

    def send(self, message: object) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):  # The worker is gone, which the supervisor finds out by itself.
            wire.send(self._process.stdin, message)

    def receive(self, timeout_s: float) -> Iterator[events.Event | str]:
        """What has arrived by now, or else the first thing to arrive in time."""
        with contextlib.suppress(queue.Empty):
            for _ in range(max(self._inbox.qsize(), 1)):
                if message := self._inbox.get(timeout=timeout_s):
                    yield message

    @property
    def exit_status(self) -> int | None:
        """Negative for a signal, and None while it runs."""
        return self._process.poll()

    def kill(self) -> None:
        """End the worker and all that it started."""
        if self.exit_status is None:
            kill_descendants(self._process.pid)
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()

    def wait_for_last_words(self) -> None:
        """The pipes stay open for as long as a child of the worker lives, so the wait is bounded."""
        for reader in self._readers:
            reader.join(_LAST_WORDS_S)

    def close(self) -> None:
        self.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):  # Stuck in a driver, where no signal reaches.
            self._process.wait(5)
        assert self._process.stdin is not None
        self._process.stdin.close()
        for end in self._lifeline:
            os.close(end)
