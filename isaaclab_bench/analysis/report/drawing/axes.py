"""Ranges, ticks and their labels."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

_MOST_TICKS = 6
_TINY = 1e-100
_PREFIXES = ((1e9, "G"), (1e6, "M"), (1e3, "k"))


def _prefix(size: float) -> tuple[float, str]:
    return next(each for each in _PREFIXES if each[0] <= size) if 1e4 <= size < 1e12 else (1, "")


def _label(value: float, size: float) -> str:
    factor, prefix = _prefix(size)
    return f"{value / factor:,.6g}{prefix}" if value else "0"


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...]
    is_log: bool = False

    def place(self, value: float, start: float, end: float) -> float:
        """Place a value between two coordinates. What lies beyond the axis is put at its end."""
        scale = math.log if self.is_log else float
        share = (scale(min(max(value, self.low), self.high)) - scale(self.low)) / (scale(self.high) - scale(self.low))
        return start + share * (end - start)


def linear_axis(label: str, values: Iterable[float], *, whole: bool = False, tight: bool = False) -> Axis:
    """`whole` keeps ticks on integers. A `tight` axis ends with the data instead of at the next tick."""
    listed = list(values)
    low, high = min(listed), max(listed)
    if high - low <= max(abs(high) * 1e-4, _TINY):
        margin = abs(high) * 0.05 if abs(high) > _TINY else 1
        low, high = low - margin * (low != 0), high + margin
    rough = max((high - low) / (_MOST_TICKS - 1), whole)
    decade = 10.0 ** math.floor(math.log10(rough))
    step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= rough * (1 - 1e-9))
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    first -= first * step > low + (high - low) * 1e-7  # Whole ticks can be far apart beside the values.
    last = max(last, first + 1)
    end = high if tight else last * step
    ticks = [index * step for index in range(first, last + 1) if index * step <= end + step * 1e-6]
    size = max(map(abs, ticks))
    return Axis(label, first * step, end, tuple((tick, _label(tick, size)) for tick in ticks))


def log_axis(label: str, values: Iterable[float]) -> Axis:
    logs = [math.log10(max(value, _TINY)) for value in values]
    first, last = math.floor(min(logs)), math.floor(max(logs)) + 1
    factors = (1, 2, 5) if max(logs) - min(logs) < 2 else (1,)
    marks = [factor * 10.0**power for power in range(first - 1, last + 1) for factor in factors]
    low = max(mark for mark in marks if math.log10(mark) < min(logs))
    high = min(mark for mark in marks if math.log10(mark) > max(logs))
    ticks = [mark for mark in marks if low <= mark <= high]
    return Axis(label, low, high, tuple((tick, _label(tick, tick)) for tick in ticks[:: len(ticks) // 9 + 1]), True)


def count_axis(label: str, counts: Iterable[int]) -> Axis:
    """Return a logarithmic axis, with a tick at each count that has room for one."""
    listed = sorted(counts)
    span = math.log(listed[-1] / listed[0])
    ticks = listed[:1]
    for count in listed:
        if math.log(count / ticks[-1]) > span / 7:
            ticks.append(count)
    margin = math.exp(max(span * 0.06, 1e-3))
    return Axis(label, listed[0] / margin, listed[-1] * margin, tuple((tick, f"{tick:,}") for tick in ticks), True)


def time_unit(largest_s: float) -> tuple[float, str]:
    """Return a unit that suits these times, and how many of it make a second."""
    return (1, "s") if largest_s >= 1 else (1e3, "ms") if largest_s >= 1e-3 else (1e6, "µs")
