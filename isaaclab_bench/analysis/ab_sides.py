"""Finds the sides of A/B tests among stored runs."""

from __future__ import annotations

from collections.abc import Sequence

from isaaclab_bench.analysis.ab_place import SIDES
from isaaclab_bench.analysis.runs import Run


def is_one_test(runs: Sequence[Run]) -> bool:
    """Whether they are both sides of one A/B test, and nothing else."""
    places = {run.ab and (run.ab.test, run.ab.side) for run in runs}
    return bool(runs and runs[0].ab and places == {(runs[0].ab.test, side) for side in SIDES})


def in_pairs(baseline: Sequence[Run], candidate: Sequence[Run]) -> tuple[list[Run], list[Run]] | None:
    """Each side in the order of the pairs. None unless they are whole, completed pairs of one A/B test."""
    runs = [*baseline, *candidate]
    if not is_one_test(runs) or any(run.status != "completed" for run in runs):
        return None
    old, new = ({run.ab.pair: run for run in side if run.ab} for side in (baseline, candidate))
    is_unmixed = all(len({run.ab.side for run in side if run.ab}) == 1 for side in (baseline, candidate))
    if not is_unmixed or old.keys() != new.keys() or len(runs) != 2 * len(old):
        return None
    return [old[pair] for pair in sorted(old)], [new[pair] for pair in sorted(old)]
