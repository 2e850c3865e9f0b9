"""Standard output and error, whose reader may stall or leave, and whose disk may fill. None of that stops a run."""

from __future__ import annotations

import atexit
import contextlib
import errno
import io
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Any, TextIO, cast

PATIENCE_S = 2.0
"""A reader that has taken nothing for this long is not waited for."""

_MOST_QUEUED = 2**24
_PIECE = 2**13
_COST_OF_AN_ENTRY = 128
_READER_LEFT = (errno.EPIPE, errno.ECONNRESET, errno.EINVAL)  # The last is Windows' broken pipe.


def _encoded(stream: io.TextIOWrapper, text: str) -> bytes:
    return text.replace("\n", os.linesep).encode(stream.encoding, "backslashreplace")


def _write_past_the_buffer(stream: io.TextIOWrapper, data: bytes) -> None:
    """Bytes left in the buffer, or a thread that holds its lock, would fail or hang the interpreter's exit."""
    with contextlib.suppress(OSError, ValueError):
        raw: Any = getattr(stream.buffer, "raw", stream.buffer)
        while data:
            if (count := raw.write(data)) is None:  # Another program has made the pipe non-blocking.
                time.sleep(0.01)
            data = data[count or 0 :]


def write_or_drop(stream: TextIO | None, text: str) -> None:
    with contextlib.suppress(OSError, ValueError):
        if isinstance(stream, io.TextIOWrapper):
            stream.flush()
            _write_past_the_buffer(stream, _encoded(stream, text))
        elif stream is not None:
            stream.write(text)
            stream.flush()


class _Backlog:
    """What pipes and terminals have yet to take. A thread writes it, and the oldest goes if there is too much."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._pieces: deque[tuple[io.TextIOWrapper, bytes]] = deque()
        self._size = self._dropped = 0
        self._is_writing = False
        self._moved_at = 0.0

    def add(self, stream: io.TextIOWrapper, data: bytes) -> None:
        with self._changed:
            for start in range(0, len(data), _PIECE):
                self._pieces.append((stream, piece := data[start : start + _PIECE]))
                self._size += len(piece) + _COST_OF_AN_ENTRY
            while self._size > _MOST_QUEUED:
                self._dropped += len(self._take()[1])
            if not self._is_writing:
                self._is_writing, self._moved_at = True, time.monotonic()
                threading.Thread(target=self._write, name="isaaclab-bench-log", daemon=True).start()

    def _take(self) -> tuple[io.TextIOWrapper, bytes]:
        stream, piece = self._pieces.popleft()
        self._size -= len(piece) + _COST_OF_AN_ENTRY
        return stream, piece

    def _write(self) -> None:
        while True:
            with self._changed:
                self._moved_at, self._is_writing = time.monotonic(), bool(self._pieces)
                if not self._pieces:
                    self._changed.notify_all()
                    return
                (stream, piece), dropped, self._dropped = self._take(), self._dropped, 0
            gap = f"\nnote: {dropped:,} bytes of the log were dropped here, since its reader did not keep up.\n"
            _write_past_the_buffer(stream, _encoded(stream, gap) + piece if dropped else piece)

    def wait(self) -> None:
        with self._changed:
            while self._is_writing and (left_s := self._moved_at + PATIENCE_S - time.monotonic()) > 0:
                self._changed.wait(left_s)


_backlog = _Backlog()
if hasattr(os, "register_at_fork"):  # The writing thread is not copied.
    os.register_at_fork(after_in_child=lambda: _Backlog.__init__(_backlog))


def _post(stream: TextIO | None, text: str) -> None:
    with contextlib.suppress(OSError, ValueError):
        if isinstance(stream, io.TextIOWrapper) and (stream.isatty() or not stream.seekable()):
            _backlog.add(stream, _encoded(stream, text))
        else:
            write_or_drop(stream, text)


def log(text: str) -> None:
    """Write to standard error, without ever waiting or failing."""
    _post(sys.stderr, text)


@atexit.register
def flush_log() -> None:
    """Wait until the log is written, or until its reader has stalled."""
    _backlog.wait()


class _StandIn:
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


class _Log(_StandIn):
    def write(self, text: str) -> int:
        _post(self.stream, text)
        return len(text)

    def flush(self) -> None:
        pass


class _Guarded(_StandIn):
    """It waits for its reader as any stream does. After its first error, it discards what it is given."""

    error: OSError | None = None

    def write(self, text: str) -> int:
        try:
            self.stream.write(text)
        except OSError as error:
            self._give_up(error)
        return len(text)

    def flush(self) -> None:
        try:
            self.stream.flush()
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        self.error = self.error or error
        with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), self.stream.fileno())  # Python would fail again when it flushes at exit.


class Results(_Guarded):
    """What is printed comes after the log so far."""

    def write(self, text: str) -> int:
        flush_log()
        return super().write(text)

    @property
    def loss(self) -> OSError | None:
        """A reader that has left, as `head` or a closed terminal does, has lost nothing that it wanted."""
        if self.error is None or self.error.errno in _READER_LEFT:
            return None
        return None if self.error.errno == errno.EIO and not self.stream.seekable() else self.error


@contextlib.contextmanager
def command_streams() -> Iterator[Results]:
    """Make every `print` of a command safe. Standard error becomes the log."""
    with contextlib.ExitStack() as stack:
        # These take the numbers of streams that were closed, which a pipe or a bundle would otherwise get.
        _, stdout, stderr = (
            stream or stack.enter_context(open(os.devnull, "r+", encoding="utf-8"))  # noqa: PTH123
            for stream in (sys.stdin, sys.stdout, sys.stderr)
        )
        if isinstance(stdout, io.TextIOWrapper) and stdout.errors in ("strict", "surrogateescape"):
            stdout.reconfigure(errors="backslashreplace")
        results = Results(stdout)
        stack.callback(flush_log)
        stack.callback(results.flush)
        stack.enter_context(contextlib.redirect_stdout(cast("TextIO", results)))
        stack.enter_context(contextlib.redirect_stderr(cast("TextIO", _Log(stderr))))
        yield results


@contextlib.contextmanager
def printing_to_the_log() -> Iterator[None]:
    """Keep what an env in this process prints out of the results. It prints directly: a thread would slow its steps."""
    flush_log()
    direct = cast("TextIO", _Guarded(sys.stderr.stream if isinstance(sys.stderr, _Log) else sys.stderr))
    with contextlib.redirect_stdout(direct), contextlib.redirect_stderr(direct):
        yield
