"""A chart with two axes, and the small trend line that has none."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from isaaclab_bench.analysis.report.drawing.axes import Axis
from isaaclab_bench.analysis.report.drawing.canvas import LINE_HEIGHT, WIDTH, Canvas, Point, text_width

_RIGHT, _TOP, _BOTTOM, _HEIGHT = WIDTH - 18, 22, 204, 246
_TREND_WIDTH, _TREND_HEIGHT, _TREND_INSET = 130, 32, 3
_LEAST_TREND_SPAN = 0.2


class Plot(Canvas):
    def __init__(self, x: Axis, y: Axis) -> None:
        super().__init__(_HEIGHT)
        self.x, self.y = x, y
        self._left = left = 31 + max(28, *(text_width(label) for _, label in y.ticks))
        self._labelled: list[tuple[float, float]] = []
        levels = [(self.at(x.low, tick)[1], label) for tick, label in y.ticks]
        self.lines((((left, level), (_RIGHT, level)) for level, _ in levels), "grid")
        for level, label in levels:
            self.text((left - 7, level + 4), label, anchor="end")
        places = [(self.at(tick, y.low)[0], label) for tick, label in x.ticks]
        marks = (((across, _BOTTOM), (across, _BOTTOM + 4)) for across, _ in places)
        self.lines([((left, _BOTTOM), (_RIGHT, _BOTTOM)), *marks], "muted")
        for across, label in places:
            self.text((min(across, WIDTH - text_width(label) / 2 - 4), _BOTTOM + 18), label)
        self.text(((left + _RIGHT) / 2, _HEIGHT - 6), x.label, "ink")
        self.text((-(_TOP + _BOTTOM) / 2, 16), y.label, "ink", transform="rotate(-90)")

    def at(self, x: float, y: float) -> Point:
        return self.x.place(x, self._left, _RIGHT), self.y.place(y, _BOTTOM, _TOP)

    def along(self, xs: Iterable[float], ys: Iterable[float]) -> list[Point]:
        return [self.at(x, y) for x, y in zip(xs, ys, strict=True)]

    def curve(self, points: Sequence[Point], colour: str, width: float, opacity: float = 1, dashes: str = "") -> None:
        if len(points) > 1:
            self.line(points, colour, width, opacity, dashes)
        else:
            self.dots(points, colour, 6, opacity)

    def interval(self, x: float, low: float, high: float) -> None:
        self.whisker(self.at(x, low), self.at(x, high), (low < self.y.low, high > self.y.high))

    def level(self, y: float, colour: str, dashes: str) -> None:
        self.line(self.along((self.x.low, self.x.high), (y, y)), colour, dashes=dashes)

    def marker(self, x: float, label: str, colour: str, dashes: str) -> None:
        """Draw a line across the plot. It is named above, unless an earlier marker's name is in the way."""
        across, half = self.at(x, self.y.low)[0], text_width(label) / 2 + 3
        self.line([(across, _TOP), (across, _BOTTOM)], colour, 1.6, dashes=dashes)
        middle = min(across, WIDTH - half)
        if all(abs(middle - other) > half + its_half for other, its_half in self._labelled):
            self._labelled.append((middle, half))
            self.text((middle, _TOP + 10 - LINE_HEIGHT), label, colour)


def trend_line(stretches: Sequence[tuple[Sequence[float], str]]) -> Canvas:
    """Draw values one after the other, each stretch in its colour. It spans 20% or more, so that noise looks small."""
    values = [value for stretch, _ in stretches for value in stretch]
    middle = (min(values) + max(values)) / 2
    half = max(max(values) - middle, abs(middle) * _LEAST_TREND_SPAN / 2, 1e-300)
    x, y = Axis("", -0.5, len(values) - 0.5, ()), Axis("", middle - half, middle + half, ())
    points = [
        (
            x.place(number, _TREND_INSET, _TREND_WIDTH - _TREND_INSET),
            y.place(value, _TREND_HEIGHT - _TREND_INSET, _TREND_INSET),
        )
        for number, value in enumerate(values)
    ]
    canvas, start = Canvas(_TREND_HEIGHT, _TREND_WIDTH), 0
    for stretch, colour in stretches:
        if len(drawn := points[max(start - 1, 0) : start + len(stretch)]) > 1:
            canvas.line(drawn, colour, 1.4)
        start += len(stretch)
    canvas.dots(points[-1:], stretches[-1][1], 5)
    return canvas
