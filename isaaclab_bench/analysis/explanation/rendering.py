"""An explanation laid out: for a terminal, as Markdown for a pull request, and as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter

from isaaclab_bench._table import table
from isaaclab_bench._text import printable
from isaaclab_bench.analysis.explanation import wording
from isaaclab_bench.analysis.explanation.result import Explanation
from isaaclab_bench.analysis.markdown import code, markdown_table, quoted_row


def plain_text(explanation: Explanation, width: int | None = None) -> str:
    tables = (
        table(each.rows, headers=each.columns, right=each.figures, width=width) for each in wording.tables(explanation)
    )
    remarks = map(printable, wording.remarks(explanation))
    return "\n".join((printable(wording.answer(explanation)), "\n\n".join(tables), *remarks))


def _markdown_lines(explanation: Explanation) -> Iterator[str]:
    yield f"### Why: {code(explanation.title)}\n\n{wording.answer(explanation, code)}\n"
    for each in wording.tables(explanation):
        rows = (quoted_row(row, each.figures) for row in each.rows)
        yield from markdown_table(each.columns, each.figures, rows)
    yield from (f"- {line}" for line in wording.remarks(explanation, code))


def markdown(explanation: Explanation) -> str:
    return "\n".join(_markdown_lines(explanation)) + "\n"


def record(explanation: Explanation) -> dict[str, Any]:
    fields: dict[str, Any] = TypeAdapter(Explanation).dump_python(explanation, mode="json")
    return {"summary": explanation.summary, **fields, "limit_summary": wording.limit_sentence(explanation)}
