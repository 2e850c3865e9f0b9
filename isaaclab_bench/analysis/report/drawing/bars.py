"""A chart of named rows. Each name stands above its row, so that long ones fit on a phone."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from isaaclab_bench.analysis.report.drawing.axes import Axis
from isaaclab_bench.analysis.report.drawing.canvas import LINE_HEIGHT, MARGIN, WIDTH, Canvas, Point, text_width, wrapped

MOST_BARS = 12
MOST_DOTS = 40
BAR_OPACITY, BAND_OPACITY = 0.45, 0.18

_LEFT, _RIGHT, _THICKNESS, _INDENT, _DEEPEST = MARGIN + 6, WIDTH - 22, 14, 14, 6


@dataclass(frozen=True)
class Bar:
    name: str
    figure: str
    """This is the value in words."""
    value: float | None
    interval: tuple[float, float] | None = None
    details: Sequence[str] = ()
    """The readout has these too."""
    dots: Sequence[float] = ()
    colour: str = "main"
    depth: int = 0
    before: float | None = None
    """It is drawn as a grey bar above this one."""


def extent(bars: Iterable[Bar]) -> list[float]:
    """Return what an axis must hold."""
    ends = (end for bar in bars for end in (bar.value, bar.before, *(bar.interval or ()), *bar.dots[-MOST_DOTS:]))
    return [0, *(end for end in ends if end is not None)]


def _draw_row(canvas: Canvas, axis: Axis, bar: Bar, band: float | None) -> Point:
    def across(value: float) -> float:
        return axis.place(value, _LEFT, _RIGHT)

    left = _LEFT + _INDENT * min(bar.depth, _DEEPEST)
    for line in wrapped(bar.name, max(_RIGHT - left - text_width(bar.figure) - 8, 80)):
        canvas.height += LINE_HEIGHT
        canvas.text((left, canvas.height), line, "ink", "start")
    canvas.text((_RIGHT, canvas.height), bar.figure, "ink" if bar.colour in ("main", "muted") else bar.colour, "end")
    top = canvas.height + 5
    bottom = top + _THICKNESS
    canvas.height = bottom + 3
    canvas.lines((((across(tick), top), (across(tick), bottom)) for tick, _ in axis.ticks), "grid")
    if bar.before is not None:
        canvas.box((across(0), top), (across(bar.before), top := top + _THICKNESS / 2), "muted", BAR_OPACITY)
    middle = (top + bottom) / 2
    if bar.value is None:
        return across(0), middle
    if band is None:
        canvas.box((across(0), top), (across(bar.value), bottom), bar.colour, BAR_OPACITY + 0.3 * (not bar.dots))
        canvas.dots(((across(value), middle) for value in bar.dots[-MOST_DOTS:]), bar.colour, 5)
    else:
        canvas.box((across(-band), top), (across(band), bottom), "muted", BAND_OPACITY)
        canvas.line([(across(0), top), (across(0), bottom)], "muted")
    if bar.interval:
        low, high = bar.interval
        canvas.whisker((across(low), middle), (across(high), middle), (low < axis.low, high > axis.high))
    if band is not None:
        canvas.dots([(across(bar.value), middle)], bar.colour, 9)
    return across(bar.value), middle


def bar_chart(axis: Axis, bars: Sequence[Bar], band: float | None = None) -> Canvas:
    """Draw bars from 0. With a `band`, which is too small a change to count, they are points that may lie below 0."""
    canvas = Canvas(0, has_rows=True)
    ends = [_draw_row(canvas, axis, bar, band) for bar in bars]
    canvas.readable(ends, ((bar.figure, bar.name, *bar.details) for bar in bars))
    level, places = canvas.height + 3, [(axis.place(tick, _LEFT, _RIGHT), label) for tick, label in axis.ticks]
    canvas.lines([((_LEFT, level), (_RIGHT, level)), *(((x, level), (x, level + 4)) for x, _ in places)], "muted")
    for across, label in places:
        canvas.text((across, level + 18), label)
    canvas.text((WIDTH / 2, level + 36), axis.label, "ink")
    canvas.height = level + 42
    return canvas
