"""Finds the lines whose allocations stay, with tracemalloc."""

from __future__ import annotations

import gc
import itertools
import time
import tracemalloc
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

from isaaclab_bench.measure import array_origins
from isaaclab_bench.measure.code import is_library, is_ours, short_path

_FRAMES = 10
_TRACED_S, _FEWEST_STEPS, _FEWEST_ITERATIONS = 3.0, 1000, 8
"""Tracing makes Isaac Lab's step 30 times slower, so it covers only what takes this long without it."""
_MOST_LINES = 20
_LEAST_BYTES, _LEAST_OF_OUR_BYTES = 4096, 2**20
_LEAST_SHARE = 1 / 3
"""A line grows steadily if each of the last two quarters gained at least this share of what the other did."""
_TRACER_FILES = (__file__, array_origins.__file__)
_FORWARDING = {(array_origins.__file__, line) for _, _, line in array_origins.forward.__code__.co_lines()}


@dataclass(frozen=True)
class KeptLine:
    source: str
    device: str
    kept_bytes: int
    bytes_per_step: float
    called_from: str | None


class _Place(NamedTuple):
    source: str
    called_from: str | None
    device: str
    is_ours: bool


def _is_the_tracers(traceback: tracemalloc.Traceback) -> bool:
    frame = next((each for each in reversed(traceback) if not is_library(each.filename)), traceback[-1])
    return frame.filename in _TRACER_FILES and (frame.filename, frame.lineno) not in _FORWARDING


def _place(traceback: tracemalloc.Traceback, device: str) -> _Place:
    frames = [each for each in reversed(traceback) if each.filename not in _TRACER_FILES] or [traceback[-1]]
    named = [each for each in frames if not is_library(each.filename)] or frames
    source, *callers = (f"{short_path(each.filename)}:{each.lineno}" for each in named[:2])
    caller = callers[0] if callers and not is_ours(named[1].filename) else None
    return _Place(source, caller, device, is_ours(named[0].filename))


class AllocationTracer:
    """Traces the last iterations, and takes a snapshot of what is held after half, three quarters and all of them.

    Outside training, an iteration is one step.
    """

    def __init__(self) -> None:
        self._steps = self._iterations = 0
        self._steps_each = 1
        self._paced_from = 0.0
        self._first: int | None = None
        self._snapshots: list[tuple[int, Counter[_Place]]] = []
        self._arrays = array_origins.ArrayOrigins()
        self._array_bytes = 0
        """All arrays held this much after a quarter. They are followed only if they hold more after half."""
        self._tracing = ExitStack()

    def counting(self, step: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def counted(actions: Any) -> Any:
            if self._iterations and not self._steps % self._steps_each:
                self._before_iteration(self._steps // self._steps_each)
            self._steps += 1
            return step(actions)

        return counted

    def start(self, iterations: int, steps_each: int) -> None:
        self._steps, self._iterations, self._steps_each = 0, iterations, steps_each

    def _is_time_to_trace(self, number: int) -> bool:
        """The first iteration imports and compiles much. It is neither traced nor counted in the pace."""
        left = self._iterations - 1 - number
        if number <= 1:
            self._paced_from = time.perf_counter()
        is_affordable = number > 1 and left * (time.perf_counter() - self._paced_from) / (number - 1) <= _TRACED_S
        return number > 0 and (is_affordable or left <= max(_FEWEST_STEPS / self._steps_each, _FEWEST_ITERATIONS))

    def _before_iteration(self, number: int) -> None:
        if self._first is None:
            if not self._is_time_to_trace(number):
                return
            self._first = number
            self._tracing.callback(tracemalloc.stop)
            tracemalloc.start(_FRAMES)
        traced, planned = number - self._first, self._iterations - 1 - self._first
        if traced == planned // 4:
            self._array_bytes = self._all_array_bytes()
        if traced and traced in (planned // 2, planned * 3 // 4, planned):
            self._snapshots.append((traced * self._steps_each, self._held()))
            if len(self._snapshots) == 1 and self._all_array_bytes() >= self._array_bytes + _LEAST_BYTES:
                self._tracing.enter_context(self._arrays.following())

    def stop(self) -> tuple[int, list[KeptLine]] | None:
        """Return the traced steps and the lines, or None if the steps were too few for three snapshots."""
        self._iterations = 0
        self._tracing.close()
        if len(self._snapshots) < 3:
            return None
        steps, kept = self._snapshots[-1]
        # Our own buffers are bounded, and would only distract. One that is not must show all the same.
        least = {False: _LEAST_BYTES, True: _LEAST_OF_OUR_BYTES}
        lines = [self._line(place, count) for place, count in kept.items() if count >= least[place.is_ours]]
        return steps, sorted(lines, key=lambda line: (-line.bytes_per_step, -line.kept_bytes))[:_MOST_LINES]

    def _all_array_bytes(self) -> int:
        gc.collect()
        return sum(buffer.nbytes for buffer in self._arrays.buffers())

    def _held(self) -> Counter[_Place]:
        gc.collect()
        held: Counter[tuple[tracemalloc.Traceback, str]] = Counter()
        for statistic in tracemalloc.take_snapshot().statistics("traceback"):
            if not _is_the_tracers(statistic.traceback):
                held[statistic.traceback, "cpu"] += statistic.size
        for buffer in self._arrays.buffers():
            if buffer.origin:
                held[buffer.origin, buffer.device] += buffer.nbytes
        by_place: Counter[_Place] = Counter()
        for (origin, device), count in held.items():
            by_place[_place(origin, device)] += count
        return by_place

    def _line(self, place: _Place, kept: int) -> KeptLine:
        rates = [(new[place] - old[place]) / (b - a) for (a, old), (b, new) in itertools.pairwise(self._snapshots)]
        (first, before), (last, _) = self._snapshots[0], self._snapshots[-1]
        is_steady = kept - before[place] >= _LEAST_BYTES and min(rates) >= _LEAST_SHARE * max(rates)
        rate = (kept - before[place]) / (last - first) if is_steady else 0.0
        return KeptLine(place.source, place.device, kept, rate, place.called_from)
