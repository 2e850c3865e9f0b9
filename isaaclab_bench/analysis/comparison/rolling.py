"""A baseline of many commits or nights: its current level, and how far one night strays from it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.history.levels import SHORTEST_LEVEL, Levels, find_levels
from isaaclab_bench.analysis.history.timeline import (
    LONGEST_NIGHT,
    Commits,
    Repeats,
    night_numbers,
    order_notes,
    repeats_in,
    timeline,
)
from isaaclab_bench.analysis.intervals import Sample, critical_t
from isaaclab_bench.analysis.runs import Run

_MOST_SAMPLES = 200


@dataclass(frozen=True)
class Nights:
    """The spread of a rolling baseline, which holds for the candidate's night too."""

    variance: float
    freedom: int
    baseline: Sequence[Sequence[float]]
    candidate: Sequence[Sequence[float]]

    @classmethod
    def of(
        cls, baseline: Sequence[Sequence[float]], levels: Levels, candidate: Sequence[Sequence[float]]
    ) -> Nights | None:
        """Take the logarithms of each sample's repeats. Return None if the nights are too few to show a spread."""
        current = [baseline[at] for at in _last_level(levels)]
        return cls(levels.noise**2, levels.freedom, current, candidate) if _has_spread(levels) else None

    def margin(self, alpha: float) -> float:
        """The candidate's repeats add what the baseline's samples do not show: they may be fewer, or noisier."""
        old, new = ([Sample.of(each) for each in side] for side in (self.baseline, self.candidate))
        within = fmean(each.variance for each in old)
        old_luck = fmean(within / each.count for each in old)
        new_luck = fmean(max(within, each.variance) / each.count for each in new)
        own = max(self.variance + max(new_luck - old_luck, 0), Sample.of([each.mean for each in new]).variance)
        return critical_t(self.freedom, alpha) * math.sqrt(self.variance / len(old) + own / len(new))


def _logs(samples: Sequence[Repeats], metric: str) -> list[list[float]] | None:
    """Return None unless each run has a value above 0."""
    values = [[run.value(metric) or 0 for run in sample] for sample in samples]
    return [list(map(math.log, each)) for each in values] if min(map(min, values)) > 0 else None


def _last_level(levels: Levels) -> list[int]:
    indices = range(*levels.edges[-2:])
    return [at for at in indices if at not in levels.outliers] or list(indices)


def _has_spread(levels: Levels) -> bool:
    return levels.freedom >= SHORTEST_LEVEL - 1


class Baseline:
    """The baseline of one workload. Where that is a single commit in a single night, it is just its runs."""

    def __init__(self, runs: Sequence[Run], commits: Commits) -> None:
        self._samples = timeline(runs, commits)[-_MOST_SAMPLES:]
        self._order_notes = tuple(order_notes(self._samples, commits))
        self._nights = night_numbers(self._samples)
        starts = [run.started for run in runs]
        is_long = max(starts) - min(starts) > (SHORTEST_LEVEL * LONGEST_NIGHT)
        self._is_many = is_long or len({run.commit for run in runs}) > 1
        self._levels = self._levels_of(next(iter(runs[0].metrics)))
        self.runs = self._runs_at(self._levels) if self._levels else list(runs)
        """These are on the current level of the headline figure."""

    def _levels_of(self, metric: str) -> Levels | None:
        logs = self._is_many and _logs(self._samples, metric)
        return find_levels(logs, self._nights) if logs else None

    def _runs_at(self, levels: Levels) -> list[Run]:
        return [run for at in _last_level(levels) for run in self._samples[at]]

    @property
    def newest(self) -> Sequence[Run]:
        """These tell which versions the current level stands for."""
        return self._samples[_last_level(self._levels)[-1]] if self._levels else self.runs

    def against(self, candidate: Sequence[Run], metric: str) -> tuple[Sequence[Run], Nights | None]:
        """Return the runs on this metric's current level, and their spread if there are enough nights to show it."""
        if not (levels := self._levels_of(metric)):
            return self.runs, None
        old, new = _logs(self._samples, metric), _logs(repeats_in(candidate), metric)
        return self._runs_at(levels), Nights.of(old, levels, new) if old and new else None

    def notes(self) -> Iterator[str]:
        if not (levels := self._levels):
            return
        count, kept = len(self._samples), _last_level(levels)
        spread = f" They differ by {levels.noise:.1%}." if _has_spread(levels) else ""
        share = f"{len(kept):,} of its {count:,} commits or nights"
        yield f"The baseline is rolling, and its current level has {share}.{spread}"
        yield from self._order_notes
        if accidents := kept[-1] + 1 - levels.edges[-2] - len(kept):
            yield f"Far from their neighbours on that level, and left out: {plural(accidents, 'sample')}."
        if newer := count - 1 - kept[-1]:
            yield f"Outside that level, and too few for a new one: the baseline's newest {plural(newer, 'sample')}."
