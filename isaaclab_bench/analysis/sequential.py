"""When an A/B test looks at its pairs. Each look is another chance of a false alarm, so they share one risk."""

from __future__ import annotations

from isaaclab_bench.analysis.judging import ALPHA

FEWEST_PAIRS = 4


def looks(max_pairs: int) -> list[int]:
    """The pair counts 4, 6, 8, 12, 16, 24 and so on, and the last. All are even, so that the orders are balanced."""
    counts = sorted(base * 2**doubling for base in (FEWEST_PAIRS, 6) for doubling in range(max_pairs.bit_length()))
    return [*(count for count in counts if count < max_pairs), max_pairs]


def alpha_per_look(max_pairs: int) -> float:
    """A look that the time budget forces takes the place of the last one."""
    return ALPHA / len(looks(max_pairs))
