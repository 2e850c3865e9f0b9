"""Finds which of the baseline's workloads the candidate ran too."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from isaaclab_bench.schema.workload import HARDWARE, Workload

# The same work was done, but on another machine or under another clock.
_CIRCUMSTANCES = frozenset((*HARDWARE, "timing", "kernel_caches"))


@dataclass
class Matching:
    pairs: list[tuple[Workload, Workload]] = field(default_factory=list)
    incomparable: list[tuple[Workload, Workload]] = field(default_factory=list)
    """Each stands with the candidate's workload that is most like it."""
    missing: list[Workload] = field(default_factory=list)
    new: list[Workload] = field(default_factory=list)


def mismatches(old: Workload, new: Workload, allowed: Collection[str]) -> set[str]:
    return {difference.name for difference in old.differences(new) if difference.name not in allowed}


def _nearest(old: Workload, others: Iterable[Workload], allowed: Collection[str]) -> Workload | None:
    def distance(new: Workload) -> tuple[bool, int]:
        return new.kind != old.kind, len(mismatches(old, new, allowed) - _CIRCUMSTANCES)

    return min(others, key=distance, default=None)


class _Index:
    """Narrows the search, so that a sweep's thousands of workloads are not each held against all others."""

    def __init__(self, workloads: Iterable[Workload], allowed: Collection[str]) -> None:
        self._names = [name for name in ("kind", "task") if name not in allowed]
        self._groups: dict[tuple[str, ...], list[Workload]] = {}
        for workload in workloads:
            self._groups.setdefault(self._key(workload), []).append(workload)

    def _key(self, workload: Workload) -> tuple[str, ...]:
        return tuple(getattr(workload, name) for name in self._names)

    def near(self, workload: Workload) -> list[Workload]:
        return self._groups.get(self._key(workload), [])


def match(baseline: Collection[Workload], candidate: Collection[Workload], allowed: Collection[str]) -> Matching:
    found, index, unmatched = Matching(), _Index(candidate, allowed), []
    for old in baseline:
        partners = [old] if old in candidate else [new for new in index.near(old) if not mismatches(old, new, allowed)]
        found.pairs += [(old, new) for new in partners]
        unmatched += [old] * (not partners)
    compared = _Index((old for old, _ in found.pairs), allowed)
    for old in unmatched:
        if any(mismatches(old, other, allowed) <= _CIRCUMSTANCES for other in compared.near(old)):
            continue  # The baseline has it from several machines, and one of them is the candidate's.
        nearest = _nearest(old, index.near(old) or candidate, allowed)
        if nearest is not None and (not found.pairs or mismatches(old, nearest, allowed) <= _CIRCUMSTANCES):
            found.incomparable.append((old, nearest))
        else:
            found.missing.append(old)
    seen = {new for _, new in (*found.pairs, *found.incomparable)}
    found.new = [new for new in candidate if new not in seen]
    return found
