"""Ranks the parts of two sides by added time, and names those that are beyond doubt. One pair is one sample."""

from __future__ import annotations

import math
import operator
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from isaaclab_bench.analysis.explanation.blame import Blame, Blamer, sum_by_pair
from isaaclab_bench.analysis.explanation.costs import Side
from isaaclab_bench.analysis.explanation.result import Change, Speed
from isaaclab_bench.analysis.intervals import Sample, mean_margin
from isaaclab_bench.measure.parts import UNATTRIBUTED
from isaaclab_bench.schema.step_tree import step_seconds

_FALSE_CLAIM_RISK = 0.04
"""With identical sides, any part is called slower or faster at most this often. Only the slower half are causes."""
_SMALLEST_CHANGE = 0.01
"""This share of the baseline's step is the least that counts."""
NOTABLE_CHANGE = 0.05

_SHOWN_RISK = 0.05
_WIDEST_SETTLED_MARGIN = 0.15
_PAIRS_TO_FIND_A_FUNCTION = 8
_MOST = 0.5


def _margin(sample: Sample, risk: float) -> float:
    margin = mean_margin(sample, risk)
    assert margin is not None, "there are two pairs or more"
    return margin


def _with_place(change: Change, blame: Blame) -> Change:
    return replace(change, function=blame.function, line=blame.line, called_from=blame.called_from)


class Pairing:
    """The n-th runs of the two sides are a pair. `analyses` counts the interim analyses."""

    def __init__(self, baseline: Side, candidate: Side, analyses: int) -> None:
        self._baseline, self._candidate = baseline, candidate
        self._risk = _FALSE_CLAIM_RISK / analyses
        self._smallest_s = _SMALLEST_CHANGE * baseline.step_s
        self._added = {
            name: self._added_to(name)
            for name in {**candidate.parts, **baseline.parts}
            if any((*baseline.own_seconds(name), *candidate.own_seconds(name)))
        }
        # A part that is smaller than the least change on both sides cannot be named, and so takes none of the risk.
        self._tested = sum(
            max(statistics.fmean(side.own_seconds(name)) for side in (baseline, candidate)) >= self._smallest_s
            for name in self._added
        )
        self.changes = sorted(map(self._of_part, self._added), key=lambda each: -each.added_seconds_per_step)
        self.causes = sorted(self._causes(), key=lambda each: -each.added_seconds_per_step)

    def _added_to(self, part: str) -> list[float]:
        """Work takes longer in a pair during which the machine is slow, and a wait does not. So each pair's change is
        brought to the mean speed of the machine, if the pairs then agree better."""
        old, new = (side.own_seconds(part) for side in (self._baseline, self._candidate))
        added = [after - before for before, after in zip(old, new, strict=True)]
        speeds = (self._baseline.step_s / step_seconds(each) for each in self._baseline.profiles)
        levelled = [each * speed for each, speed in zip(added, speeds, strict=True)]
        shift = statistics.fmean(added) - statistics.fmean(levelled)
        return min(added, [each + shift for each in levelled], key=statistics.variance)

    def _change(self, name: str, source: str | None, added: Sequence[float], seconds: float) -> Change:
        sample = Sample.of(added)
        margin = _margin(sample, _SHOWN_RISK)
        old, new = (side.syncs_in([name]) for side in (self._baseline, self._candidate))
        change = Change(name, source, sample.mean, sample.mean - margin, sample.mean + margin, True, seconds)
        return replace(change, baseline_syncs=old, syncs_per_step=new)

    def _is_certain(self, part: str) -> bool:
        """A part that has grown many times over shows best in its ratios. They share the risk with the differences."""
        old, new = (side.own_seconds(part) for side in (self._baseline, self._candidate))
        samples = [Sample.of(self._added[part])]
        if abs(samples[0].mean) <= self._smallest_s:
            return False
        if all(old) and all(new):
            samples.append(Sample.of([math.log(after / before) for before, after in zip(old, new, strict=True)]))
        elif (all(old) or all(new)) and not (any(old) and any(new)):
            return True  # Only one side has it.
        risk = self._risk / max(self._tested, 1) / len(samples)
        return any(abs(each.mean) > _margin(each, risk) for each in samples)

    def _of_part(self, name: str) -> Change:
        part = self._candidate.parts.get(name) or self._baseline.parts[name]
        change = self._change(name, part.source, self._added[name], statistics.fmean(self._candidate.own_seconds(name)))
        return replace(
            change, is_certain=self._is_certain(name), is_new=name not in self._baseline.parts, parts=(name,)
        )

    def _of_function(self, function: str, by_part: dict[str, Blame]) -> Change:
        """It gets its share of each part's timed change, since the samples themselves run slower."""
        shares = (map(operator.mul, blame.shares, self._added[part]) for part, blame in by_part.items())
        seconds = sum(leaf.seconds for leaf in self._candidate.leaves if function in leaf.functions)
        added = sum_by_pair(shares)
        change = self._change(function, self._candidate.source_of(function), added, seconds)
        is_new = all(blame.is_new for blame in by_part.values())
        change = replace(change, is_new=is_new, parts=tuple(by_part))
        # Samples of other steps can give it less time than the timers saw it gain.
        change = replace(change, seconds_per_step=max(seconds, change.added_seconds_per_step))
        return _with_place(change, next(iter(by_part.values())))

    def _causes(self) -> Iterator[Change]:
        """A function is the cause where no part holds its time, and where it has slowed several parts."""
        blamer = Blamer(self._baseline, self._candidate)
        slower = [each for each in self.changes if each.is_certain and each.added_seconds_per_step > 0]
        blames = {each.name: blamer.blame(each.name, each.added_seconds_per_step) for each in slower}
        spread: defaultdict[str, dict[str, Blame]] = defaultdict(dict)
        for part in (each.name for each in slower if not each.is_new):
            for blame in blames[part]:
                spread[blame.function][part] = blame
        named = {name: by_part for name, by_part in spread.items() if len(by_part) > 1 or UNATTRIBUTED in by_part}
        found = [self._of_function(name, by_part) for name, by_part in named.items()]
        for change in slower:
            left = [each for each in blames[change.name] if change.name not in named.get(each.function, ())]
            share = 1 - sum(each.share for each in blames[change.name] if each not in left)
            added, low, high = (share * each for each in (change.added_seconds_per_step, change.low, change.high))
            rest = replace(change, added_seconds_per_step=added, low=low, high=high)
            found.append(_with_place(rest, left[0]) if left and left[0].share > _MOST * share else rest)
        return (each for each in found if each.added_seconds_per_step > self._smallest_s)

    def speed(self) -> Speed:
        old, new = (list(map(step_seconds, side.profiles)) for side in (self._baseline, self._candidate))
        old_envs, new_envs = (side.runs[0].workload.num_envs or 1 for side in (self._baseline, self._candidate))
        logs = Sample.of([math.log(new_envs * a / (old_envs * b)) for a, b in zip(old, new, strict=True)])
        margin = _margin(logs, _SHOWN_RISK)
        least = margin if any(each.is_certain for each in self.changes) else _margin(logs, self._risk)
        low, ratio, high = (math.exp(min(logs.mean + each, 700)) for each in (-margin, 0, margin))
        added_s = self._candidate.step_s - self._baseline.step_s
        return Speed(ratio, low, high, abs(logs.mean) > max(least, _SMALLEST_CHANGE), added_s)

    def is_settled(self) -> bool:
        """The first cause is known well, and no part that is still in doubt could be a notable one ahead of it."""
        first = self.causes[0] if self.causes else None
        added_s = first.added_seconds_per_step if first else 0.0
        if first and first.high - added_s > _WIDEST_SETTLED_MARGIN * added_s:
            return False
        if first and first.name == UNATTRIBUTED and len(self._baseline.profiles) < _PAIRS_TO_FIND_A_FUNCTION:
            return False
        largest_s = max(added_s, NOTABLE_CHANGE * self._baseline.step_s)
        return all(each.is_certain or each.high < largest_s for each in self.changes)
