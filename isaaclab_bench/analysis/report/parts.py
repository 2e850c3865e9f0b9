"""What a page is made of. Every string is plain text, which the template escapes."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import ClassVar, TypeVar

from isaaclab_bench._text import file_name_part, quantity
from isaaclab_bench.analysis.intervals import MeanInterval
from isaaclab_bench.analysis.report.drawing.canvas import Canvas
from isaaclab_bench.machine.repository import SHORT_HASH
from isaaclab_bench.schema.metrics import Metric

MOST_CHARTS = 24
MOST_ROWS = 100

_Item = TypeVar("_Item")


class Kind(Enum):
    """The kinds of finding, worst first, each with its label and its colour."""

    CRASH = "Crash", "bad"
    MISSING = "Missing", "bad"
    REGRESSION = "Regression", "bad"
    CULPRIT = "Culprit", "bad"
    CAUSE = "Cause", "bad"
    LEAK = "Leak", "bad"
    NOT_COMPARABLE = "Not comparable", "doubt"
    INCONCLUSIVE = "Inconclusive", "doubt"
    CAUTION = "Caution", "doubt"
    IMPROVEMENT = "Improvement", "good"
    ENV_COUNT = "Env count", "main"
    LEARNING = "Learning", "main"
    PROFILE = "Profile", "main"
    RECOVERED = "Recovered", "muted"
    NEW = "New", "muted"
    NOTE = "Note", "muted"

    def __init__(self, label: str, colour: str) -> None:
        self.label, self.colour = label, colour


@dataclass(frozen=True)
class Finding:
    kind: Kind
    sentence: str
    anchor: str
    """Its evidence is there."""
    entry: int | None = None
    size: float = 0.0
    """Of two findings of one kind, the larger comes first."""
    advice: str = ""
    command: str = ""


@dataclass(frozen=True, kw_only=True)
class Part:
    form: ClassVar[str]
    anchor: str = ""
    topics: tuple[str, ...] = ()
    """A link to a topic without a section leads to the first part that has it."""
    entries: Sequence[int] = ()
    """In a section, it stays while the filter lets one of these through."""
    is_narrow: bool = False
    """It shares the page's width with its neighbours."""


@dataclass(frozen=True)
class Chart(Part):
    form = "chart"
    title: str
    canvas: Canvas
    caption: str = ""
    cautions: Sequence[str] = ()
    subject: str = ""
    """A saved chart names this too, since it leaves its place in the page."""
    is_narrow: bool = field(default=True, kw_only=True)

    @property
    def frame(self) -> Canvas:
        notes = [*((line, "doubt") for line in self.cautions), (self.caption, "muted")]
        return self.canvas.frame((self.subject, self.title), notes)

    @property
    def file_name(self) -> str:
        words = (re.sub(r"\W+", "-", text).strip("-") for text in (self.subject[:70], self.title) if text)
        return f"{file_name_part('_'.join(words))}.svg"


@dataclass(frozen=True)
class Cell:
    text: str
    details: Sequence[str] = ()
    colour: str = ""
    order: float | str | None = None
    """The table of workloads is sorted by this."""
    depth: int = 0


@dataclass(frozen=True)
class Table(Part):
    form = "table"
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    figure_columns: Sequence[int] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Facts(Part):
    form = "facts"
    title: str
    cells: Sequence[tuple[str, Cell]]
    """Each has its name."""
    cautions: Sequence[str] = ()


@dataclass(frozen=True)
class Text(Part):
    form = "text"
    title: str
    lead: str = ""
    notes: Sequence[str] = ()
    cautions: Sequence[str] = ()
    listing: Sequence[str] = ()
    """These are the lines of a traceback, or commands."""


@dataclass(frozen=True)
class Section:
    name: str
    heading: str
    method: str
    parts: list[Part] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)

    def bounded(self, items: Iterable[_Item], limit: int, what: str) -> list[_Item]:
        """Return the first few. The section says so if there were more."""
        listed = list(items)
        self.omissions.extend(left_out(len(listed), limit, what))
        return listed[:limit]


def left_out(count: int, limit: int, what: str) -> list[str]:
    return [f"Left out: {count - limit:,} of {count:,} {what}."] * (count > limit)


def interval_of(mean: MeanInterval, metric: Metric) -> tuple[float, float] | None:
    """Return the mean's interval, cut off at what the figure can be."""
    if mean.low is None or mean.high is None:
        return None
    least, most = min(-math.inf if metric.is_signed else 0, mean.mean), max(metric.at_most, mean.mean)
    return max(mean.low, least), min(mean.high, most)


def span(interval: tuple[float, float] | None, unit: str) -> str:
    """Return nothing for an interval that is too narrow to show in three digits."""
    if interval is None:
        return ""
    low, high = (quantity(end, unit) for end in interval)
    if low == high:
        return ""
    return f"{low.removesuffix(' ' + high.partition(' ')[2])} to {high}"


def mean_cell(mean: MeanInterval | None, metric: Metric, runs: int) -> Cell:
    if mean is None:
        return Cell("n/a")
    details = span(interval_of(mean, metric), metric.unit), f"in {mean.count:,} of {runs:,} runs" * (mean.count < runs)
    return Cell(quantity(mean.mean, metric.unit), list(filter(None, details)), order=mean.mean)


def as_notes(lines: Iterable[str]) -> list[str]:
    """Return a terminal's remarks as the page shows them."""

    def short(line: str) -> str:
        return re.sub("[0-9a-f]{40,64}", lambda match: match[0][:SHORT_HASH], line)

    return [
        short(line) if line.startswith(("version: ", "commits: ")) else line.removeprefix("note: ") for line in lines
    ]


def one_sentence(sentences: Sequence[str]) -> str:
    """Join sentences that start with words of ours."""
    return "; ".join(each[0].lower() + each[1:].removesuffix(".") for each in sentences)


@dataclass
class Evidence:
    """The topics fill this."""

    findings: list[Finding] = field(default_factory=list)
    panels: defaultdict[int, list[Iterable[Part]]] = field(default_factory=lambda: defaultdict(list))
    """This is what each entry opens into, by its number. A generator draws nothing for a panel that is left out."""
    sections: list[Section] = field(default_factory=list)
