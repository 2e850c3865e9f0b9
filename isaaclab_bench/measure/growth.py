"""Tells a leak from a cache that fills once, and from an allocator that settles.

Only memory that stays counts: each point is lowered to the lowest one after it. The run is then cut into equal parts by
its steps, and the verdict rests on what each part of the second half gained.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from isaaclab_bench.schema.models.memory import MemorySeries

FEWEST_STEPS = 2000
LONG_ENOUGH_S = 30.0
"""A run of slow steps is judged after this time, with fewer steps."""
NEGLIGIBLE_BYTES_PER_STEP = 512
"""Healthy runs creep by less. Even that is growth if it is steady, and adds up to `_LEAST_GROWTH`."""

_FEWEST_SLOW_STEPS = 100
_FEWEST_LATE_POINTS = 4
_PARTS = 32
_QUARTER, _HALF = _PARTS // 4, _PARTS // 2
_JUMP_PARTS, _JUMP_FACTOR = 4, 4
"""A jump is a stretch of this many parts, which gained this many times as fast as the others."""
_LEAST_GROWTH, _LEAST_GROWTH_IN_STAIRS = 4 * 2**20, 8 * 2**20
_LONGEST_SMOOTH_PAUSE, _LONGEST_PAUSE = 2, 6
"""These count parts in a row that gained little. Growth with longer pauses than the first comes in stairs."""

_Floats = NDArray[np.float64]
Shape = Literal["steady", "flat", "filled", "slowing", "uneven", "slight", "too_short", "too_few_samples"]


@dataclass(frozen=True)
class Course:
    """How one series of memory developed over a run."""

    shape: Shape
    steps: int
    gained_bytes: float
    """The whole run gained this much for good."""
    bytes_per_step: float | None = None
    judged_steps: float = 0.0
    """The rate is that of this many steps."""

    @property
    def verdict(self) -> Literal["growing", "stable", "unknown"]:
        return "growing" if self.shape == "steady" else "stable" if self.shape in ("flat", "filled") else "unknown"


def _without_jump(gains: _Floats) -> _Floats:
    """Lower a jump, if there is one, to the mean gain of the other parts."""
    start = int(np.argmax(np.convolve(gains, np.ones(_JUMP_PARTS), "valid")))
    inside = np.isin(np.arange(gains.size), np.arange(start, start + _JUMP_PARTS))
    pace = gains[~inside].mean()
    return np.where(inside, np.minimum(gains, pace), gains) if gains[inside].mean() > _JUMP_FACTOR * pace else gains


def _stretches(gains: _Floats, least: float) -> list[tuple[bool, list[float]]]:
    return [(bool(rises), list(parts)) for rises, parts in itertools.groupby(gains, lambda gain: gain > least)]


def _keeps_rising(earlier: _Floats, late: _Floats) -> bool:
    """A leak may come in stairs, as at each reset, but it never pauses for long, and least of all at the end."""
    pauses = [0 if rises else len(parts) for rises, parts in _stretches(late, late.mean() / 4)]
    if max(pauses) > _LONGEST_PAUSE or pauses[-1] > max(pauses[:-1], default=0) + 1:
        return False
    if max(pauses) <= _LONGEST_SMOOTH_PAUSE:
        return bool(late.sum() >= _LEAST_GROWTH)
    return bool(late.sum() >= _LEAST_GROWTH_IN_STAIRS and earlier.mean() >= late.mean() / 3)  # It may be chance.


def _slows(earlier: _Floats, late: _Floats) -> bool:
    """Both quarters must have lost pace. A leak may do so in one: by its stairs, or beside a cache that is now full."""
    quarters = np.stack([earlier, late[:_QUARTER], late[_QUARTER:]])
    second, third, last = quarters.mean(axis=1)
    if last < 0.45 * third or (last < 0.9 * third and third + last < 1.6 * second):
        return True
    second, third, last = np.median(quarters, axis=1)  # A few chance gains can hide it from the means.
    return bool(late.min() > 0 and last < 0.9 * third and third < 0.8 * second)


def _is_repeated(gains: _Floats) -> bool:
    sizes = sorted(sum(parts) for rises, parts in _stretches(gains, gains.max() / 8) if rises)
    return len(sizes) > 1 and sizes[-2] >= max(sizes[-1] / 2, _LEAST_GROWTH)


def _shape(steps: _Floats, used: _Floats, floor: _Floats) -> tuple[Shape, _Floats]:
    """Return the shape of the series, and the gains that give its rate."""
    edges = np.linspace(steps[0], steps[-1], _PARTS + 1)
    gains, negligible = np.diff(np.interp(edges, steps, floor)), NEGLIGIBLE_BYTES_PER_STEP * (edges[1] - edges[0])
    earlier, late = gains[_QUARTER:_HALF], _without_jump(gains[_HALF:])
    if (rises := _keeps_rising(earlier, late)) and not _slows(earlier, late):
        return "steady", late
    # What has not been freed yet at the end would be, if as much was freed before.
    freed = (used - floor)[steps >= edges[_QUARTER]].max()
    gains = np.diff(np.interp(edges, steps, np.minimum(floor, floor[-1] - freed)))
    settled = _without_jump(gains[_HALF:])
    is_rising_anew = gains[-2:].min() > negligible and gains[-_JUMP_PARTS:].sum() >= _LEAST_GROWTH
    if gains[_HALF:].mean() < negligible:
        return "flat", gains[_HALF:]
    if settled[_QUARTER:].mean() < negligible and not is_rising_anew and not _is_repeated(gains[_QUARTER:]):
        return "filled", settled[_QUARTER:]
    return "slowing" if rises else "slight" if gains[_HALF:].sum() < _LEAST_GROWTH else "uneven", late


def _from_few_samples(steps: _Floats, floor: _Floats, count: int, gained: float) -> Course:
    """A few samples cannot show that growth is steady. But two are enough to show that there was none between them."""
    for left, gain in zip(steps[-1] - steps, floor[-1] - floor, strict=True):
        if left >= count / 4 and gain < NEGLIGIBLE_BYTES_PER_STEP * min(left, count / 2) and gain < _LEAST_GROWTH:
            return Course("flat" if left >= count / 2 else "filled", count, gained, float(gain / left), float(left))
    return Course("too_few_samples", count, gained)


def course_of(series: MemorySeries) -> Course:
    steps, used = (np.array(each, dtype=np.float64) for each in (series.steps, series.used_bytes))
    floor = np.minimum.accumulate(used[::-1])[::-1]
    count, gained = int(steps[-1] - steps[0]), float(floor[-1] - floor[0])
    if count < (_FEWEST_SLOW_STEPS if series.times_s[-1] >= LONG_ENOUGH_S else FEWEST_STEPS):
        return Course("too_short", count, gained)
    if np.unique(steps[steps >= steps[0] + count / 2]).size < _FEWEST_LATE_POINTS:
        return _from_few_samples(steps, floor, count, gained)
    shape, gains = _shape(steps, used, floor)
    judged = gains.size * count / _PARTS
    return Course(shape, count, gained, float(gains.sum()) / judged, judged)
