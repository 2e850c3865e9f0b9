"""A chart of named rows. Each name stands above its row, so that long ones fit on a phone."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from isaaclab_bench._text import printable, shortened
from isaaclab_bench.analysis.intervals import MeanInterval
from isaaclab_bench.analysis.report.drawing.axes import Axis, linear_axis
from isaaclab_bench.analysis.report.drawing.canvas import LINE_HEIGHT, WIDTH, Canvas

MOST_BARS = 12
MOST_DOTS = 40

_LEFT, _RIGHT, _THICKNESS, _LETTERS = 12, WIDTH - 18, 14, 60


@dataclass(frozen=True)
class Bar:
    name: str
    figure: str
    """This is the value in words."""
    mean: MeanInterval | None
    values: Sequence[float] = ()
    colour: str = "main"


def _ends(bars: Sequence[Bar]) -> list[float]:
    means = [bar.mean for bar in bars if bar.mean]
    ends = [end for mean in means for end in (mean.low, mean.mean, mean.high) if end is not None]
    return ends + [value for bar in bars for value in bar.values[-MOST_DOTS:]]


def _wrapped(name: str, room: int) -> list[str]:
    """SVG does not wrap text, and the font is the reader's, so widths are estimates: 1 for an ordinary letter."""

    def width(line: str) -> float:
        return sum(
            2 if letter in "MWmw@%" or not letter.isascii() else 1.5 if letter.isupper() else 0.9 for letter in line
        )

    attempts = (textwrap.wrap(name, letters) or [""] for letters in range(room, 0, -2))
    return next(lines for lines in attempts if max(map(width, lines)) <= room)


def _draw_row(canvas: Canvas, axis: Axis, bar: Bar, origin: float, band: float | None) -> None:
    for line in _wrapped(shortened(printable(bar.name), 240), _LETTERS - len(bar.figure)):
        canvas.height += LINE_HEIGHT
        canvas.text((_LEFT, canvas.height), line, "ink", "start")
    canvas.text((_RIGHT, canvas.height), bar.figure, "ink", "end")
    top = canvas.height + 6
    middle, bottom = top + _THICKNESS / 2, top + _THICKNESS
    canvas.height = bottom + 4

    def across(value: float) -> float:
        return axis.place(value, _LEFT, _RIGHT)

    for tick, _ in axis.ticks:
        canvas.line([(across(tick), top), (across(tick), bottom)], "grid")
    if (mean := bar.mean) is None:
        return
    if band is None:
        canvas.box((across(origin), top), (across(mean.mean), bottom), bar.colour, 0.4)
        canvas.dots(((across(value), middle) for value in bar.values[-MOST_DOTS:]), bar.colour, 5)
    else:
        canvas.box((across(origin - band), top), (across(origin + band), bottom), "muted", 0.18)
        canvas.line([(across(origin), top), (across(origin), bottom)], "muted")
    if mean.low is not None and mean.high is not None:
        canvas.whisker((across(mean.low), middle), (across(mean.high), middle), "ink", is_cut=mean.low < axis.low)
    if band is not None:
        canvas.dots([(across(mean.mean), middle)], bar.colour, 8)


def _draw(axis: Axis, bars: Sequence[Bar], origin: float, band: float | None) -> Canvas:
    canvas = Canvas(0)
    for bar in bars:
        _draw_row(canvas, axis, bar, origin, band)
    level = canvas.height + 2
    canvas.line([(_LEFT, level), (_RIGHT, level)], "muted")
    for tick, label in axis.ticks:
        across = axis.place(tick, _LEFT, _RIGHT)
        canvas.line([(across, level), (across, level + 4)], "muted")
        canvas.text((across, level + 18), label)
    canvas.text((WIDTH / 2, level + 38), axis.label, "ink")
    canvas.height = level + 44
    return canvas


def bar_chart(label: str, bars: Sequence[Bar]) -> Canvas:
    """Draw bars from 0, with their intervals and a dot for each run."""
    return _draw(linear_axis(label, [0, *(end for end in _ends(bars) if end > 0)]), bars, 0, None)


def ratio_chart(label: str, bars: Sequence[Bar], threshold: float) -> Canvas:
    """Draw ratios with their intervals, over the band that counts as no change."""
    return _draw(linear_axis(label, [1 - threshold, 1 + threshold, *_ends(bars)]), bars, 1, threshold)
