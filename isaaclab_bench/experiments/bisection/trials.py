"""Runs two states against each other, in the pairs of an A/B test."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from statistics import fmean, geometric_mean

from isaaclab_bench._streams import log
from isaaclab_bench._text import plural, printable, quantity
from isaaclab_bench.analysis.ab_tests import SIDES
from isaaclab_bench.analysis.comparison.criteria import Criterion
from isaaclab_bench.analysis.comparison.wording import format_change
from isaaclab_bench.analysis.explanation.result import Explanation
from isaaclab_bench.analysis.runs import versions_seen
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.ab.gate import place_of
from isaaclab_bench.experiments.ab.pairs import Contest, Limits, PairRunner, Stage
from isaaclab_bench.experiments.ab.profiles import profile_contest
from isaaclab_bench.experiments.ab.runners import Refused, runners_for
from isaaclab_bench.experiments.bisection.folder import SearchFolder, Trial
from isaaclab_bench.experiments.bisection.gauge import Values
from isaaclab_bench.experiments.bisection.search import DoesNotRun
from isaaclab_bench.experiments.bisection.states import State, States
from isaaclab_bench.experiments.common import new_folder
from isaaclab_bench.machine.distributions import normalized
from isaaclab_bench.machine.versions import DISTRIBUTION_OF_FIELD
from isaaclab_bench.workflows.listener import Listeners

_ATTEMPTS = 3


class OutOfTime(Exception):
    """The budget is spent."""


def counted(contest: Contest) -> list[Criterion]:
    """Return the metrics that the search follows: those that were named, or else the headline figure."""
    return contest.criteria.alone(contest.requests["baseline"].workflow)


def _unimported(state: State, runner: PairRunner) -> Iterator[str]:
    seen = {normalized(DISTRIBUTION_OF_FIELD.get(name, name)) for name in versions_seen(runner.runs["candidate"])}
    return (name for name, _ in state.versions if normalized(name) not in seen)


class Trials:
    def __init__(
        self,
        contest: Contest,
        limits: Limits,
        states: States,
        folder: SearchFolder,
        listeners: Listeners,
        signals: list[str],
    ) -> None:
        self._contest, self._limits, self._states, self._folder = contest, limits, states, folder
        self._listeners, self._signals = listeners, signals
        self._deadline = limits.deadline()
        self._working: set[State] = set()

    @contextmanager
    def _staged(self, sides: dict[str, State], command: str) -> Iterator[tuple[Contest, Stage]]:
        places = {side: self._states.place(side, state) for side, state in sides.items()}
        old, new = sides.values()
        with runners_for(places, self._signals) as runners:
            stage = Stage(runners, new_folder(self._folder.path, command), self._listeners, self._signals)
            try:
                yield replace(self._contest, title=f"{new.short(old)} against {old.short(new)}"), stage
            except Refused as error:
                why, tree = str(error).partition(": ")[2], places[error.side].repository
                why = why.replace(f"or in {tree}", "or in its checkout of " + tree) if tree else why
                raise DoesNotRun(sides[error.side], why) from None

    def _values(self, runner: PairRunner) -> dict[str, list[tuple[float, float]]]:
        values, metrics = {}, [each.metric for each in counted(self._contest)]
        for metric in metrics:
            pairs = [
                (old.value(metric.name), new.value(metric.name)) for old, new in zip(*runner.runs.values(), strict=True)
            ]
            if len(whole := [(old, new) for old, new in pairs if old is not None and new is not None]) == len(pairs):
                values[metric.name] = whole
        if not values:
            raise UsageError(f"These runs do not measure {' or '.join(each.name for each in metrics)}.", field="metric")
        return values

    def _pairs(self, sides: dict[str, State], is_enough: Callable[[Values], bool]) -> Trial:
        with self._staged(sides, "ab") as (contest, stage):
            runner = PairRunner(
                contest, place_of(contest, stage.folder, self._limits), stage, whole_runs=self._limits.whole_runs
            )
            while True:
                runner.run_pair()
                if failure := runner.failure():
                    side, error = failure
                    raise DoesNotRun(sides[side], str(runner.runs[side][-1].failure)) from error
                values = self._values(runner)
                if is_enough(values) or runner.count >= self._limits.max_pairs:
                    break
        unimported = list(_unimported(sides["candidate"], runner))
        return Trial(folder=stage.folder.name, values=values, notes=list(runner.notes), unimported=unimported)

    def _attempts(self, sides: dict[str, State], is_enough: Callable[[Values], bool]) -> Trial:
        """A state that has run before gets further attempts, since its failure may be an accident."""
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                return self._pairs(sides, is_enough)
            except DoesNotRun as error:
                if not self._working:
                    raise
                side, why = next(side for side in SIDES if sides[side] == error.state), str(error)
            if self._signals:
                raise KeyboardInterrupt
            if sides[side] not in self._working or attempt == _ATTEMPTS:
                break
        return Trial.model_validate({"failed_side": side, "failure": why})

    def _line(self, trial: Trial, sides: dict[str, State]) -> str:
        old, new = sides.values()
        if trial.failed_side:
            failed = new.short(old) if trial.failed_side == "candidate" else old.short(new)
            return f"{failed} does not run: {trial.failure}"
        changes = []
        for metric in (each.metric for each in counted(self._contest) if each.metric.name in trial.values):
            before, after = zip(*trial.values[metric.name], strict=True)
            if min(*before, *after) > 0:
                changes.append(f"{metric.label} {format_change(geometric_mean(after) / geometric_mean(before))}")
            else:
                old_mean, new_mean = (quantity(fmean(side), metric.unit) for side in (before, after))
                changes.append(f"{metric.label} from {old_mean} to {new_mean}")
        return f"{new.short(old)} against {old.short(new)}: {', '.join(changes)} in {plural(trial.pairs, 'pair')}"

    @staticmethod
    def key(old: State, new: State, name: str) -> str:
        return f"{old.name()} -> {new.name()}, {name}"

    def measure(self, old: State, new: State, name: str, is_enough: Callable[[Values], bool]) -> Values:
        sides = dict(zip(SIDES, (old, new), strict=True))
        if (trial := self._folder.trials.get(key := self.key(old, new, name))) is None:
            if self._working and time.monotonic() > self._deadline:
                raise OutOfTime
            trial = self._folder.trials[key] = self._attempts(sides, is_enough)
            self._folder.save()
            log(f"{printable(self._line(trial, sides))}\n")
        if trial.failed_side:
            raise DoesNotRun(sides[trial.failed_side], trial.failure)
        self._working |= {old, new}
        return trial.values

    def explain(self, old: State, new: State) -> Explanation:
        with self._staged(dict(zip(SIDES, (old, new), strict=True)), "explain") as (contest, stage):
            return profile_contest(contest, stage, self._limits, self._deadline)
