"""A run's place in an A/B test, the pairs among stored runs, and when a test analyses them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from isaaclab_bench.analysis.intervals import ALPHA

if TYPE_CHECKING:
    from isaaclab_bench.analysis.runs import Run

SIDES = ("baseline", "candidate")
_is_count = re.compile("[1-9][0-9]{0,8}").fullmatch


@dataclass(frozen=True)
class AbPlace:
    test: str
    side: str
    pair: int
    """From 1."""
    max_pairs: int
    """It sets the number of looks, and so the risk of each."""

    def labels(self) -> dict[str, str]:
        return {f"ab_{name}": str(value) for name, value in asdict(self).items()}

    @classmethod
    def from_labels(cls, labels: Mapping[str, str]) -> AbPlace | None:
        test, side, pair, max_pairs = (labels.get(f"ab_{name}", "") for name in ("test", "side", "pair", "max_pairs"))
        if test and side in SIDES and _is_count(pair) and _is_count(max_pairs):
            return cls(test, side, int(pair), int(max_pairs))
        return None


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


FEWEST_PAIRS = 4


def interim_analyses(max_pairs: int) -> list[int]:
    """The pair counts 4, 6, 8, 12, 16, 24 and so on, and the last. All are even, so that the orders are balanced."""
    counts = sorted(base * 2**doubling for base in (FEWEST_PAIRS, 6) for doubling in range(max_pairs.bit_length()))
    return [*(count for count in counts if count < max_pairs), max_pairs]


def alpha_per_analysis(max_pairs: int) -> float:
    """A look that the time budget forces takes the place of the last one."""
    return ALPHA / len(interim_analyses(max_pairs))
