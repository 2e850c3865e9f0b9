"""Sections as HTML."""

from __future__ import annotations

import base64
import hashlib
from importlib import resources

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from isaaclab_bench._text import printable
from isaaclab_bench._version import __version__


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
