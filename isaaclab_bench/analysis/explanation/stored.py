"""Explains profiled bundles, whether they have just been made or are read later."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from isaaclab_bench.analysis.ab_tests import SIDES, AbPlace, interim_analyses
from isaaclab_bench.analysis.explanation.causes import Pairing
from isaaclab_bench.analysis.explanation.costs import Side, explain_side, profile_of
from isaaclab_bench.analysis.explanation.differences import config_differences, count_differences
from isaaclab_bench.analysis.explanation.result import Change, Explanation
from isaaclab_bench.analysis.runs import version_differences
from isaaclab_bench.measure.parts import UNATTRIBUTED
from isaaclab_bench.schema import BenchmarkBundle
from isaaclab_bench.schema.workload import is_lockstep, labels_of

_Pairs = list[tuple[BenchmarkBundle, BenchmarkBundle]]


def explain_runs(bundles: Sequence[BenchmarkBundle]) -> Explanation:
    """Explain repeats of one workload, each with a profile."""
    found = explain_side(Side(bundles))
    return replace(found, notes=(*found.notes, *[f"These are the means of {len(bundles)} runs."] * (len(bundles) > 1)))


def _innermost(names: set[str]) -> tuple[str, ...]:
    """A group that came or went with its only terms goes by those."""
    return tuple(sorted(name for name in names if not any(other.startswith(f"{name}.") for other in names)))


def explain_pairs(pairs: _Pairs, max_pairs: int) -> Explanation:
    baseline, candidate = (Side(side) for side in zip(*pairs, strict=True))
    pairing = Pairing(baseline, candidate, len(interim_analyses(max_pairs)))
    new, removed = (
        _innermost(a.parts.keys() - b.parts.keys()) for a, b in ((candidate, baseline), (baseline, candidate))
    )
    alone, how = explain_side(candidate), "in lockstep" if is_lockstep(pairs[0][1]) else "of whole runs"

    def named(change: Change) -> Change:
        is_whole = change.name == UNATTRIBUTED and not (baseline.offers_parts or candidate.offers_parts)
        return replace(change, name="step") if is_whole else change

    return replace(
        alone,
        notes=(*alone.notes, f"It rests on {len(pairs)} pairs {how}."),
        pairs=len(pairs),
        speed=pairing.speed(),
        causes=tuple(map(named, pairing.causes)),
        changes=tuple(map(named, pairing.changes)),
        new_parts=new,
        removed_parts=removed,
        counts=tuple(count_differences(baseline, candidate)),
        config=tuple(config_differences(baseline, candidate, (*new, *removed))),
        versions=version_differences(baseline.runs, candidate.runs),
        is_settled=pairing.is_settled(),
    )


def profiled_pairs(bundles: Iterable[BenchmarkBundle]) -> Iterator[tuple[_Pairs, int]]:
    """Yield the whole pairs of each comparison that has two or more, and the most that it was allowed."""
    tests: dict[tuple[str, int, int], dict[int, dict[str, BenchmarkBundle]]] = {}
    for bundle in filter(profile_of, bundles):
        if (place := AbPlace.from_labels(labels_of(bundle))) and place.pair and place.max_pairs:
            numbered = tests.setdefault((place.test, place.workload, place.max_pairs), {})
            numbered.setdefault(place.pair, {})[place.side] = bundle
    for (_, _, max_pairs), numbered in tests.items():
        pairs = [(each[SIDES[0]], each[SIDES[1]]) for _, each in sorted(numbered.items()) if len(each) == len(SIDES)]
        if len(pairs) > 1:
            yield pairs, max_pairs
