"""The base class of recorders, and the monitor that samples them from a thread."""

from __future__ import annotations

import logging
import math
import threading
from typing import Protocol, Self

from isaaclab_bench.formats.records import MeasurementData

# The package's lazy names can come only from its own modules, so MeasurementData is re-exported here.
__all__ = ["BenchmarkMonitor", "MeasurementData", "MeasurementDataRecorder"]

_log = logging.getLogger(__name__)


class MeasurementDataRecorder:
    """A recorder that records nothing. Subclasses override what they need."""

    def update(self) -> None:
        """Take one sample. A recorder of fixed facts has none to take."""

    def get_data(self) -> MeasurementData:
        """Return the rows for all samples so far."""
        return MeasurementData()


class _HasRecorders(Protocol):
    def update_manual_recorders(self) -> None: ...


class BenchmarkMonitor:
    """Updates a benchmark's recorders from a thread, for work that has no loop to call them from.

    It updates them once at the start, and again after each `interval` seconds of waiting.
    """

    def __init__(self, benchmark: _HasRecorders, interval: float = 1.0) -> None:
        if not 0 < interval < math.inf:
            raise ValueError(f"interval must be a positive number of seconds, not {interval!r}")
        self._benchmark = benchmark
        self._interval = interval
        self._running: tuple[threading.Thread, threading.Event] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Start sampling, unless it has started already."""
        if self._running is None:
            # An event for each thread, so that a restart cannot revive one that `stop` gave up on.
            stopped = threading.Event()
            thread = threading.Thread(target=self._sample_until, args=(stopped,), name="BenchmarkMonitor", daemon=True)
            thread.start()
            self._running = thread, stopped

    def stop(self) -> None:
        """Stop without a last sample. This waits up to `interval + 1` seconds for a sample in progress."""
        if self._running is not None:
            (thread, stopped), self._running = self._running, None
            stopped.set()
            thread.join(self._interval + 1)

    def _sample_until(self, stopped: threading.Event) -> None:
        logged: set[str] = set()
        while True:
            try:
                self._benchmark.update_manual_recorders()
            except Exception as error:  # noqa: BLE001 - a recorder's fault must not end the sampling
                if repr(error) not in logged:
                    logged.add(repr(error))
                    _log.warning("A recorder update failed, and sampling goes on: %r", error)
            if stopped.wait(self._interval):
                return
