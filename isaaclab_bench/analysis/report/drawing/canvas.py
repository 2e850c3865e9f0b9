"""The shapes of one chart. Their colours are those for paper, so that a saved chart needs no style sheet."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from isaaclab_bench.analysis.report.drawing.axes import Axis

WIDTH = 420
LINE_HEIGHT = 16
# Blue and vermilion are Okabe and Ito's, which stay apart under colour blindness.
_COLOURS = {"ink": "#1b1f24", "muted": "#59636e", "grid": "#dde1e6", "main": "#0072b2", "accent": "#c75400"}

Point = tuple[float, float]


@dataclass(frozen=True)
class Shape:
    tag: str
    attributes: dict[str, object]
    text: str = ""


def _path(points: Iterable[Point], joint: str = "L") -> str:
    return "M" + joint.join(f"{x:.1f} {y:.1f}" for x, y in points)


@dataclass
class Canvas:
    height: float
    shapes: list[Shape] = field(default_factory=list)
    width: float = WIDTH

    def _stroke(self, path: str, colour: str, width: float, opacity: float, dashed: bool = False) -> None:
        style = {"stroke-width": width, "opacity": opacity} | ({"stroke-dasharray": "4 5"} if dashed else {})
        self.shapes.append(Shape("path", {"class": f"line-{colour}", "stroke": _COLOURS[colour], "d": path, **style}))

    def line(
        self, points: Iterable[Point], colour: str, width: float = 1, opacity: float = 1, *, dashed: bool = False
    ) -> None:
        self._stroke(_path(points), colour, width, opacity, dashed)

    def dots(self, points: Iterable[Point], colour: str, size: float, opacity: float = 1) -> None:
        """Draw them as one path, so that a thousand cost the browser one element."""
        if listed := list(points):
            self._stroke(_path(listed, "h.01M") + "h.01", colour, size, opacity)

    def area(self, points: Iterable[Point], colour: str, opacity: float) -> None:
        style = {"class": f"fill-{colour}", "fill": _COLOURS[colour], "opacity": opacity}
        self.shapes.append(Shape("path", {**style, "d": _path(points) + "Z"}))

    def box(self, first: Point, opposite: Point, colour: str, opacity: float) -> None:
        self.area([first, (opposite[0], first[1]), opposite, (first[0], opposite[1])], colour, opacity)

    def whisker(self, start: Point, end: Point, colour: str, *, is_cut: bool = False) -> None:
        """A whisker that the axis cuts short has no cap at its start."""
        dx, dy = (4, 0) if start[0] == end[0] and start[1] != end[1] else (0, 4)
        caps = "".join(_path([(x - dx, y - dy), (x + dx, y + dy)]) for x, y in (start, end)[is_cut:])
        self._stroke(_path([start, end]) + caps, colour, 1.4, 1)

    def text(
        self, at: Point, text: str, colour: str = "muted", anchor: str = "middle", *, upright: bool = False
    ) -> None:
        x, y = (round(each, 1) for each in at)
        place: dict[str, object] = {"transform": f"translate({x} {y}) rotate(-90)"} if upright else {"x": x, "y": y}
        style = {"class": f"fill-{colour}", "fill": _COLOURS[colour], "text-anchor": anchor}
        self.shapes.append(Shape("text", {**style, **place}, text))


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
        """Draw a dashed line across the plot, named above it."""
        across, _ = self.at(x, self.y.low)
        self.line([(across, _TOP), (across, _BOTTOM)], "accent", 1.4, dashed=True)
        if label:
            self.text((across, _TOP - 6), label, "accent")
