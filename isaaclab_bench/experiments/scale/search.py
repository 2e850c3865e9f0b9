"""Chooses the counts to run. It knows no processes: it is told how each run went."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from isaaclab_bench.analysis.scaling.memory import MemoryModel
from isaaclab_bench.analysis.scaling.result import Status, Stop
from isaaclab_bench.analysis.scaling.throughput import Throughput, judge_throughput
from isaaclab_bench.envs.actions import POOL_BYTES

_MOST_ROUNDS = 5
_NARROW = 1.5
_DIP = 0.85
_WORTH_A_RUN = 1.06
_CLOSE_TO_A_FAILURE = 1.15
_SHOWS_THE_FIXED_COST = 8
"""The fixed cost is most of a step at this fraction of the count to use, or less."""


@dataclass(frozen=True)
class Probe:
    """One run. `peaks` and `limits` are in bytes, by the kind of memory."""

    num_envs: int
    status: Status
    fps: float | None = None
    peaks: Mapping[str, int] = field(default_factory=dict)
    limits: Mapping[str, int] = field(default_factory=dict)
    failure: str | None = None
    ours: Mapping[str, int] = field(default_factory=dict)
    """This part of each peak is our pool of actions, and no cost of the envs."""


def _rounded_down(count: float, bits: int) -> int:
    """Keep that many leading binary digits, as in 1,024, 1,280 and 1,536 for three."""
    dropped = max(int(count).bit_length() - bits, 0)
    return int(count) >> dropped << dropped


class Search:
    """`counts` yields the next count to run, once the last one's probe has been added."""

    def __init__(self, first: int, max_envs: int) -> None:
        self.probes: list[Probe] = []
        self._first = min(first, max_envs)
        self._max_envs = max_envs
        self._choices = sorted({step << shift >> 2 for step in range(4, 8) for shift in range(max_envs.bit_length())})
        self._fit: tuple[int, Throughput | None] = 0, None
        """This is the last judgement, after the number of probes on which it rests."""

    @property
    def failed(self) -> dict[int, Probe]:
        return {probe.num_envs: probe for probe in self.probes if probe.status != "completed"}

    @property
    def fitting(self) -> list[Probe]:
        failed = self.failed
        return [probe for probe in self.probes if probe.num_envs not in failed]

    @property
    def largest_run(self) -> int:
        return max((probe.num_envs for probe in self.fitting), default=0)

    @property
    def limits(self) -> Mapping[str, int]:
        return next((probe.limits for probe in reversed(self.probes) if probe.limits), {})

    def memory(self, kind: str) -> MemoryModel | None:
        peaks: dict[int, float] = {}
        for probe in (each for each in self.fitting if kind in each.peaks):
            peaks[probe.num_envs] = max(probe.peaks[kind] - probe.ours.get(kind, 0), peaks.get(probe.num_envs, 0))
        return MemoryModel(peaks) if peaks else None

    def _failure_above(self) -> Probe | None:
        above = (probe for count, probe in sorted(self.failed.items()) if count > self.largest_run)
        return next(above, None)

    def _predicted(self) -> int:
        """Return the largest count that every kind of memory is predicted to hold."""
        top = max(self.fitting, key=lambda probe: probe.num_envs)
        # The pool grows with the envs, but only up to its own limit.
        pools = {kind: max(min(2 * held, POOL_BYTES), held) for kind, held in top.ours.items()}
        models = ((self.memory(kind), limit - pools.get(kind, 0)) for kind, limit in self.limits.items())
        return min(
            (model.most_within(limit, self._max_envs) for model, limit in models if model), default=self._max_envs
        )

    def _samples(self) -> dict[int, list[float]]:
        samples: dict[int, list[float]] = {}
        for probe in self.fitting:
            samples.setdefault(probe.num_envs, []).extend(filter(None, [probe.fps]))
        return samples

    def throughput(self) -> Throughput | None:
        """Judge the runs so far. A fit draws a thousand curves, so it is kept until a probe is added."""
        if self._fit[0] != len(self.probes):
            self._fit = len(self.probes), self._judged()
        return self._fit[1]

    def _judged(self) -> Throughput | None:
        if len(samples := self._samples()) < 2:
            return None
        reach = self.largest_run if self._failure_above() else self._predicted()
        return judge_throughput(samples, [count for count in self._choices if count not in self.failed], reach)

    def _larger(self, found: Throughput | None) -> int | None:
        largest, predicted = self.largest_run, self._predicted()
        if failure := self._failure_above():
            if failure.status == "crashed" or failure.num_envs <= _CLOSE_TO_A_FAILURE * largest:
                return None
            count = _rounded_down(min(predicted, (largest + failure.num_envs) / 2), 5)
        elif found and found.has_levelled:
            return None
        elif (count := min(2 * largest, predicted)) not in (2 * largest, self._max_envs):
            count = _rounded_down(count, 5)
        return count if count > largest * (1 if count == self._max_envs else _WORTH_A_RUN) else None

    def _smaller(self, found: Throughput | None) -> int | None:
        smallest = min(probe.num_envs for probe in self.probes)
        if self.largest_run and smallest in self.failed:
            return None
        is_needed = found is None or (
            found.verdict != "still_rising" and found.num_envs < _SHOWS_THE_FIXED_COST * smallest
        )
        return smallest // 2 if is_needed and smallest > 1 else None

    def _further(self) -> int | None:
        if not self.largest_run:
            return self._smaller(None)
        found = self.throughput()
        if found is None and self._predicted() < min(2 * self.largest_run, self._max_envs):
            return self._smaller(None)  # One count does not tell the fixed memory from that of the envs.
        return self._larger(found) or self._smaller(found)

    def _deciding(self, found: Throughput) -> list[int]:
        """Return the counts whose runs would narrow the answer most."""
        measured = sorted({probe.num_envs for probe in self.fitting})
        others = [found.low, found.best_num_envs, found.high]
        if found.is_fitted:  # Its shapes differ most where the fixed cost and that of the envs are equal.
            even = found.step.fixed / found.step.per_env if found.step.per_env else measured[-1]
            others = [
                min(measured, key=lambda count: abs(math.log(count / at)))
                for at in (max(even, 1), max(even / 16, 1), 4 * max(even, 1))
            ]
            others.append(measured[-1])
        samples = self._samples()
        others += [max(samples, key=lambda count: statistics.fmean(samples[count])), *self._doubtful()]
        return [count for count in dict.fromkeys((found.num_envs, *others)) if count not in self.failed]

    def _doubtful(self) -> Iterator[int]:
        """Yield the counts whose only run was much slower than a smaller one's, as a disturbed run is."""
        best = 0.0
        for count, rates in sorted(self._samples().items()):
            if len(rates) == 1 and rates[0] < _DIP * best:
                yield count
            best = max(best, statistics.fmean(rates))

    def counts(self) -> Iterator[int]:
        yield self._first
        for rounds in range(_MOST_ROUNDS + 1):
            while count := self._further():
                yield count
            if (found := self.throughput()) is None or rounds == _MOST_ROUNDS:
                return
            is_narrow = found.verdict == "flat" and found.high <= _NARROW * found.low
            if rounds and (is_narrow or found.verdict == "still_rising"):
                return
            yield from self._deciding(found)

    def stopped_by(self) -> Stop:
        if failure := self._failure_above():
            return "failure" if failure.status == "crashed" else "memory"
        if self.largest_run == self._max_envs:
            return "max_envs"
        return "flat" if (found := self.throughput()) and found.has_levelled else "memory"

    def largest(self) -> tuple[int, Literal["measured", "predicted", "lower_bound"]]:
        """Return the largest count that fits, and how that is known."""
        stop = self.stopped_by()
        if stop == "flat" and any(model and model.cost for model in map(self.memory, self.limits)):
            predicted = self._predicted()
            if predicted > _WORTH_A_RUN * self.largest_run:
                return predicted if predicted == self._max_envs else _rounded_down(predicted, 5), "predicted"
            return self.largest_run, "measured"
        return self.largest_run, "measured" if stop == "memory" else "lower_bound"
