"""Whether a task leaks, from an ordinary run, and at which lines, from a traced one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from isaaclab_bench._table import table
from isaaclab_bench._text import growth_rate, plural, printable, size
from isaaclab_bench.analysis.markdown import Quote, code, markdown_table, quoted_row
from isaaclab_bench.analysis.runs import run_of, title_of
from isaaclab_bench.measure.growth import NEGLIGIBLE_BYTES_PER_STEP
from isaaclab_bench.schema import Allocation, Allocations, BenchmarkBundle, Growth

COLUMNS = ("Line", "Device", "Growth in 1,000 steps", "Held at the end", "Called from")
FIGURE_COLUMNS = (2, 3)
_MOST_ROWS = 10
_LEAST_HELD_BYTES = 2**20
_LEAST_SHARE_OF_GROWTH = 0.01


@dataclass(frozen=True)
class MemoryExplanation:
    """What `explain_memory` found: whether memory grows, and which lines keep it."""

    title: str
    ram_growth: Growth | None
    """It is None if only the traced run is at hand, and so is `gpu_growth`. That is also None on a CPU."""
    gpu_growth: Growth | None
    traced_steps: int
    lines: tuple[Allocation, ...]
    """Those that grow come first, the fastest at the top. Those that only hold memory follow."""
    output_paths: tuple[Path, ...] = ()

    @property
    def summary(self) -> str:
        return " ".join(_sentences(self, str))

    def __str__(self) -> str:
        return plain_text(self)


def allocations_of(bundle: BenchmarkBundle) -> Allocations | None:
    return bundle.evidence.memory.allocations if bundle.evidence and bundle.evidence.memory else None


def explain_allocations(traced: BenchmarkBundle, ordinary: BenchmarkBundle | None = None) -> MemoryExplanation:
    found, workload = allocations_of(traced), run_of(traced).workload
    assert found is not None, "the run was traced"
    memory = ordinary.evidence.memory if ordinary and ordinary.evidence else None
    return MemoryExplanation(
        title=title_of(workload).replace(", diagnostic", ""),
        ram_growth=memory.ram_growth if memory else None,
        gpu_growth=memory.gpu_growth if memory and workload.device != "cpu" else None,
        traced_steps=found.steps,
        lines=tuple(found.lines),
    )


def _blame(growth: Growth | None, lines: list[Allocation], quote: Quote) -> Iterator[str]:
    """`lines` are those on the device of `growth`."""
    leak = growth.bytes_per_step or 0 if growth and growth.verdict == "growing" else 0
    growing = [line for line in lines if line.bytes_per_step]
    traced = sum(line.bytes_per_step for line in growing)
    if growth:
        yield f"{growth.summary[0].upper()}{growth.summary[1:]}."
    if growing and traced >= (_LEAST_SHARE_OF_GROWTH * leak if leak else NEGLIGIBLE_BYTES_PER_STEP):
        first = growing[0]
        lead = "The trace is finer: what" if growth and growth.verdict == "unknown" else "What"
        yield f"{lead} {quote(first.source)} allocates stays: {growth_rate(first.bytes_per_step)}."
        if growth and growth.verdict == "stable":
            yield "It may replace what is older than the trace, or fill a reserve that a longer run would use up."
    elif not leak and (large := [line for line in lines if line.kept_bytes >= _LEAST_HELD_BYTES]):
        held = max(large, key=lambda line: line.kept_bytes)
        yield f"{quote(held.source)} holds {size(held.kept_bytes)}, and does not grow steadily."
    if traced < leak / 2:
        yield (
            f"The traced lines account for {traced / leak:.0%} of the growth. The rest is outside Python's objects "
            "and arrays: in native code, an autograd graph or a child process."
        )


def _sentences(explanation: MemoryExplanation, quote: Quote) -> Iterator[str]:
    said = [
        *_blame(explanation.ram_growth, [line for line in explanation.lines if line.device == "cpu"], quote),
        *_blame(explanation.gpu_growth, [line for line in explanation.lines if line.device != "cpu"], quote),
    ]
    yield from said or ["No line keeps enough to matter."]


def line_rows(explanation: MemoryExplanation) -> Sequence[tuple[str, ...]]:
    return [
        (
            line.source,
            line.device,
            size(1000 * line.bytes_per_step) if line.bytes_per_step else "none",
            size(line.kept_bytes),
            line.called_from or "",
        )
        for line in explanation.lines
        if line.bytes_per_step or line.kept_bytes >= _LEAST_HELD_BYTES
    ][:_MOST_ROWS]


def method(explanation: MemoryExplanation) -> str:
    return f"The last {plural(explanation.traced_steps, 'step')} of a second run were traced."


def plain_text(explanation: MemoryExplanation, width: int | None = None) -> str:
    tables = (
        [table(rows, headers=COLUMNS, right=FIGURE_COLUMNS, width=width)] if (rows := line_rows(explanation)) else []
    )
    return "\n".join((*map(printable, _sentences(explanation, str)), *tables, method(explanation)))


def markdown(explanation: MemoryExplanation) -> str:
    rows = [quoted_row(row, FIGURE_COLUMNS) for row in line_rows(explanation)]
    lines = [f"### Memory: {code(explanation.title)}\n", f"{' '.join(_sentences(explanation, code))}\n"]
    return (
        "\n".join((*lines, *(markdown_table(COLUMNS, FIGURE_COLUMNS, rows) if rows else ()), method(explanation)))
        + "\n"
    )


def record(explanation: MemoryExplanation) -> dict[str, Any]:
    fields: dict[str, Any] = TypeAdapter(MemoryExplanation).dump_python(explanation, mode="json")
    return {"summary": explanation.summary, **fields}
