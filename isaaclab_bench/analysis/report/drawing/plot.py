"""A chart with two axes."""

from __future__ import annotations

from collections.abc import Iterable

from isaaclab_bench.analysis.report.drawing.axes import Axis
from isaaclab_bench.analysis.report.drawing.canvas import WIDTH, Canvas, Point

_LEFT, _RIGHT, _TOP, _BOTTOM, _HEIGHT = 66, WIDTH - 18, 20, 220, 264


class Plot(Canvas):
    def __init__(self, x: Axis, y: Axis) -> None:
        super().__init__(_HEIGHT)
        self.x, self.y = x, y
        for tick, label in y.ticks:
            _, level = self.at(x.low, tick)
            self.line([(_LEFT, level), (_RIGHT, level)], "grid")
            self.text((_LEFT - 7, level + 4), label, anchor="end")
        self.line([(_LEFT, _BOTTOM), (_RIGHT, _BOTTOM)], "muted")
        for tick, label in x.ticks:
            across, _ = self.at(tick, y.low)
            self.line([(across, _BOTTOM), (across, _BOTTOM + 4)], "muted")
            self.text((across, _BOTTOM + 18), label)
        self.text(((_LEFT + _RIGHT) / 2, _HEIGHT - 6), x.label, "ink")
        self.text((13, (_TOP + _BOTTOM) / 2), y.label, "ink", upright=True)

    def at(self, x: float, y: float) -> Point:
        return self.x.place(x, _LEFT, _RIGHT), self.y.place(y, _BOTTOM, _TOP)

    def along(self, xs: Iterable[float], ys: Iterable[float]) -> list[Point]:
        return [self.at(x, y) for x, y in zip(xs, ys, strict=True)]

    def curve(self, xs: Iterable[float], ys: Iterable[float], width: float, opacity: float = 1) -> None:
        points = self.along(xs, ys)
        if len(points) > 1:
            self.line(points, "main", width, opacity)
        else:
            self.dots(points, "main", 6, opacity)

    def marker(self, x: float, label: str) -> None:
        """A dashed line across the plot, named above it."""
        across, _ = self.at(x, self.y.low)
        self.line([(across, _TOP), (across, _BOTTOM)], "accent", 1.4, dashed=True)
        if label:
            self.text((across, _TOP - 6), label, "accent")
