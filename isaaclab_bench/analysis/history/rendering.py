"""A history laid out: for a terminal, as Markdown, and as JSON."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from isaaclab_bench._text import plural, printable, quantity
from isaaclab_bench.analysis.history.levels import FEWEST_SAMPLES, SHORTEST_LEVEL
from isaaclab_bench.analysis.history.shifts import HistoryPoint, Shift, WorkloadHistory
from isaaclab_bench.analysis.markdown import Quote, code
from isaaclab_bench.analysis.runs import MINUTE, format_time

_MOST_COMMITS = 8


def headline(found: WorkloadHistory) -> str:
    runs = plural(len(found.points), "run")
    runs += f" in {plural(found.samples, 'sample')}" if found.samples < len(found.points) else ""
    too_few = f"too few to judge ({FEWEST_SAMPLES} commits or nights are needed)"
    outcome = plural(len(found.shifts), "shift") if found.shifts or found.samples >= FEWEST_SAMPLES else too_few
    left_out = f"; {found.left_out:,} more did not complete or measured nothing" if found.left_out else ""
    return f"{runs}, {outcome}{left_out}"


def _change(found: WorkloadHistory, shift: Shift) -> str:
    levels = f"{quantity(shift.before, found.unit)} to {quantity(shift.after, found.unit)}"
    change = f"{found.label} {shift.ratio - 1:+.1%} ({levels})"
    if shift is not found.tentative:
        when = format_time(shift.first_after.started, MINUTE)
        return f"{when}, run {shift.index + 1}: {shift.verdict}, {change}"
    count = found.samples - shift.first_after.sample
    newest = "sample lies" if count == 1 else f"{count} samples lie"
    return f"The newest {newest} outside the level: {change}. A shift takes {SHORTEST_LEVEL} samples."


def details(shift: Shift, quote: Quote) -> Iterator[str]:
    without = "unchanged" if shift.first_after.commit and shift.last_before.commit else "not recorded"
    yield f"commits: {quote(shift.commit_range) if shift.commit_range else without}"
    yield from (f"commit: {quote(each)}" for each in shift.commits[:_MOST_COMMITS])
    if older := shift.commits[_MOST_COMMITS:]:
        yield f"and {plural(len(older), 'older commit')}"
    yield from (f"version: {quote(str(each))}" for each in shift.versions if each.name != "task_commit")
    yield from (f"note: {quote(each)}" for each in shift.notes)


def noise_sentence(found: WorkloadHistory) -> str | None:
    if found.noise is None or found.hidden_shift is None:
        return None
    hidden = f"could hide a shift of up to {found.hidden_shift:.1%} in the newest {SHORTEST_LEVEL} samples"
    return f"The noise between samples is {found.noise:.1%}, which {hidden}."


def _entries(found: WorkloadHistory, quote: Quote) -> Iterator[tuple[str, list[str]]]:
    yield from ((f"note: {each}", []) for each in found.notes)
    for shift in filter(None, (*found.shifts, found.tentative)):
        yield _change(found, shift), [*details(shift, quote), *(f"find it: {quote(each)}" for each in shift.commands)]
    if found.creep:
        yield f"Steps that are each under the threshold add up to {found.creep - 1:+.1%}.", []
    if noise := noise_sentence(found):
        yield noise, []


def plain_text(histories: Sequence[WorkloadHistory]) -> str:
    lines = []
    for found in histories:
        lines.append(f"{printable(found.title)}: {headline(found)}")
        for entry, under in _entries(found, printable):
            lines += [f"  {entry}", *(f"    {each}" for each in under)]
    return "".join(f"{line}\n" for line in lines)


def markdown(histories: Sequence[WorkloadHistory]) -> str:
    lines = ["## Benchmark history"]
    for found in histories:
        lines += ["", f"### {code(found.title)}", "", f"{headline(found)}.", ""]
        for entry, under in _entries(found, code):
            lines += [f"- {entry}", *(f"  - {each}" for each in under)]
    return "".join(f"{line}\n" for line in lines)


def _point(point: HistoryPoint) -> dict[str, Any]:
    return vars(point) | {"started": point.started.isoformat()}


def _shift(shift: Shift) -> dict[str, Any]:
    points = {"last_before": _point(shift.last_before), "first_after": _point(shift.first_after)}
    return dataclasses.asdict(shift) | points | {"commit_range": shift.commit_range}


def record(found: WorkloadHistory) -> dict[str, Any]:
    return vars(found) | {
        "workload": vars(found.workload),
        "points": list(map(_point, found.points)),
        "shifts": list(map(_shift, found.shifts)),
        "tentative": found.tentative and _shift(found.tentative),
    }
