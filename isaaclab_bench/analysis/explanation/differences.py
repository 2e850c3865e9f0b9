"""What else differs between two profiled sides: counts, config values and settings."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterator

from isaaclab_bench._text import quantity
from isaaclab_bench.analysis.explanation.costs import Side, short_name
from isaaclab_bench.schema import HostSync
from isaaclab_bench.schema.workload import Difference

_ABSENT = "not set"
_TOLERANCE = 0.01


def _difference(name: str, old: float, new: float) -> Iterator[Difference]:
    if not math.isclose(old, new, rel_tol=_TOLERANCE) and quantity(old) != quantity(new):
        yield Difference(name, quantity(old), quantity(new))


def count_differences(baseline: Side, candidate: Side) -> Iterator[Difference]:
    """Syncs are matched by function and call, since an edit moves the lines."""
    grouped: defaultdict[tuple[str, str, str], tuple[list[HostSync], list[HostSync]]] = defaultdict(lambda: ([], []))
    if baseline.syncs is not None and candidate.syncs is not None:
        for at, syncs in ((1, candidate.syncs), (0, baseline.syncs)):
            for each in syncs:
                grouped[each.part, short_name(each.function), each.call][at].append(each)
    for (_, _, call), (old, new) in grouped.items():
        name = f"syncs ({call}) at {', '.join(dict.fromkeys(each.source for each in new or old))}"
        yield from _difference(name, *(sum(each.per_step for each in side) for side in (old, new)))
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
