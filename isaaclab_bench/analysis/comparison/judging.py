"""The verdict on one metric of one workload."""

from __future__ import annotations

import bisect
import dataclasses
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from isaaclab_bench.analysis.ab_tests import SIDES
from isaaclab_bench.analysis.comparison.criteria import Criterion
from isaaclab_bench.analysis.comparison.leaks import compare_leak, leak_rates
from isaaclab_bench.analysis.comparison.rolling import Nights
from isaaclab_bench.analysis.comparison.verdicts import MetricComparison, Verdict, adjectives
from isaaclab_bench.analysis.intervals import ALPHA, Sample, difference_margin, mean_margin
from isaaclab_bench.analysis.runs import Run
from isaaclab_bench.schema.metrics import LEAKS

_PASSING_RISK = 0.05
"""A loss of exactly the threshold passes this often."""
_DOUBLE_LOSS_RISK = 0.015
"""One of twice the threshold passes at most this often. That takes a check of its own only where the noise is huge."""

_MOST_REPEATS = 1000
_FEWEST_USEFUL_RUNS = 3


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    baseline: float
    candidate: float
    ratio: float | None
    low: float | None = None
    high: float | None = None
    confidence: float | None = None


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


_Interval = Callable[[float], tuple[float, float]]
"""It returns the ratio's interval that misses with this probability, half of it at each end."""


def _verdict(
    ratio: float, interval: _Interval, threshold: float, alpha: float, analyses: int, *, higher_is_better: bool
) -> tuple[Verdict, float]:
    """Return the verdict, and the risk of the interval on which it rests. Each analysis gets a share of each risk."""

    def exceeds(value: float, size: float, *, is_loss: bool) -> bool:
        return value <= 1 - size if is_loss == higher_is_better else value >= 1 + size

    low, high = interval(claim := alpha / analyses)
    if exceeds(ratio, threshold, is_loss=True):
        return "inconclusive" if low <= 1 <= high else "regression", claim
    if exceeds(ratio, threshold, is_loss=False) and not low <= 1 <= high:
        return "improvement", claim
    passing, doubled = 2 * _PASSING_RISK / analyses, 2 * _DOUBLE_LOSS_RISK / analyses
    for risk, size in ((passing, threshold), (doubled, 2 * threshold)):
        if any(exceeds(end, size, is_loss=True) for end in interval(risk)):
            return "inconclusive", risk
    return "unchanged", passing


def _margins(before: list[float], after: list[float], more: int, *, paired: bool) -> Callable[[float], float | None]:
    """Return the margin at a risk if each side had that many more runs, with the spread that it has now."""
    if paired:
        changes = Sample.of([new - old for old, new in zip(before, after, strict=True)])
        return partial(mean_margin, replace(changes, count=changes.count + more))
    sides = Sample.of(before), Sample.of(after)
    widest = max(side.variance for side in sides)
    first, second = (
        Sample(side.count + more, side.mean, side.variance if side.count > 1 else widest) for side in sides
    )
    return partial(difference_margin, first, second)


def judge(
    baseline: Sequence[float],
    candidate: Sequence[float],
    *,
    threshold: float,
    alpha: float = ALPHA,
    analyses: int = 1,
    higher_is_better: bool = True,
    is_signed: bool = False,
    paired: bool = False,
    more: int = 0,
    nights: Nights | None = None,
) -> Judgement:
    """With `paired`, the n-th values of the two sides were measured next to each other.

    `alpha` is the risk of a claim of a regression or an improvement. `analyses` counts the interim analyses.
    With `more`, it judges as if each side had that many more runs like these. With `nights`, their samples take the
    place of the runs.
    """
    is_signed = is_signed or min(*baseline, *candidate) <= 0
    if min(len(baseline), len(candidate)) > 1 and not any([*baseline, *candidate]):
        return Judgement("unchanged", 0.0, 0.0, 1.0, 1.0, 1.0)
    if is_signed and not Sample.of(baseline).mean:
        return Judgement("not_comparable", 0.0, Sample.of(candidate).mean, None)
    scale = _Scale(abs(Sample.of(baseline).mean) if is_signed else None)
    before, after = scale.inward(baseline), scale.inward(candidate)
    if nights:
        before, after = ([Sample.of(each).mean for each in side] for side in (nights.baseline, nights.candidate))
    old, new = Sample.of(before).mean, Sample.of(after).mean
    means = scale.outward(old), scale.outward(new)
    ratio, margin_at = scale.ratio(new - old), nights.margin if nights else _margins(before, after, more, paired=paired)
    if (first := margin_at(alpha)) is None or not math.isfinite(first):
        return Judgement("inconclusive", *means, ratio)

    def interval(risk: float) -> tuple[float, float]:
        margin = margin_at(risk) or 0.0
        return scale.ratio(new - old - margin), scale.ratio(new - old + margin)

    verdict, risk = _verdict(ratio, interval, threshold, alpha, analyses, higher_is_better=higher_is_better)
    return Judgement(verdict, *means, ratio, *interval(risk), 1 - risk)


def _more_repeats(now: Judgement, judged: Callable[..., Judgement]) -> int | None:
    if now.verdict != "inconclusive":
        return None
    if now.low is None:
        return _FEWEST_USEFUL_RUNS - 1
    counts = range(_MOST_REPEATS + 1)
    more = bisect.bisect_left(counts, True, lo=1, key=lambda more: judged(more=more).verdict != "inconclusive")
    return more if more in counts else None


def _why_not(name: str, sides: Sequence[Sequence[Run]], counts: Sequence[int], *, is_headline: bool) -> str | None:
    runs = [run for side in sides for run in side]
    if not is_headline and len({run.is_ours for run in runs}) > 1:
        return "the two tools measure it differently"
    if all(name in run.targets for run in runs) and any(counts):
        return None if len({run.targets[name] for run in runs}) == 1 else "the runs have different targets"
    lacking = [side for side, count in zip(SIDES, counts, strict=True) if not count]
    return f"not measured in the {' or the '.join(lacking)}" if lacking else None


def _censored(totals: Sequence[int], counts: Sequence[int], alpha: float) -> tuple[Verdict, str]:
    """A mean over the runs that reached the target would flatter the side on which some never did."""
    from scipy.stats import fisher_exact

    note = f"reached in {counts[0]} of {totals[0]} baseline runs, and {counts[1]} of {totals[1]} candidate runs"
    if fisher_exact([[count, total - count] for count, total in zip(counts, totals, strict=True)]).pvalue > alpha:
        return "inconclusive", note
    return "regression" if counts[1] / totals[1] < counts[0] / totals[0] else "improvement", note


def _note(result: MetricComparison, *, has_spread: bool) -> str:
    counts = result.baseline_runs, result.candidate_runs
    single = [side for side, count in zip(SIDES, counts, strict=True) if count == 1 and not has_spread]
    notes = [f"one run has no spread ({' and '.join(single)})"] if single else []
    notes += ["both sides leak"] * (result.name in LEAKS)
    if result.verdict == "not_comparable":
        notes.append("the baseline's mean is 0, so there is no ratio")
    elif result.verdict == "unchanged" and result.low is not None and result.high is not None:
        gains = [(end - 1) * (1 if result.higher_is_better else -1) for end in (result.low, result.high)]
        worse, better = adjectives(result)
        if max(gains) >= result.threshold:
            notes.append(f"it may be {better}")
        elif max(gains) < 0:
            notes.append(f"{worse}, but by less than the threshold")
    return "; ".join(notes)


def compare_metric(
    criterion: Criterion,
    baseline: Sequence[Run],
    candidate: Sequence[Run],
    alpha: float,
    analyses: int | None,
    nights: Nights | None = None,
) -> MetricComparison:
    """`analyses` is that of the A/B test whose pairs the runs are, and None for runs that are no pairs."""
    metric, sides = criterion.metric, (baseline, candidate)
    name, higher_is_better = metric.name, metric.better == "higher"
    values = [[value for run in side if (value := run.value(name)) is not None] for side in sides]
    counts, totals = [len(each) for each in values], [len(side) for side in sides]
    result = MetricComparison(
        name, metric.label, metric.unit, higher_is_better, criterion.threshold, criterion.decides,
        "not_comparable", counts[0], counts[1],
    )  # fmt: skip
    if name in LEAKS:
        if settled := compare_leak(result, baseline, candidate):
            return settled
        values, nights = [leak_rates(side, name) for side in sides], None
        counts = [len(each) for each in values]
    if why := _why_not(name, sides, counts, is_headline=name == next(iter(baseline[0].metrics))):
        return dataclasses.replace(result, note=why)
    if metric.is_count and any(values[1]) and not any(values[0]):
        new = Sample.of(values[1]).mean
        return dataclasses.replace(result, verdict="regression", baseline=0.0, candidate=new, note=f"from 0 to {new:g}")
    if counts != totals and any(name in run.targets for run in baseline):
        verdict, note = _censored(totals, counts, alpha / (analyses or 1))
        return dataclasses.replace(result, verdict=verdict, note=note)
    judged = partial(
        judge,
        values[0],
        values[1],
        threshold=criterion.threshold,
        alpha=alpha,
        analyses=analyses or 1,
        higher_is_better=higher_is_better,
        is_signed=metric.is_signed,
        paired=analyses is not None and counts == totals,
        nights=None if metric.is_signed else nights,
    )
    figures = dataclasses.asdict(judgement := judged())
    if any(isinstance(value, float) and not math.isfinite(value) for value in figures.values()):
        return dataclasses.replace(result, note="it is out of range")
    result = dataclasses.replace(result, **figures, more_repeats=_more_repeats(judgement, judged))
    return dataclasses.replace(result, note=_note(result, has_spread=nights is not None))
