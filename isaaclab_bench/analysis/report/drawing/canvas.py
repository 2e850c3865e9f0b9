"""The shapes of one chart. They carry their colours for paper, so that a saved chart needs no style sheet."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from isaaclab_bench._text import printable, shortened

WIDTH = 420
MARGIN = 12
LINE_HEIGHT = 16
COLOURS = {
    "paper": ("#ffffff", "#11151a"),
    "tint": ("#f4f6f8", "#1a2027"),
    "grid": ("#dde1e6", "#2d353e"),
    "muted": ("#59636e", "#9ba6b2"),
    "ink": ("#1b1f24", "#e6eaef"),
    "main": ("#0072b2", "#56b4e9"),
    "bad": ("#bf3a12", "#ff8a65"),
    "good": ("#007a5a", "#3fcfa0"),
    "doubt": ("#8f6400", "#e8bb4a"),
    "orange": ("#d98200", "#f5a63c"),
    "purple": ("#a8508a", "#de9ac4"),
}
"""Each has a value for a light page and one for a dark page. Most follow Okabe and Ito's, for colour blindness."""
# Dashes keep the series apart in grey print too.
SERIES_PENS = (
    *(("main", ""), ("orange", "7 4"), ("good", "1 4"), ("purple", "9 4 1 4")),
    *(("ink", "4 5"), ("bad", ""), ("doubt", "12 5"), ("muted", "")),
)

Point = tuple[float, float]
Readout = tuple[float, float, str]
"""This is what hover, tap and focus show at a point."""

_LETTER_WIDTH = 6.7
_SWATCH = 24


@dataclass(frozen=True)
class Shape:
    tag: str
    attributes: dict[str, object]
    text: str = ""


@dataclass(frozen=True)
class Key:
    """This is one item of a legend."""

    name: str
    colour: str
    mark: Literal["line", "dot", "box"] = "line"
    dashes: str = ""
    opacity: float = 1


def _width(letter: str) -> float:
    if letter in "MWmw@%#&<>=+~" or not letter.isascii():
        return 1.9
    return 0.65 if letter in " .,:;'/()-|!fijlrt" else 1.4 if letter.isupper() else 1.17


def text_width(text: str) -> float:
    """SVG does not wrap text, and the font is the reader's, so this is an estimate."""
    return _LETTER_WIDTH * sum(map(_width, text))


def wrapped(text: str, room: float, most_letters: int = 240) -> list[str]:
    text = shortened(printable(text), most_letters)
    attempts = (textwrap.wrap(text, letters) or [""] for letters in range(int(room / _LETTER_WIDTH * 1.1) | 1, 0, -2))
    return next(lines for lines in attempts if max(map(text_width, lines)) <= room)


def _path(points: Iterable[Point], joint: str = "L") -> str:
    return "M" + joint.join(f"{round(x, 1):g} {round(y, 1):g}" for x, y in points)


@dataclass
class Canvas:
    height: float
    width: float = WIDTH
    top: float = 0
    shapes: list[Shape] = field(default_factory=list)
    readouts: list[list[Readout]] = field(default_factory=list)
    """There is a list for each series."""
    has_rows: bool = False
    """The pointer picks a readout by its height alone."""

    def _stroke(self, path: str, colour: str, width: float, opacity: float, dashes: str = "") -> None:
        style = {"stroke-width": width, "opacity": opacity, "stroke-dasharray": dashes}
        own = {name: value for name, value in style.items() if value not in (1, "")}
        self.shapes.append(Shape("path", {"class": f"s-{colour}", "stroke": COLOURS[colour][0], "d": path, **own}))

    def line(
        self, points: Iterable[Point], colour: str, width: float = 1, opacity: float = 1, dashes: str = ""
    ) -> None:
        self._stroke(_path(points), colour, width, opacity, dashes)

    def lines(self, ends: Iterable[tuple[Point, Point]], colour: str, width: float = 1) -> None:
        if path := "".join(map(_path, ends)):
            self._stroke(path, colour, width, 1)

    def dots(self, points: Iterable[Point], colour: str, size: float, opacity: float = 1) -> None:
        """Draw them as one path, so that a thousand cost the browser one element."""
        if listed := list(points):
            self._stroke(_path(listed, "h.01M") + "h.01", colour, size, opacity)

    def area(self, points: Iterable[Point], colour: str, opacity: float) -> None:
        style = {"class": f"f-{colour}", "fill": COLOURS[colour][0], "opacity": opacity}
        self.shapes.append(Shape("path", {**style, "d": _path(points) + "Z"}))

    def box(self, first: Point, opposite: Point, colour: str, opacity: float) -> None:
        self.area([first, (opposite[0], first[1]), opposite, (first[0], opposite[1])], colour, opacity)

    def whisker(self, start: Point, end: Point, is_cut: tuple[bool, bool]) -> None:
        """An end that the axis cuts short has no cap."""
        dx, dy = (4, 0) if start[0] == end[0] and start[1] != end[1] else (0, 4)
        capped = (point for point, cut in zip((start, end), is_cut, strict=True) if not cut)
        self.lines([(start, end), *(((x - dx, y - dy), (x + dx, y + dy)) for x, y in capped)], "ink", 1.4)

    def text(self, at: Point, text: str, colour: str = "muted", anchor: str = "middle", **style: object) -> None:
        own = {"class": f"f-{colour}", "fill": COLOURS[colour][0], "x": round(at[0], 1), "y": round(at[1], 1)}
        own |= {} if anchor == "start" else {"text-anchor": anchor}
        self.shapes.append(Shape("text", own | {name.replace("_", "-"): each for name, each in style.items()}, text))

    def readable(self, points: Iterable[Point], texts: Iterable[Iterable[str]]) -> None:
        """Add a series of readouts. Each has some lines, with its value in the first."""
        lines = ("\n".join(shortened(printable(line), 160) for line in text if line) for text in texts)
        if series := [(round(x, 1), round(y, 1), text) for (x, y), text in zip(points, lines, strict=True)]:
            self.readouts.append(series)

    def _swatch(self, key: Key, left: float, level: float) -> None:
        if key.mark == "line":
            self.line([(left, level), (left + _SWATCH - 6, level)], key.colour, 2, key.opacity, key.dashes)
        elif key.mark == "dot":
            self.dots([(left + _SWATCH / 2, level)], key.colour, 7, key.opacity)
        else:
            self.box((left + 4, level - 5), (left + _SWATCH - 6, level + 5), key.colour, key.opacity)

    def legend(self, keys: Sequence[Key]) -> None:
        """Add it below what has been drawn."""
        left = self.width
        for key in keys:
            lines = wrapped(key.name, self.width - 2 * MARGIN - _SWATCH)
            room = _SWATCH + max(map(text_width, lines))
            if left + room > self.width - MARGIN or len(lines) > 1:
                left, self.height = MARGIN, self.height + LINE_HEIGHT + 2
            self._swatch(key, left, self.height - 8)
            for number, line in enumerate(lines):
                self.height += LINE_HEIGHT * bool(number)
                self.text((left + _SWATCH, self.height - 4), line, "ink", "start")
            left += room + MARGIN if len(lines) == 1 else self.width
        self.height += 4

    def frame(self, titles: Sequence[str], notes: Sequence[tuple[str, str]]) -> Canvas:
        """Return what a saved chart has around and behind it: paper, its titles, and its notes in their colours."""
        room = self.width - 2 * MARGIN
        heads = [line for title in titles if title for line in wrapped(title, room / 1.2)]
        feet = [(line, colour) for note, colour in notes if note for line in wrapped(note, room, 600)]
        top, bottom = -MARGIN - (LINE_HEIGHT + 2) * len(heads), self.height + MARGIN + LINE_HEIGHT * len(feet)
        frame = Canvas(bottom - top, self.width, top)
        frame.box((0, top), (self.width, bottom), "paper", 1)
        for number, line in enumerate(heads, 1):
            frame.text(
                (MARGIN, top + 4 + number * (LINE_HEIGHT + 2)), line, "ink", "start", font_size=14, font_weight=700
            )
        for number, (line, colour) in enumerate(feet, 1):
            frame.text((MARGIN, self.height + number * LINE_HEIGHT), line, colour, "start")
        return frame
