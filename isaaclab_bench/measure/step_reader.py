"""Turns a step log into statistics, while it is written or after its writer has died."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from isaaclab_bench.measure.statistics import Distribution, Durations
from isaaclab_bench.measure.step_log import StepLog
from isaaclab_bench.measure.window import ELAPSED, IN_STEP, SIMULATION, SUBMITTED

_CHUNK = 2**17


@dataclass
class Breakdown:
    simulation: Durations = field(default_factory=Durations)
    outside: Durations = field(default_factory=Durations)
    simulation_calls: int = 0


@dataclass
class StepStatistics:
    steps: Durations = field(default_factory=Durations)
    """The closing synchronization is counted in the last step."""
    distribution: Distribution = field(default_factory=Distribution)
    """The closing synchronization is left out."""
    calls: Durations | None = None
    """These are the env's step calls alone. It is set only if other work lies between them."""
    breakdown: Breakdown | None = None
    first_s: float | None = None
    call_distribution: Distribution = field(default_factory=Distribution)
    """It is filled for a recorded loop, which shows only later whether it trains."""

    def add_to_total(self, seconds: float) -> None:
        """Count time that belongs to no single step. The calls keep their share of the whole."""
        if seconds and self.steps.total_s > 0:
            if self.calls:
                self.calls.total_s *= 1 + seconds / self.steps.total_s
            self.steps.total_s += seconds


class StepReader:
    def __init__(self, log: StepLog) -> None:
        self._log = log
        self._columns = {name: np.frombuffer(cells, dtype=np.int64) for name, cells in log.columns.items()}
        self._read = 0
        self._previous: dict[str, int] = {}
        self._statistics = StepStatistics(
            calls=Durations() if IN_STEP in log.columns else None,
            breakdown=Breakdown() if SIMULATION in log.columns else None,
        )

    def keep_up(self) -> None:
        """Read only if the log could otherwise wrap. A run that fits is left alone until it ends."""
        steps = self._log.steps
        if self._log.may_wrap and steps - self._read > self._log.rows // 8:
            self._read_until(steps - 1)  # The latest step may be the last, which gets the closing sync.

    def finish(self, closing_sync_s: float) -> StepStatistics:
        """Read the rest and return the statistics. Call it once, when the writer has stopped."""
        steps = self._log.steps
        self._read_until(steps - 1)
        self._read_until(steps, closing_sync_s)
        if self._statistics.breakdown:
            self._statistics.breakdown.simulation_calls = self._log.counters[StepLog.SIMULATION_CALLS]
        return self._statistics

    def _oldest_intact(self) -> int:
        return self._log.steps + 2 - self._log.rows  # The row after the last counted one may be half written.

    def _read_until(self, last: int, closing_sync_s: float = 0.0) -> None:
        while self._read < last:
            first = max(self._read + 1, self._oldest_intact())
            if first > last:
                return
            rows = np.arange(first, min(first + _CHUNK, last + 1)) % self._log.rows
            totals = {name: column[rows] for name, column in self._columns.items()}
            if first >= self._oldest_intact():
                self._take(first, totals, closing_sync_s)

    def _take(self, first: int, totals: dict[str, NDArray[np.int64]], closing_sync_s: float) -> None:
        before = self._previous or {**dict.fromkeys(totals, 0), ELAPSED: self._log.counters[StepLog.OPENED_AT]}
        spent = {name: np.diff(column, prepend=before[name]) for name, column in totals.items()}
        elapsed = spent[ELAPSED] / 1e9
        # After an overrun, the first difference spans every step that was overwritten.
        spanned = first - self._read
        seen = slice(1 if spanned > 1 else 0, None)
        statistics = self._statistics
        if first == 1:
            statistics.first_s = float(elapsed[0])
        statistics.distribution.add(elapsed[seen], first + seen.start)
        if SUBMITTED in spent:
            statistics.call_distribution.add(spent[SUBMITTED][seen] / 1e9, first + seen.start)
        elapsed[-1] += closing_sync_s
        series = [(statistics.steps, elapsed)]
        in_step = spent.get(IN_STEP, spent[ELAPSED])
        if statistics.calls is not None:
            calls = in_step / 1e9
            calls[-1] += closing_sync_s
            series.append((statistics.calls, calls))
        if statistics.breakdown:
            outside = (in_step - spent[SIMULATION]) / 1e9
            outside[-1] += closing_sync_s
            series += [
                (statistics.breakdown.simulation, spent[SIMULATION] / 1e9),
                (statistics.breakdown.outside, outside),
            ]
        for durations, seconds in series:
            if spanned > 1:
                durations.add_unseen(spanned, float(seconds[0]))
            durations.add(seconds[seen])
        self._previous = {name: int(column[-1]) for name, column in totals.items()}
        self._read = first + elapsed.size - 1
