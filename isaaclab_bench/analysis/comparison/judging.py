"""The verdict on one metric of one workload."""

from __future__ import annotations

import bisect
import dataclasses
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.ab_tests import SIDES
from isaaclab_bench.analysis.comparison.criteria import Criterion
from isaaclab_bench.analysis.comparison.verdicts import MetricComparison, Verdict
from isaaclab_bench.analysis.intervals import ALPHA, Sample, difference_margin, mean_margin
from isaaclab_bench.analysis.runs import Run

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
        ratio = self.outward(difference) if self.size is None else 1 + difference
        return float(f"{ratio:.13g}")  # A count that grows from 100 to 101 has grown by 1%, and not by a hair less.


def verdict_of(ratio: float, low: float, high: float, threshold: float, *, higher_is_better: bool) -> Verdict:
    if high < 1 and ratio <= 1 - threshold:
        return "regression" if higher_is_better else "improvement"
    if low > 1 and ratio >= 1 + threshold:
        return "improvement" if higher_is_better else "regression"
    return "unchanged" if low > 1 - threshold and high < 1 + threshold else "inconclusive"


def _margin_with_more(
    before: list[float], after: list[float], alpha: float, paired: bool
) -> Callable[[int], float | None]:
    """Return the margin if each side had that many more runs, with the spread that it has now."""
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
    if min(len(baseline), len(candidate)) > 1 and not any([*baseline, *candidate]):
        return Judgement("unchanged", 0.0, 0.0, 1.0, 1.0, 1.0)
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


_TIME_TO_SUCCESS = "time_to_success_s"


def _why_not(name: str, sides: Sequence[Sequence[Run]], counts: Sequence[int], *, is_headline: bool) -> str | None:
    runs = [run for side in sides for run in side]
    if not is_headline and len({run.is_ours for run in runs}) > 1:
        return "the two tools measure it differently"
    if name == _TIME_TO_SUCCESS and all(run.target for run in runs) and any(counts):
        return None if len({run.target for run in runs}) == 1 else "the runs have different targets"
    lacking = [side for side, count in zip(SIDES, counts, strict=True) if not count]
    return f"not measured in the {' or the '.join(lacking)}" if lacking else None


def _censored(totals: Sequence[int], counts: Sequence[int], alpha: float) -> tuple[Verdict, str]:
    """A mean over the runs that reached the target would flatter the side on which some never did."""
    from scipy.stats import fisher_exact

    note = f"reached in {counts[0]} of {totals[0]} baseline runs, and {counts[1]} of {totals[1]} candidate runs"
    if fisher_exact([[count, total - count] for count, total in zip(counts, totals, strict=True)]).pvalue > alpha:
        return "inconclusive", note
    return "regression" if counts[1] / totals[1] < counts[0] / totals[0] else "improvement", note


def _note(verdict: Verdict, counts: Sequence[int], more_repeats: int | None) -> str:
    single = [side for side, count in zip(SIDES, counts, strict=True) if count == 1]
    notes = [f"one run has no spread ({' and '.join(single)})"] if single else []
    if verdict == "not_comparable":
        notes.append("the baseline's mean is 0, so there is no ratio")
    elif verdict == "inconclusive" and more_repeats:
        about = "at least" if len(single) == 2 else "about"
        notes.append(f"{about} {plural(more_repeats, 'more run')} a side would settle it")
    elif verdict == "inconclusive":
        notes.append(f"so near the threshold that {MOST_REPEATS:,} more runs would not settle it")
    return "; ".join(notes)


def compare_metric(
    criterion: Criterion, baseline: Sequence[Run], candidate: Sequence[Run], alpha: float, *, paired: bool
) -> MetricComparison:
    metric, sides = criterion.metric, (baseline, candidate)
    name, higher_is_better = metric.name, metric.better == "higher"
    values = [[value for run in side if (value := run.value(name)) is not None] for side in sides]
    counts, totals = [len(each) for each in values], [len(side) for side in sides]
    result = MetricComparison(
        name, metric.label, metric.unit, higher_is_better, criterion.threshold, criterion.decides,
        "not_comparable", counts[0], counts[1],
    )  # fmt: skip
    if why := _why_not(name, sides, counts, is_headline=name == next(iter(baseline[0].metrics))):
        return dataclasses.replace(result, note=why)
    if name == _TIME_TO_SUCCESS and counts != totals:
        verdict, note = _censored(totals, counts, alpha)
        return dataclasses.replace(result, verdict=verdict, note=note)
    judgement = judge(
        values[0],
        values[1],
        threshold=criterion.threshold,
        alpha=alpha,
        higher_is_better=higher_is_better,
        is_signed=metric.is_signed,
        paired=paired and counts == totals,
    )
    figures = dataclasses.asdict(judgement)
    if any(isinstance(value, float) and not math.isfinite(value) for value in figures.values()):
        return dataclasses.replace(result, note="it is out of range")
    return dataclasses.replace(result, **figures, note=_note(judgement.verdict, counts, judgement.more_repeats))
