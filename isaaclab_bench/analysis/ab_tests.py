"""A run's place in an A/B test, the sides and pairs among stored runs, and when a test analyses its pairs."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from isaaclab_bench.analysis.intervals import ALPHA

if TYPE_CHECKING:
    from isaaclab_bench.analysis.runs import Run

SIDES = ("baseline", "candidate")
FEWEST_PAIRS = 4
WARM_UP_FOLDER = ".warm_up"

_SIDE_OPTION = "ab_side="
_is_count = re.compile("[1-9][0-9]{0,8}").fullmatch
_is_test_name = re.compile("ab_[-0-9]{10}_[-0-9]{15}_[0-9a-f]{8}").fullmatch


@dataclass(frozen=True)
class AbPlace:
    """It is kept in the bundle's labels, so that it goes wherever the file does."""

    test: str
    side: str
    pair: int | None = None
    """It counts from 1, and is None if the file does not say."""
    max_pairs: int | None = None
    """It sets the number of interim analyses, and so the risk of each."""

    def labels(self) -> dict[str, str]:
        return {f"ab_{name}": str(value) for name, value in asdict(self).items()}

    @classmethod
    def from_labels(cls, labels: Mapping[str, str]) -> AbPlace | None:
        test, side, pair, max_pairs = (labels.get(f"ab_{name}", "") for name in ("test", "side", "pair", "max_pairs"))
        if test and side in SIDES and _is_count(pair) and _is_count(max_pairs):
            return cls(test, side, int(pair), int(max_pairs))
        return None

    @classmethod
    def from_path(cls, file: Path) -> AbPlace | None:
        """Without evidence, 0.1.0 kept no labels, so only the folder tells the side."""
        side = file.resolve().parent
        if side.name in SIDES and (_is_test_name(side.parent.name) or (side.parent / WARM_UP_FOLDER).is_dir()):
            return cls(str(side.parent), side.name)
        return None


def sides_apart(runs: Sequence[Run]) -> list[Run]:
    """Two checkouts run the same workload, but a mean over both describes neither. The side becomes an option."""
    seen = {(run.ab.test, run.ab.side, run.workload) for run in runs if run.ab}

    def apart(run: Run) -> Run:
        if run.ab is None or not all((run.ab.test, side, run.workload) in seen for side in SIDES):
            return run
        options = (*(run.workload.options or ()), f"{_SIDE_OPTION}{run.ab.side}")
        return replace(run, workload=replace(run.workload, options=options))

    return list(map(apart, runs))


def _is_one_test(runs: Sequence[Run]) -> bool:
    places = {run.ab and (run.ab.test, run.ab.side) for run in runs}
    return bool(runs and runs[0].ab and places == {(runs[0].ab.test, side) for side in SIDES})


def split_sides(runs: Sequence[Run]) -> tuple[list[Run], list[Run]] | None:
    """Return the baseline and the candidate, ready to compare, if the runs are one A/B test and nothing else."""

    def without_side(run: Run) -> Run:
        options = run.workload.options and tuple(
            each for each in run.workload.options if not each.startswith(_SIDE_OPTION)
        )
        return replace(run, workload=replace(run.workload, options=options))

    if not _is_one_test(runs):
        return None
    baseline, candidate = ([without_side(run) for run in runs if run.ab and run.ab.side == side] for side in SIDES)
    return baseline, candidate


def in_pairs(baseline: Sequence[Run], candidate: Sequence[Run]) -> tuple[list[Run], list[Run]] | None:
    """Return each side in the order of the pairs, if they are whole, completed pairs of one A/B test."""
    runs = [*baseline, *candidate]
    if not _is_one_test(runs) or any(run.status != "completed" for run in runs):
        return None
    old, new = ({run.ab.pair: run for run in side if run.ab and run.ab.pair} for side in (baseline, candidate))
    is_unmixed = all(len({run.ab.side for run in side if run.ab}) == 1 for side in (baseline, candidate))
    if not is_unmixed or old.keys() != new.keys() or len(runs) != 2 * len(old):
        return None
    return [old[pair] for pair in sorted(old)], [new[pair] for pair in sorted(old)]


def interim_analyses(max_pairs: int) -> list[int]:
    """Return the pair counts 4, 6, 8, 12, 16, 24 and so on, and the last. All are even, which balances the orders."""
    counts = sorted(base * 2**doubling for base in (FEWEST_PAIRS, 6) for doubling in range(max_pairs.bit_length()))
    return [*(count for count in counts if count < max_pairs), max_pairs]


def alpha_per_analysis(max_pairs: int) -> float:
    """Each analysis is a chance of a false alarm, so they share one risk. One forced by the time is the last."""
    return ALPHA / len(interim_analyses(max_pairs))
