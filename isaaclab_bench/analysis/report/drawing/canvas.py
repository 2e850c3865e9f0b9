"""The shapes of one chart. Their colours are those for paper, so that a saved chart needs no style sheet."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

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
        """As one path, so that a thousand cost the browser one element."""
        if listed := list(points):
            self._stroke(_path(listed, "h.01M") + "h.01", colour, size, opacity)

    def area(self, points: Iterable[Point], colour: str, opacity: float) -> None:
        style = {"class": f"fill-{colour}", "fill": _COLOURS[colour], "opacity": opacity}
        self.shapes.append(Shape("path", {**style, "d": _path(points) + "Z"}))

    def box(self, first: Point, opposite: Point, colour: str, opacity: float) -> None:
        self.area([first, (opposite[0], first[1]), opposite, (first[0], opposite[1])], colour, opacity)

    def whisker(self, start: Point, end: Point, colour: str, *, is_cut: bool = False) -> None:
        """One that the axis cuts short has no cap at its start."""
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
