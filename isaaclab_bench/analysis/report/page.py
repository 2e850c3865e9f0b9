"""Lays the answer and its evidence out as one HTML file."""

from __future__ import annotations

import base64
import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib import resources

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from isaaclab_bench._text import printable
from isaaclab_bench._version import __version__
from isaaclab_bench.analysis.report.answer import Answer
from isaaclab_bench.analysis.report.drawing.canvas import COLOURS
from isaaclab_bench.analysis.report.parts import Chart, Evidence, Finding, Part, Text, left_out
from isaaclab_bench.analysis.report.rows import COLUMNS, Row

TOPICS = (
    *("comparison", "explanation", "bisection", "failures", "throughput", "scaling"),
    *("step-time", "learning", "startup", "resources", "history", "setup"),
)
"""Each that the page holds is an anchor in it."""

_FIRST_FINDINGS, _MOST_FINDINGS = 8, 300
_MOST_PANELS, _MOST_WORKLOADS = 120, 2000
_OUR_COMMAND = re.compile(r"`((?:ab|bisect|explain|learning|scale|show|--\w+)(?: --\w+)?)`")


def _asset(name: str) -> str:
    return (resources.files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _style() -> str:
    """The shapes carry their light colours themselves, so only a dark screen needs rules for them."""
    light, dark = ("".join(f"--{name}:{values[at]};" for name, values in COLOURS.items()) for at in (0, 1))
    shapes = "".join(f".s-{name}{{stroke:var(--{name})}}.f-{name}{{fill:var(--{name})}}" for name in COLOURS)
    tones = "".join(f".{name}{{--tone:var(--{name})}}" for name in COLOURS)
    in_the_dark = f"@media screen and (prefers-color-scheme:dark){{:root{{{dark}}}{shapes}}}"
    return f":root{{{light}}}{tones}{in_the_dark}\n{_asset('page.css')}"


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _plain(value: object) -> object:
    return value if isinstance(value, Markup) else printable(value)


def _prose(text: str) -> Markup:
    pieces = _OUR_COMMAND.split(printable(text))
    return Markup().join(Markup("<code>{}</code>").format(each) if at % 2 else each for at, each in enumerate(pieces))


def _words(command: str) -> list[str]:
    """Git takes short hashes too, and whole ones would fill a phone's screen."""
    return re.sub(r"(?<= --)((?:good|bad) [0-9a-f]{12})[0-9a-f]+(?= |$)", r"\1", printable(command)).split(" ")


def _tiles(parts: Iterable[Part]) -> Iterator[tuple[bool, list[Part]]]:
    """Group the neighbours that share the page's width."""
    return ((is_narrow, list(group)) for is_narrow, group in itertools.groupby(parts, lambda part: part.is_narrow))


class Page:
    def __init__(self, evidence: Evidence, findings: Sequence[Finding], rows: Sequence[Row]) -> None:
        self._rows = rows[:_MOST_WORKLOADS]
        self._panels = {row.entry.number: self._panel(evidence, row, at) for at, row in enumerate(self._rows)}
        self._sections = [each for each in evidence.sections if each.parts or each.name == "comparison"]
        self._omissions = [
            *left_out(len(rows), _MOST_WORKLOADS, "workloads"),
            *left_out(len(findings), _MOST_FINDINGS, "findings"),
        ]
        parts = [
            *(part for each in self._panels.values() for part in each),
            *(part for each in self._sections for part in each.parts),
        ]
        named, self._places = {each.name for each in self._sections}, dict[str, Part]()
        for part in parts:
            self._places |= {topic: part for topic in part.topics if topic not in {*named, *self._places}}
        self.topics = tuple(name for name in TOPICS if name in named or name in self._places)
        anchors = {*self.topics, *(part.anchor for part in parts), *(row.entry.anchor for row in self._rows)}
        own_rows = {row.entry.number: row.entry.anchor for row in self._rows}
        self._findings = [
            each if each.anchor in anchors else replace(each, anchor=own_rows.get(each.entry or 0, "workloads"))
            for each in findings[:_MOST_FINDINGS]
        ]

    @staticmethod
    def _panel(evidence: Evidence, row: Row, position: int) -> list[Part]:
        if position >= _MOST_PANELS:
            why = f"Only the first {_MOST_PANELS} workloads have charts. Make a report of fewer paths."
            return [Text("", cautions=[why])]
        parts = itertools.chain.from_iterable(evidence.panels[row.entry.number])
        return [replace(part, subject=row.entry.title) if isinstance(part, Chart) else part for part in parts]

    def _topics_at(self, part: Part) -> list[str]:
        return [topic for topic, place in self._places.items() if place is part]

    def html(self, title: str, summary: str, notes: Sequence[str], answer: Answer) -> str:
        """The policy lets the page run its own style and script, and nothing else."""
        style, script = _style(), _asset("page.js")
        policy = (
            f"default-src 'none'; base-uri 'none'; form-action 'none'; "
            f"style-src {_allowed(style)}; script-src {_allowed(script)}"
        )
        environment = Environment(autoescape=True, finalize=_plain, undefined=StrictUndefined, trim_blocks=True)
        environment.filters |= {"prose": _prose, "words": _words, "tiles": _tiles, "topics": self._topics_at}
        environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
        template = environment.from_string(re.sub("(?m)^ +", "", _asset("page.html")))
        findings = self._findings[bool(answer.anchor) :]
        return template.render(
            title=title,
            summary=summary,
            notes=[*notes, *self._omissions],
            answer=replace(answer, anchor=self._findings[0].anchor) if answer.anchor else answer,
            findings=findings[:_FIRST_FINDINGS],
            more_findings=findings[_FIRST_FINDINGS:],
            columns=[name for name in COLUMNS if name == "Trend" or any(name in row.cells for row in self._rows)],
            rows=self._rows,
            panels=self._panels,
            sections=self._sections,
            style=Markup(style),
            script=Markup(script),
            policy=policy,
            version=__version__,
        )
