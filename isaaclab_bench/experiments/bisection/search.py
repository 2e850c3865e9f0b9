"""The search itself. It knows neither git nor processes.

Single pairs only steer it. Whatever it names is confirmed by a full test on fresh pairs, and what it has named must
account for the whole loss. If that fails, as after a wrong step, it searches again with more pairs.
"""

from __future__ import annotations

import contextlib
import itertools
import math
import statistics
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, Protocol, TypeVar

from isaaclab_bench.analysis.comparison.judging import Judgement
from isaaclab_bench.analysis.intervals import Sample
from isaaclab_bench.experiments.bisection.gauge import Gauge, Loss, Values

FIRST_TEST = "test 0"
MOST_SKIPPED = 12
"""A range is given up once this many of its states do not run."""

_PAIRS_BY_ROUND = (1, 2, 4)
_MOST_TIMES_THAT = 4
_SHARE_OF_A_CULPRIT = 0.4
_WORTH_A_LOOK = 0.75
_DEVIATIONS = 2
_PRECISE = 0.2
_MOST_RETRIED = 3

_State = TypeVar("_State", bound=Hashable)

Blame = Literal["culprit", "elsewhere", "known"]
Kind = Blame | Literal["hidden", "creep", "unsure", "small"]


class DoesNotRun(Exception):
    def __init__(self, state: Hashable, why: str) -> None:
        super().__init__(why)
        self.state = state


class Space(Protocol[_State]):
    def inside(self, old: _State, new: _State) -> Iterable[Sequence[_State]]:
        """Return the finer paths that this one step brings in: a merged branch, or a package's releases."""

    def blame(self, old: _State, new: _State) -> Blame:
        """Say what a loss in this step means. A `known` one is found, or was accepted, on another path."""

    def undoing(self, old: _State, later: Sequence[_State]) -> Iterable[_State]:
        """`later` starts with the state after `old`. Return those in it that seem to take that step back."""


Measure = Callable[[_State, _State, str, Callable[[Values], bool]], Values]
"""It runs pairs until they are enough, or raises `DoesNotRun`. A trial that has this name already is not run again."""


@dataclass(frozen=True)
class Finding(Generic[_State]):
    kind: Kind
    path: Sequence[_State]
    loss: Loss
    judgement: Judgement | None = None
    trial: str = ""


def _total(findings: Iterable[Finding[_State]]) -> Loss:
    return sum((each.loss for each in findings), Loss())


class Search(Generic[_State]):
    def __init__(self, space: Space[_State], measure: Measure[_State], gauge: Gauge, first: Values) -> None:
        """`first` is the test that showed a loss between the ends."""
        self._space, self._measure, self._gauge = space, measure, gauge
        self._spreads: dict[Hashable, Sample] = {}
        self._whole = self._loss(first, None)
        threshold = gauge.threshold_loss
        self.smallest = min(threshold, max(threshold / 2, _SHARE_OF_A_CULPRIT * self._whole.mean))
        """A culprit loses the threshold, or else half of it and a good part of the whole."""
        self.broken: dict[_State, str] = {}
        self.confirmed: dict[tuple[_State, _State], Finding[_State]] = {}
        self.mended: dict[_State, _State] = {}
        """Each of these lost, and was taken back by the other."""
        self.focus: Sequence[_State] = ()

    def _loss(self, values: Values, trial: Hashable) -> Loss:
        """All trials share one estimate of the noise, so that a single pair has an error too."""
        losses = self._gauge.losses(values)
        self._spreads[trial] = Sample.of(losses)
        freedom = sum(each.count - 1 for each in self._spreads.values())
        variance = sum((each.count - 1) * each.variance for each in self._spreads.values()) / freedom
        return Loss(statistics.median(losses), math.sqrt(variance / len(losses)))

    def _is_sure(self, loss: Loss) -> bool:
        is_clear = abs(loss.mean - _WORTH_A_LOOK * self.smallest) > _DEVIATIONS * loss.error
        return is_clear or loss.error < _PRECISE * self.smallest

    def _probe(self, old: _State, new: _State, round_: int, name: str = "probe") -> Loss:
        trial = old, new, f"{name} {round_}"

        def is_enough(values: Values) -> bool:
            times = len(self._gauge.losses(values)) / _PAIRS_BY_ROUND[round_]
            return times >= _MOST_TIMES_THAT or (times >= 1 and self._is_sure(self._loss(values, trial)))

        return self._loss(self._measure(*trial, is_enough), trial)

    def _test(self, kind: Kind, path: Sequence[_State], round_: int) -> Finding[_State]:
        """Return a finding of that kind if the loss between the ends is confirmed, and else a small one."""
        trial = path[0], path[-1], f"test {round_}"
        if confirmed := self.confirmed.get(trial[:2]):
            return Finding(kind, path, confirmed.loss, confirmed.judgement, confirmed.trial)
        values = self._measure(*trial, lambda values: self._gauge.is_settled(values, self.smallest))
        judgement = self._gauge.judged(values, self.smallest)
        is_confirmed = judgement.verdict == "regression"
        finding = Finding(kind if is_confirmed else "small", path, self._loss(values, trial), judgement, trial[2])
        if is_confirmed:
            self.confirmed[trial[:2]] = finding
        return finding

    def _next_to_try(self, path: Sequence[_State]) -> int | None:
        """Broken states come in stretches, so this is the middle of the longest stretch that is not known as broken."""
        known = [0, *(at for at, state in enumerate(path) if state in self.broken), len(path) - 1]
        start, end = max(itertools.pairwise(known), key=lambda ends: (ends[1] - ends[0], -abs(sum(ends) - len(path))))
        return (start + end) // 2 if end - start > 1 and len(known) - 2 < MOST_SKIPPED else None

    def _split(self, path: Sequence[_State], round_: int) -> tuple[int, Loss] | None:
        """Return a state in between that runs, and the loss up to it."""
        untried = ((at, "probe") for at in iter(lambda: self._next_to_try(path), None))
        again = ((at, "retry") for at in range(1, len(path) - 1) if len(path) - 2 <= _MOST_RETRIED)
        for at, name in itertools.chain(untried, again):
            try:
                loss = self._probe(path[0], path[at], round_ * (name == "probe"), name)
            except DoesNotRun as error:
                if error.state != path[at]:
                    raise
                self.broken[path[at]] = str(error)
            else:
                self.broken.pop(path[at], None)
                return at, loss
        return None

    def _within(self, branch: Sequence[_State], round_: int) -> list[Finding[_State]]:
        try:
            whole = self._test("unsure", branch, round_)
        except DoesNotRun as error:
            self.broken |= {state: str(error) for state in branch if state == error.state}
            return []
        found = self._account_for(branch, whole.loss) if whole.kind != "small" else []
        return [each for each in found if each.kind != "known"]

    def _step(self, step: Sequence[_State], loss: Loss, round_: int) -> list[Finding[_State]]:
        found = []
        for inner in self._space.inside(*step):
            if (inner[0], inner[-1]) == tuple(step):
                return self._account_for(inner, loss)
            found += self._within(inner, round_)
        return found or [self._test(self._space.blame(*step), step, round_)]

    def _explore(self, path: Sequence[_State], loss: Loss, round_: int) -> list[Finding[_State]]:
        if loss.mean < _WORTH_A_LOOK * self.smallest:
            return [Finding("small", path, loss)]
        self.focus = path
        if len(path) == 2:
            return self._step(path, loss, round_)
        if (split := self._split(path, round_)) is None:
            return [self._test("hidden", path, round_)]
        at, first = split
        second = loss - first
        if round_ or not self._is_sure(second):
            second = self._probe(path[at], path[-1], round_)
        return [*self._explore(path[: at + 1], first, round_), *self._explore(path[at:], second, round_)]

    def _is_creep(self, small: Sequence[Finding[_State]], rest: Loss) -> bool:
        """The pieces must add up to the loss, and each must be known to be too small for a culprit."""
        missing = rest - _total(small)
        adds_up = missing.mean < min(max(self.smallest / 2, _DEVIATIONS * missing.error), rest.mean / 2)
        return len(small) > 1 and adds_up and all(self._is_sure(each.loss) for each in small)

    def _span(self, path: Sequence[_State], small: Sequence[Finding[_State]]) -> Sequence[_State]:
        """Leave out the pieces at both ends that lose nothing."""
        losing = [each.path for each in small if each.loss.mean > each.loss.error] or [path]
        return path[path.index(losing[0][0]) : path.index(losing[-1][-1]) + 1]

    def _rounds(self, path: Sequence[_State], whole: Loss) -> list[Finding[_State]]:
        for round_ in range(len(_PAIRS_BY_ROUND)):
            found = self._explore(path, whole, round_)
            named, small = (
                [each for each in found if (each.kind == "small") == is_small] for is_small in (False, True)
            )
            rest = whole - _total(named)
            if rest.mean - _DEVIATIONS * rest.error * bool(named) < self.smallest:
                return named
            if round_ and self._is_creep(small, rest):
                return [*named, Finding("creep", self._span(path, small), rest)]
        return [*named, Finding("unsure", path, rest)]

    def _mended_at(self, culprit: Finding[_State], path: Sequence[_State]) -> int | None:
        """Return the index of the state that takes the culprit back, if the loss goes with it."""
        if culprit.kind != "culprit" or culprit.path[1] not in path:
            return None
        for state in self._space.undoing(culprit.path[0], path[path.index(culprit.path[1]) :]):
            with contextlib.suppress(DoesNotRun):
                if self._test("known", (state, path[path.index(state) - 1]), 0).kind != "small":
                    return path.index(state)
        return None

    def _account_for(self, path: Sequence[_State], whole: Loss) -> list[Finding[_State]]:
        """A loss that was mended is not the one at the end. That one lies before or after the mending."""
        found = self._rounds(path, whole)
        for number, each in enumerate(found):
            if (at := self._mended_at(each, path)) is not None:
                del self.confirmed[each.path[0], each.path[1]]
                self.mended[each.path[1]] = path[at]
                pieces = (piece for piece in (path[path.index(each.path[1]) : at], path[at:]) if len(piece) > 1)
                return [*found[:number], *(later for piece in pieces for later in self._within(piece, 0))]
        return found

    def findings(self, path: Sequence[_State]) -> list[Finding[_State]]:
        return self._account_for(path, self._whole) or [Finding("unsure", path, self._whole)]
