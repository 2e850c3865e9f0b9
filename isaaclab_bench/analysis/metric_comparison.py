"""Compares one metric between the runs of two sides."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.ab_place import SIDES
from isaaclab_bench.analysis.criteria import Criterion
from isaaclab_bench.analysis.judging import MOST_REPEATS, Verdict, judge
from isaaclab_bench.analysis.runs import Run
from isaaclab_bench.analysis.verdicts import MetricComparison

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
    name, measure, sides = criterion.name, criterion.measure, (baseline, candidate)
    values = [[value for run in side if (value := run.metrics.get(name)) is not None] for side in sides]
    counts, totals = [len(each) for each in values], [len(side) for side in sides]
    result = MetricComparison(
        name, measure.label, measure.unit, measure.higher_is_better, criterion.threshold, criterion.decides,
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
        higher_is_better=measure.higher_is_better,
        is_signed=name == "reward",
        paired=paired and counts == totals,
    )
    figures = dataclasses.asdict(judgement)
    if any(isinstance(value, float) and not math.isfinite(value) for value in figures.values()):
        return dataclasses.replace(result, note="it is out of range")
    return dataclasses.replace(result, **figures, note=_note(judgement.verdict, counts, judgement.more_repeats))
