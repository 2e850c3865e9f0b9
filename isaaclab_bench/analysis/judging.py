"""The verdict on one metric of one workload."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from isaaclab_bench.analysis.intervals import Sample, difference_margin, mean_margin

Verdict = Literal["regression", "improvement", "unchanged", "inconclusive", "not_comparable"]

ALPHA = 0.01
"""The chance that any of a comparison's deciding intervals misses. Half of it lies on the side of a false alarm."""
MOST_REPEATS = 1000
_FEWEST_USEFUL_RUNS = 3


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    baseline: float
    candidate: float
    ratio: float | None
    low: float | None = None
    high: float | None = None
    more_repeats: int | None = None


@dataclass(frozen=True)
class _Scale:
    """Ratios of positive figures are judged as differences of logarithms. A reward can be 0 or less, so its change
    is taken relative to the size of the baseline's mean."""

    size: float | None

    def inward(self, values: Sequence[float]) -> list[float]:
        return [math.log(value) if self.size is None else value / self.size for value in values]

    def outward(self, value: float) -> float:
        return math.exp(min(value, 700)) if self.size is None else value * self.size

    def ratio(self, difference: float) -> float:
        return self.outward(difference) if self.size is None else 1 + difference


def verdict_of(ratio: float, low: float, high: float, threshold: float, *, higher_is_better: bool) -> Verdict:
    if high < 1 and ratio <= 1 - threshold:
        return "regression" if higher_is_better else "improvement"
    if low > 1 and ratio >= 1 + threshold:
        return "improvement" if higher_is_better else "regression"
    return "unchanged" if low > 1 - threshold and high < 1 + threshold else "inconclusive"


def _margin_with_more(
    before: list[float], after: list[float], alpha: float, paired: bool
) -> Callable[[int], float | None]:
    """The margin if each side had that many more runs, with the spread that it has now."""
    if paired:
        changes = Sample.of([new - old for old, new in zip(before, after, strict=True)])
        return lambda more: mean_margin(replace(changes, count=changes.count + more), alpha)
    sides = Sample.of(before), Sample.of(after)
    widest = max(side.variance for side in sides)

    def margin(more: int) -> float | None:
        first, second = (
            Sample(side.count + more, side.mean, side.variance if side.count > 1 else widest) for side in sides
        )
        return difference_margin(first, second, alpha)

    return margin


def judge(
    baseline: Sequence[float],
    candidate: Sequence[float],
    *,
    threshold: float,
    alpha: float = ALPHA,
    higher_is_better: bool = True,
    is_signed: bool = False,
    paired: bool = False,
) -> Judgement:
    """With `paired`, the n-th values of the two sides were measured next to each other."""
    is_signed = is_signed or min(*baseline, *candidate) <= 0
    if is_signed and not Sample.of(baseline).mean:
        return Judgement("not_comparable", 0.0, Sample.of(candidate).mean, None)
    scale = _Scale(abs(Sample.of(baseline).mean) if is_signed else None)
    before, after = scale.inward(baseline), scale.inward(candidate)
    old, new = Sample.of(before).mean, Sample.of(after).mean
    means = scale.outward(old), scale.outward(new)
    margin_with = _margin_with_more(before, after, alpha, paired)

    def judged(more: int) -> Judgement:
        ratio, margin = scale.ratio(new - old), margin_with(more)
        if margin is None or not math.isfinite(margin):
            return Judgement("inconclusive", *means, ratio, more_repeats=_FEWEST_USEFUL_RUNS - 1)
        low, high = scale.ratio(new - old - margin), scale.ratio(new - old + margin)
        return Judgement(
            verdict_of(ratio, low, high, threshold, higher_is_better=higher_is_better), *means, ratio, low, high
        )

    now = judged(0)
    if now.verdict != "inconclusive" or now.low is None:
        return now
    more = bisect.bisect_left(
        range(MOST_REPEATS + 1), True, lo=1, key=lambda more: judged(more).verdict != "inconclusive"
    )
    return replace(now, more_repeats=more if more <= MOST_REPEATS else None)
