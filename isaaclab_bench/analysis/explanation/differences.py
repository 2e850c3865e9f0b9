"""What else differs between two profiled sides: counts, config values and settings."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from isaaclab_bench._text import quantity
from isaaclab_bench.analysis.explanation.costs import Side
from isaaclab_bench.schema import HostSync
from isaaclab_bench.schema.workload import Difference

_ABSENT = "not set"
_TOLERANCE = 0.01


def _difference(name: str, old: float, new: float) -> Iterator[Difference]:
    if not math.isclose(old, new, rel_tol=_TOLERANCE) and quantity(old) != quantity(new):
        yield Difference(name, quantity(old), quantity(new))


def _by_line(syncs: Iterable[HostSync]) -> dict[tuple[str, str, str], list[HostSync]]:
    """An edit moves the lines below it, so they go by their text."""
    grouped: defaultdict[tuple[str, str, str], list[HostSync]] = defaultdict(list)
    for each in syncs:
        grouped[each.part, each.call, each.line_digest or each.source].append(each)
    return grouped


def _sync_differences(before: Sequence[HostSync], after: Sequence[HostSync]) -> Iterator[Difference]:
    """Yield the most added first. A line that was only reworded leaves the count of its part and call as it was."""

    def total(syncs: Iterable[HostSync], *wanted: str) -> float:
        return math.fsum(each.per_step for each in syncs if not wanted or (each.part, each.call) == wanted)

    old, new = _by_line(before), _by_line(after)
    for key in sorted({**new, **old}, key=lambda key: total(old[key]) - total(new[key])):
        if not math.isclose(total(before, *key[:2]), total(after, *key[:2])):
            name = f"syncs ({key[1]}) at {', '.join(each.source for each in new[key] or old[key])}"
            yield from _difference(name, total(old[key]), total(new[key]))


def count_differences(baseline: Side, candidate: Side) -> Iterator[Difference]:
    if baseline.syncs is not None and candidate.syncs is not None:
        yield from _sync_differences(baseline.syncs, candidate.syncs)
    for part in candidate.parts:
        if (before := baseline.calls(part)) is not None and (after := candidate.calls(part)) is not None:
            yield from _difference(f"calls of {part}", before, after)


def config_differences(baseline: Side, candidate: Side, said: Collection[str]) -> Iterator[Difference]:
    """A value counts if it differs in every pair. Those of the parts in `said`, new or removed, are left out."""
    yield from baseline.runs[0].workload.differences(candidate.runs[0].workload)
    pairs = [(old.config, new.config) for old, new in zip(baseline.profiles, candidate.profiles, strict=True)]
    for key in {**pairs[0][1], **pairs[0][0]}:
        values = {(old.get(key, _ABSENT), new.get(key, _ABSENT)) for old, new in pairs}
        is_steady, both = len(values) == 1, values.pop()  # A temporary folder changes from run to run.
        is_said = _ABSENT in both and any(f"{key}.".startswith(f"{part}.") for part in said)
        if is_steady and both[0] != both[1] and not is_said:
            yield Difference(key, *both)
