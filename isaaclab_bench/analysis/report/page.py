"""What a page is made of, and its HTML. Every string in a part is plain text, which the template escapes."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib import resources
from typing import TypeVar

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from isaaclab_bench._text import printable, quantity
from isaaclab_bench._version import __version__
from isaaclab_bench.analysis.intervals import MeanInterval
from isaaclab_bench.analysis.report.drawing.canvas import Canvas

MOST_CHARTS = 24
MOST_ROWS = 100

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Chart:
    title: str
    canvas: Canvas
    caption: str = ""
    cautions: Sequence[str] = ()


@dataclass(frozen=True)
class Cell:
    text: str
    details: Sequence[str] = ()
    cautions: Sequence[str] = ()


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    figure_columns: Sequence[int] = ()
    title: str = ""
    notes: Sequence[str] = ()


@dataclass
class Section:
    name: str
    heading: str
    method: str
    charts: list[Chart] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    alerts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.charts or self.tables or self.alerts or self.notes)

    def bounded(self, items: Iterable[_Item], limit: int, what: str) -> list[_Item]:
        """Return the first few. The section says so if there were more."""
        listed = list(items)
        if len(listed) > limit:
            self.omissions.append(f"Left out: {len(listed) - limit:,} of {len(listed):,} {what}.")
        return listed[:limit]


def mean_cell(mean: MeanInterval | None, unit: str, runs: int) -> Cell:
    if mean is None:
        return Cell("n/a")
    details = []
    if mean.high is not None:
        margin = mean.high - mean.mean
        details.append("± under 0.1%" if margin < abs(mean.mean) / 1000 else f"± {quantity(margin, unit)}")
    details += [f"in {mean.count:,} of {runs:,} runs"] * (mean.count < runs)
    return Cell(quantity(mean.mean, unit), details)


def _asset(name: str) -> str:
    return (resources.files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _plain(value: object) -> object:
    return value if isinstance(value, Markup) else printable(value)


def render(**content: object) -> str:
    """The policy lets the page run its own style and script, and nothing else."""
    style, script = _asset("page.css"), _asset("save.js")
    policy = (
        f"default-src 'none'; base-uri 'none'; form-action 'none'; "
        f"style-src {_allowed(style)}; script-src {_allowed(script)}"
    )
    environment = Environment(
        autoescape=True, finalize=_plain, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(_asset("page.html"))
    return template.render(content, style=Markup(style), script=Markup(script), policy=policy, version=__version__)
