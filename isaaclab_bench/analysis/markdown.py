"""Pieces of Markdown, in which text from users stays text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from isaaclab_bench._text import printable

Quote = Callable[[str], str]
"""It keeps text from a file from acting as markup, as `code` does in Markdown and `printable` in a terminal."""

# It holds a sign of markup, or a stop within it, as an address or an emoji does.
_ACTIVE_WORD = r"(?<!\S)\S*(?:[\\`*_~<>\[\]&@#$|]|:\S|[^\W\d]\.\w)\S*"


def code(text: str) -> str:
    """Make text from a file a code span. In one, no markup, link, mention or emoji takes effect."""
    text = printable(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}"


def prose(text: str, names: Iterable[str]) -> str:
    """Return a sentence with these names as code spans, and likewise each other word that could be more than text."""
    names = map(printable, names)
    known = "".join(rf"(?<!\S){re.escape(name)}(?=[,.;:]?(?:\s|$))|" for name in sorted(names, key=len, reverse=True))
    return re.sub(known + _ACTIVE_WORD, lambda match: code(match[0]), printable(text))


def _table_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def cell(text: str) -> str:
    return code(text).replace("|", "\\|")


def quoted_row(row: Iterable[str], figures: Sequence[int]) -> list[str]:
    """Make a code span of each cell, except the empty ones and those in the columns `figures`."""
    return [text if index in figures or not text else cell(text) for index, text in enumerate(row)]


def markdown_table(columns: Sequence[str], figures: Sequence[int], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    yield _table_row(columns)
    yield _table_row("---:" if index in figures else "---" for index in range(len(columns)))
    yield from map(_table_row, rows)
    yield ""
