"""Ctrl-C and SIGTERM."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


def stop_signals() -> list[signal.Signals]:
    signals = [signal.SIGINT, signal.SIGTERM]
    # A closed terminal counts too, unless the user ran this under nohup.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signals.append(signal.SIGHUP)
    return signals


@contextmanager
def on_stop_signal(react: Callable[[str], None]) -> Iterator[None]:
    """Call `react` with the signal's name. Off the main thread, signals stay the application's business."""

    def handler(number: int, frame: FrameType | None) -> None:
        react(signal.Signals(number).name)

    is_main = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, handler) for number in (stop_signals() if is_main else ())}
    try:
        yield
    finally:
        for number, restored in previous.items():
            signal.signal(number, signal.SIG_DFL if restored is None else restored)


def interruption(name: str) -> str:
    return "interrupted by Ctrl-C (SIGINT)" if name == "SIGINT" else f"interrupted by {name}"


class Stopped(KeyboardInterrupt):
    """Raised in the environment's thread. As a `KeyboardInterrupt`, it gets past `except Exception`."""

    def __init__(self, signal_name: str) -> None:
        super().__init__(signal_name)
        self.signal_name = signal_name


class Stopper:
    """Turns the first stop signal into `Stopped`, but never in the middle of a message."""

    def __init__(self) -> None:
        self.received: str | None = None
        self._holds = 0
        self._pending = False

    def react(self, name: str) -> None:
        # A repeated signal is raised again, in case the environment swallowed the first.
        self.received = self.received or name
        self._pending = True
        self._raise_if_due()

    def _raise_if_due(self) -> None:
        if self._pending and not self._holds and self.received:
            self._pending = False
            raise Stopped(self.received)

    def hold(self) -> None:
        """From here on the run is ending anyway."""
        self._holds += 1

    @contextmanager
    def held(self) -> Iterator[None]:
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1
        self._raise_if_due()
