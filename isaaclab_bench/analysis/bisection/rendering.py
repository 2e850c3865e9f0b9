"""A bisection laid out: for a terminal, as Markdown, and as JSON."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from isaaclab_bench._text import plural, printable, quantity
from isaaclab_bench.analysis.bisection.result import Bisection, Culprit, SuspectRange
from isaaclab_bench.analysis.comparison.wording import format_change
from isaaclab_bench.analysis.explanation import rendering as explained
from isaaclab_bench.analysis.markdown import Quote, code
from isaaclab_bench.machine.repository import SHORT_HASH
from isaaclab_bench.schema.metrics import METRICS

_MOST_LISTED = 8
_OF_A_COMMIT, _OF_A_PACKAGE = ("commit", "subject", "merged_by"), ("package", "version")
_REASONS = {
    "hidden": "lies in {range}, where those in between do not build or run",
    "creep": "is a slow creep over {range}: it comes in steps that are each too small to be a culprit",
    "elsewhere": "is a gain that the good side made on its own branch, after the two parted at {bad}",
    "unsure": "lies in {range}, but the trials there do not add up. Allow more pairs, or raise the threshold",
    "unfinished": "probably lies in {range}, where the search stopped",
}


def short(name: str) -> str:
    return re.sub("^[0-9a-f]{40,}", lambda match: match[0][:SHORT_HASH], name)


def name_of(culprit: Culprit) -> str:
    return f"{short(culprit.commit)} {culprit.subject}" if culprit.commit else f"{culprit.package}=={culprit.version}"


def _change(found: Bisection | Culprit, metric: str) -> str:
    if found.ratio is None:
        unit = METRICS[metric].unit if metric in METRICS else ""
        return f"from 0 to {quantity(found.after, unit)}" if isinstance(found, Culprit) else "up from 0"
    return f"{format_change(found.ratio)} ({format_change(found.low)} to {format_change(found.high)})"


def range_words(found: SuspectRange, quote: Quote) -> str:
    ends = quote(f"{short(found.good)}..{short(found.bad)}")
    loss = "the loss" if found.ratio is None else f"a change of {format_change(found.ratio)}"
    return f"{loss} {_REASONS[found.reason].format(range=ends, bad=quote(short(found.bad)))}"


def answer(result: Bisection, quote: Quote) -> str:
    if result.culprits:
        return f"FOUND: {'; '.join(quote(name_of(each)) for each in result.culprits)}"
    if result.verdict == "no_regression":
        unused = f". But the task did not import {quote(', '.join(result.unimported))}" * bool(result.unimported)
        return f"NO REGRESSION: the bad side is not worse by {100 * result.threshold:g}% or more{unused}"
    if result.ranges:
        return f"INCONCLUSIVE: {'; '.join(range_words(each, quote) for each in result.ranges)}"
    return "INCONCLUSIVE: no loss is confirmed, and none is ruled out. Allow more pairs, or raise the threshold"


def entries(result: Bisection, quote: Quote) -> Iterator[str]:
    label = quote(result.label)
    ends = f"from {quote(short(result.good))} to {quote(short(result.bad))}"
    yield f"{quote(result.task)}, {ends}: {label} {_change(result, result.metric)}"
    for each in result.culprits:
        merge = f", merged by {quote(short(each.merged_by))}" if each.merged_by else ""
        test = f"against {quote(short(each.previous))} in {plural(each.pairs, 'pair')}"
        yield f"culprit: {quote(name_of(each))}{merge}: {label} {_change(each, result.metric)}, {test}"
    for found in result.ranges:
        if result.culprits:
            yield f"also: {range_words(found, quote)}"
        if found.reason == "hidden":
            yield from (f"suspect: {quote(short(each))}" for each in found.suspects[:_MOST_LISTED])
            yield from (f"and {plural(len(more), 'more suspect')}" for more in [found.suspects[_MOST_LISTED:]] if more)
    yield from (f"skipped: {quote(short(name))}: {quote(why)}" for name, why in result.skipped)
    if result.unimported and result.verdict != "no_regression":
        yield f"note: The task did not import {quote(', '.join(result.unimported))}."
    yield from (f"note: {quote(each)}" for each in result.notes)


def plain_text(result: Bisection, width: int | None = None) -> str:
    lines = [answer(result, printable), *(f"  {each}" for each in entries(result, printable))]
    for each in result.culprits:
        if each.explanation:
            lines += ["", f"Why: {printable(name_of(each))}", explained.plain_text(each.explanation, width), ""]
    return "\n".join((*lines, f"Verdict: {result.verdict.replace('_', ' ')}"))


def markdown(result: Bisection) -> str:
    lines = [f"## Bisection {answer(result, code)}", "", *(f"- {each}" for each in entries(result, code)), ""]
    whys = (replace(each.explanation, title=name_of(each)) for each in result.culprits if each.explanation)
    return "\n".join((*lines, *map(explained.markdown, whys)))


def _culprit(culprit: Culprit) -> dict[str, Any]:
    others = _OF_A_PACKAGE if culprit.commit else _OF_A_COMMIT
    own = {name: value for name, value in vars(culprit).items() if name not in others}
    return own | {
        "folder": str(culprit.folder),
        "explanation": culprit.explanation and explained.record(culprit.explanation),
    }


def record(result: Bisection) -> dict[str, Any]:
    return vars(result) | {
        "folder": str(result.folder),
        "culprits": list(map(_culprit, result.culprits)),
        "ranges": list(map(vars, result.ranges)),
        "skipped": [{"name": name, "reason": why} for name, why in result.skipped],
    }
