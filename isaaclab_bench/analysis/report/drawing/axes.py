"""Ranges, ticks and their labels."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_MOST_TICKS = 6
_TINY = 1e-100
_PREFIXES = ((1e9, "G"), (1e6, "M"), (1e3, "k"))
_MULTIPLES: dict[str, tuple[tuple[float, str], ...]] = {
    "s": ((1, "s"), (1e-3, "ms"), (1e-6, "µs")),
    "B": ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB")),
}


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


def unit_axis(name: str, unit: str, values: Iterable[float], *, tight: bool = False) -> Axis:
    """Return an axis whose ticks are in the multiple of the unit that suits the values. It places them as they are."""
    listed = list(values)
    largest, multiples = max(map(abs, listed)), _MULTIPLES.get(unit, ((1, unit),))
    size, spelling = next((each for each in multiples if each[0] <= largest), multiples[-1])
    axis = linear_axis(f"{name} ({spelling})" if unit else name, (value / size for value in listed), tight=tight)
    return Axis(axis.label, axis.low * size, axis.high * size, tuple((tick * size, text) for tick, text in axis.ticks))


def percent_axis(label: str, changes: Iterable[float]) -> Axis:
    axis = linear_axis(label, (100 * change for change in changes))
    ticks = tuple((tick / 100, f"{'+' * (tick > 0)}{text}%") for tick, text in axis.ticks)
    return Axis(label, axis.low / 100, axis.high / 100, ticks)


def ordinal_axis(label: str, names: Sequence[str]) -> Axis:
    """Return an axis with a place for each name, from 0, and with a few of the names as its ticks."""
    last = len(names) - 1
    places = {names[at]: at for at in sorted({round(last * step / 3) for step in range(4)}, reverse=True)}
    margin = max(last * 0.03, 0.5)
    return Axis(label, -margin, last + margin, tuple((at, name) for name, at in reversed(places.items())))
