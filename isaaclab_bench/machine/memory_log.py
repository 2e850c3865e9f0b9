"""Keeps readings of memory over a run, in bounded space."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Literal, NamedTuple

from isaaclab_bench.schema.models.memory import MemorySeries

MOST_POINTS = 128


@dataclass(frozen=True)
class MemoryUse:
    """One reading, in bytes."""

    used: int
    free: int | None = None
    peak: int = 0
    """This is the highest use so far that the kernel has seen, which can lie between two readings."""
    scope: Literal["run", "device"] = "run"


class _Point(NamedTuple):
    time_s: float
    step: int
    used: int


class MemoryLog:
    """When it is full, neighbours are merged into their lowest, since only memory that stays can be a leak."""

    def __init__(self, scope: Literal["run", "device"]) -> None:
        self._scope = scope
        self._points: list[_Point] = []
        self._peak = 0
        self._limit: int | None = None

    def __len__(self) -> int:
        return len(self._points)

    def restart(self) -> None:
        """Forget all but the peak."""
        self._points = []

    def add(self, time_s: float, step: int, use: MemoryUse) -> None:
        self._peak = max(self._peak, use.used, use.peak)
        self._limit = self._limit if use.free is None else use.used + use.free
        self._points.append(_Point(time_s, step, use.used))
        if len(self._points) > MOST_POINTS:
            self._merge()

    def _merge(self) -> None:
        first, *inner, last = self._points
        width_s = (last.time_s - first.time_s) / (MOST_POINTS * 3 // 4) or 1.0
        stretches = itertools.groupby(inner, lambda point: (point.time_s - first.time_s) // width_s)
        self._points = [first, *(min(points, key=lambda point: point.used) for _, points in stretches), last]

    def series(self) -> MemorySeries | None:
        if not self._points:
            return None
        times_s, steps, used = zip(*self._points, strict=True)
        return MemorySeries(
            scope=self._scope,
            times_s=[round(each - times_s[0], 4) for each in times_s],
            steps=list(steps),
            used_bytes=list(used),
            peak_bytes=self._peak,
            limit_bytes=self._limit,
        )
