"""An explanation in sentences and table rows, whatever it is then written as."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from isaaclab_bench._text import plural, quantity, shortened
from isaaclab_bench.analysis.comparison.wording import format_change, format_size
from isaaclab_bench.analysis.explanation.causes import NOTABLE_CHANGE
from isaaclab_bench.analysis.explanation.result import Change, Explanation, PartCost, Speed
from isaaclab_bench.analysis.markdown import Quote
from isaaclab_bench.measure.parts import ENV, INFERENCE, UNATTRIBUTED, UPDATE
from isaaclab_bench.schema.workload import Difference

_Format = Callable[[float], str]

_MOST_ROWS = 10
_MOST_LISTED = 12
_SMALLEST_SHARE = 0.01
_MANY_SYNCS = 3


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    figures: tuple[int, ...]
    """These columns hold figures, and the others text from files."""
    rows: Sequence[tuple[str, ...]]


def _in_ms(explanation: Explanation) -> _Format:
    """All times of a table get the same decimals, which show a thousandth of the step."""
    decimals = min(max(-math.floor(math.log10(explanation.step_s)), 1), 6)
    return lambda seconds: f"{1e3 * seconds:,.{decimals}f}"


def _costliest(explanation: Explanation) -> PartCost:
    """Return the innermost part that still holds most of the costliest one, short of a helper that others call too."""
    parts = explanation.parts
    names = Counter(each.name for each in parts)
    found = parts[0]
    for inner in parts[1:]:
        if inner.depth <= found.depth or inner.seconds_per_step < found.seconds_per_step / 2 or names[inner.name] > 1:
            break
        found = inner
    return found


def _of_one_side(explanation: Explanation, quote: Quote) -> tuple[str, ...]:
    if steps := explanation.steps_per_iteration:
        shares = {each.name: each.share for each in explanation.parts}
        env, inference, update = (shares.get(name, 0.0) for name in (ENV, INFERENCE, UPDATE))
        return (
            f"An iteration of {plural(steps, 'step')} takes {quantity(steps * explanation.step_s, 's')}: "
            f"{env:.0%} in the env, {inference:.0%} in inference and {update:.0%} in the update.",
        )
    part = _costliest(explanation)
    return f"A step takes {quantity(explanation.step_s, 's')}.", f"{part.share:.0%} of it is in {quote(part.name)}."


def _speed_sentence(speed: Speed) -> str:
    if speed.is_certain:
        return f"{format_size(speed.ratio)} {'slower' if speed.ratio < 1 else 'faster'}."
    interval = f"({format_change(speed.low)} to {format_change(speed.high)})"
    is_narrow = speed.low > 1 - NOTABLE_CHANGE and speed.high < 1 + NOTABLE_CHANGE
    if is_narrow:
        return f"No change in speed {interval}."
    if speed.low <= 1 <= speed.high:
        return f"Cannot tell whether the speed changed {interval}."
    return f"Probably {'slower' if speed.ratio < 1 else 'faster'} {interval}."


def _why(explanation: Explanation, speed: Speed, quote: Quote) -> str:
    is_slower, gains = speed.is_certain and speed.ratio < 1, [each for each in explanation.changes if each.is_certain]
    if not explanation.causes:
        if speed.is_certain and gains and gains[-1].parts != (UNATTRIBUTED,):
            return f"The largest saving is in {quote(gains[-1].name)}."
        if not is_slower and (count := next((each for each in explanation.counts if "syncs (" in each.name), None)):
            return f"The {quote(count.name)} went from {count.baseline} to {count.candidate} a step."
        return "No single part is sure to hold the added time." if is_slower else "No part got slower beyond doubt."
    cause = explanation.causes[0]
    name, added_s = quote(cause.name) + ", which is new" * cause.is_new, cause.added_seconds_per_step
    if not (is_slower and speed.added_seconds_per_step > 0):
        return f"But {quantity(added_s, 's')} a step were added in {name}."
    share = added_s / speed.added_seconds_per_step
    return f"{'All' if share >= 0.995 else f'{share:.0%}'} of the added time is in {name}."


def sentences(explanation: Explanation, quote: Quote = str) -> tuple[str, ...]:
    if (speed := explanation.speed) is None:
        return _of_one_side(explanation, quote)
    return _speed_sentence(speed), _why(explanation, speed, quote)


def answer(explanation: Explanation, quote: Quote = str) -> str:
    return " ".join(sentences(explanation, quote))


def limit_sentence(explanation: Explanation) -> str:
    subject, limit = "The env" if explanation.steps_per_iteration else "It", explanation.limit
    if limit is None:
        return "What limits it was not measured."
    if limit.step_s is None or limit.host_s is None:
        why, remedy = "no work is queued on a device", "less work in the costliest parts"
    else:
        why = f"the host works for {quantity(limit.host_s, 's')} of a {quantity(limit.step_s, 's')} step"
        remedy = "more envs, fewer and larger calls, or a CUDA graph"
    if limit.by == "device":
        why, remedy = f"{why} and waits for the rest", "fewer substeps, solver iterations, contacts or pixels"
    elif limit.step_s is not None and sum(each.per_step for each in explanation.syncs or ()) > _MANY_SYNCS:
        remedy = f"fewer syncs, {remedy}"
    return f"{subject} is {limit.by}-bound: {why}, so what usually helps is {remedy}."


def _part_row(part: PartCost, ms: _Format) -> tuple[str, ...]:
    has_run = part.seconds_per_step or part.calls_per_step != 0
    time, share = (ms(part.seconds_per_step), f"{part.share:.1%}") if has_run else ("n/a", "n/a")
    return "  " * part.depth + part.name, time, share, quantity(part.syncs_per_step), part.source or ""


def _side_tables(explanation: Explanation) -> Iterator[Table]:
    ms = _in_ms(explanation)
    yield Table(
        ("Part", "Step, ms", "Share", "Syncs a step", "Source"),
        (1, 2, 3),
        [_part_row(each, ms) for each in explanation.parts],
    )
    functions = [
        (each.name, ms(each.seconds_per_step), f"{each.share:.1%}", each.source or "", each.parent or "")
        for each in explanation.functions
        if each.share >= _SMALLEST_SHARE
    ]
    columns = ("Function", "Own, ms", "Share", "Costliest line", "Part")[: 4 + any(each[-1] for each in functions)]
    yield Table(columns, (1, 2), [each[: len(columns)] for each in functions[:_MOST_ROWS]])
    syncs = [
        (each.source, each.call, quantity(each.per_step), each.function if each.part == UNATTRIBUTED else each.part)
        for each in explanation.syncs or ()
    ]
    yield Table(("Host sync", "Call", "A step", "In"), (2,), syncs[: 2 * _MOST_ROWS])
    kernels = [
        (shortened(each.name, 80), ms(each.seconds_per_step), quantity(each.calls_per_step))
        for each in explanation.kernels
    ]
    yield Table(("Kernel", "Step, ms", "Launches"), (1, 2), kernels[:_MOST_ROWS])


def _change_row(change: Change, explanation: Explanation) -> tuple[str, ...]:
    ms = _in_ms(explanation)
    interval = f"({ms(change.low)} to {ms(change.high)})"
    added = f"{'+' * (change.added_seconds_per_step > 0)}{ms(change.added_seconds_per_step)} {interval}"
    if not change.is_certain:
        is_narrow = max(-change.low, change.high) < NOTABLE_CHANGE * explanation.step_s
        added = "no change" if is_narrow else f"unsure {interval}"
    syncs = " -> ".join(dict.fromkeys(map(quantity, (change.baseline_syncs, change.syncs_per_step))))
    return change.name, ms(change.seconds_per_step), added, syncs, change.source or ""


def notable_changes(explanation: Explanation) -> list[Change]:
    """The causes come first, then the other parts that changed, and then the costliest."""
    covered = {part for cause in explanation.causes for part in cause.parts}
    others = [
        each
        for each in explanation.changes
        if covered.isdisjoint(each.parts)
        and (each.is_certain or each.seconds_per_step >= _SMALLEST_SHARE * explanation.step_s)
    ]
    others.sort(key=lambda each: (not each.is_certain, -each.seconds_per_step))
    shown = max(_MOST_ROWS, len(explanation.causes) + sum(each.is_certain for each in others))
    return [*explanation.causes, *others][:shown]


def _change_table(explanation: Explanation) -> Table:
    rows = [_change_row(each, explanation) for each in notable_changes(explanation)]
    return Table(("Part", "Step, ms", "Change, ms", "Syncs a step", "Source"), (1, 2, 3), rows)


def tables(explanation: Explanation) -> list[Table]:
    found = [_change_table(explanation)] if explanation.speed else _side_tables(explanation)
    return [each for each in found if each.rows]


def _listed(label: str, items: Sequence[str | Difference], quote: Quote) -> Iterator[str]:
    yield from (f"{label}: {quote(str(each))}" for each in items[:_MOST_LISTED])
    if (more := len(items) - _MOST_LISTED) > 0:
        yield f"{label}: {more:,} more, which --json lists"


def _places(causes: Sequence[Change], quote: Quote) -> Iterator[str]:
    for cause in causes[:_MOST_LISTED]:
        place = [f"at {quote(cause.line)}"] if cause.line else []
        place += [f"in {quote(cause.function)}"] if cause.function and cause.function != cause.name else []
        place += [f"called from {quote(cause.called_from)}"] if cause.called_from and cause.function else []
        if place:
            yield f"Most of what {quote(cause.name)} added is {', '.join(place)}."
        if len(cause.parts) > 1:
            yield f"{quote(cause.name)} has slowed {quote(', '.join(cause.parts))}."


def remarks(explanation: Explanation, quote: Quote = str) -> Iterator[str]:
    yield from _places(explanation.causes, quote)
    yield from _listed("new", explanation.new_parts, quote)
    yield from _listed("removed", explanation.removed_parts, quote)
    yield from _listed("count a step", explanation.counts, quote)
    yield from _listed("config", explanation.config, quote)
    yield from _listed("version", explanation.versions, quote)
    yield limit_sentence(explanation)
    if explanation.speed is None and explanation.unprofiled_step_s:
        yield f"Without the profiler a step takes {quantity(explanation.unprofiled_step_s, 's')}."
    if explanation.speed is None and (more := len(explanation.syncs or ()) - 2 * _MOST_ROWS) > 0:
        yield f"--json lists {more:,} more lines that synchronize."
    if explanation.syncs is None:
        yield "note: Synchronizations were not counted."
    if not explanation.is_settled:
        yield f"note: {plural(explanation.pairs, 'pair')} leave it in doubt. Raise --max_pairs or --duration."
    yield from (f"note: {quote(note)}" for note in explanation.notes)
