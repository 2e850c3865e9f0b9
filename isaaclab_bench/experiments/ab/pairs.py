"""The pairs of one workload: in lockstep where that is possible, and else as whole runs."""

from __future__ import annotations

import dataclasses
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from isaaclab_bench._streams import log
from isaaclab_bench._text import plural, printable, printable_lines
from isaaclab_bench.analysis.ab_tests import FEWEST_PAIRS, SIDES, WARM_UP_FOLDER, AbPlace, Pairs
from isaaclab_bench.analysis.comparison.criteria import Criteria
from isaaclab_bench.analysis.comparison.wording import format_change
from isaaclab_bench.analysis.runs import Run, run_of
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.ab.lockstep import (
    LONGEST_DEFAULT_S,
    SHORTEST_DEFAULT_S,
    Length,
    LockstepPair,
    NoLockstep,
    require_room,
)
from isaaclab_bench.experiments.ab.runners import Outcome, Ready, Runner
from isaaclab_bench.measure.growth import LONG_ENOUGH_S
from isaaclab_bench.options.option import check_int
from isaaclab_bench.options.requests import MOST_COUNTED_STEPS, BenchmarkRequest, SteppedRequest, asks_for_diagnostic
from isaaclab_bench.options.values import request_data
from isaaclab_bench.processes.signals import describe_interrupt
from isaaclab_bench.schema import check_path, parse_bundle
from isaaclab_bench.schema.metrics import GPU_LEAK, LEAKS, SYNCS
from isaaclab_bench.schema.workload import MODE_LABEL
from isaaclab_bench.workflows.listener import Listener, Listeners, NoticesOnce
from isaaclab_bench.workflows.preparation import prepare, with_seed_offset, with_steps_to_tell
from isaaclab_bench.workflows.run import BenchmarkError, BenchmarkInterrupted, BenchmarkResult

DEFAULT_MAX_PAIRS = 16
_ABANDONED_FOLDER = ".lockstep"

_SHORTEST_SAMPLING_S, _LONGEST_SAMPLING_S = 0.5, 1.0
_SAMPLED_TURN_S = 0.01  # The sampler starts anew for each turn.


def _gates_leaks(criteria: Criteria) -> bool:
    return not LEAKS.keys().isdisjoint(criteria.deciding)


def _fit_for(criteria: Criteria, request: BenchmarkRequest, *, sets_length: bool) -> BenchmarkRequest:
    """Return a request that measures what is to decide."""
    if isinstance(request, SteppedRequest) and SYNCS in criteria.deciding:
        request = dataclasses.replace(request, count_syncs=True)
    if _gates_leaks(criteria) and not request.output.evidence:
        raise UsageError("Memory growth is kept in the evidence, which --no_evidence leaves out.", field="evidence")
    return with_steps_to_tell(request) if _gates_leaks(criteria) and not sets_length else request


@dataclass(frozen=True)
class Contest:
    """What the two sides run in one workload, and how that is judged."""

    title: str
    requests: Mapping[str, BenchmarkRequest]
    criteria: Criteria
    sets_length: bool
    """The user has said how long a run is."""

    @classmethod
    def of(
        cls,
        baseline: BenchmarkRequest,
        candidate: BenchmarkRequest,
        criteria: Criteria,
        *,
        sets_length: bool,
        title: str = "",
    ) -> Contest:
        baseline, candidate = (_fit_for(criteria, each, sets_length=sets_length) for each in (baseline, candidate))
        first = prepare(baseline)
        second = prepare(
            dataclasses.replace(candidate, seed=first.seed) if baseline.seed == candidate.seed else candidate
        )
        if first.workflow != second.workflow or asks_for_diagnostic(first) != asks_for_diagnostic(second):
            raise UsageError("Both variants must run the same workflow, and both or neither as a diagnostic.")
        if any(each.in_process or each.distributed or each.output.schema_v1_output for each in (first, second)):
            raise UsageError(
                "An A/B test is many processes, so it takes none of in_process, distributed and schema_v1_output."
            )
        return cls(title or second.task, dict(zip(SIDES, (first, second), strict=True)), criteria, sets_length)

    def why_no_lockstep(self) -> str | None:
        first, second = self.requests.values()
        if not (isinstance(first, SteppedRequest) and isinstance(second, SteppedRequest)):
            return f"{first.workflow} cannot be done in turns"
        if asks_for_diagnostic(first):
            return "a diagnostic run has a schedule of its own"
        if (first.num_steps, first.duration) != (second.num_steps, second.duration):
            return "the sides differ in their length"
        if (first.count_syncs, first.profile) != (second.count_syncs, second.profile):
            return "only one side counts synchronizations, or is profiled"
        if any(name == "startup_time_s" or name.startswith("phase_") for name in self.criteria.deciding):
            return "startup is timed only with one side at a time"
        return None

    def length(self) -> Length:
        request = self.requests["baseline"]
        assert isinstance(request, SteppedRequest)
        if request.duration is not None:
            return Length(least_s=request.duration)
        if self.sets_length:
            return Length(request.num_steps)
        longest_s = LONG_ENOUGH_S if _gates_leaks(self.criteria) else LONGEST_DEFAULT_S
        return Length(request.num_steps, SHORTEST_DEFAULT_S, longest_s)

    def passes(self) -> list[Length]:
        """Return the length of each pass that a worker takes in turns: counting, the timed window and sampling."""
        request, timed = self.requests["baseline"], self.length()
        assert isinstance(request, SteppedRequest)
        counted = Length(min(request.num_steps, MOST_COUNTED_STEPS), most_s=request.duration or timed.most_s)
        if not request.profile:
            return [counted, timed] if request.count_syncs else [timed]
        sampled = Length(max(timed.steps // 3, 1), _SHORTEST_SAMPLING_S, _LONGEST_SAMPLING_S, _SAMPLED_TURN_S)
        return [counted, timed, sampled]


@dataclass(frozen=True)
class Limits:
    max_pairs: int = DEFAULT_MAX_PAIRS
    budget_s: float | None = None
    whole_runs: bool = False
    explains: bool = False
    """Further pairs profile a workload that has regressed."""

    def __post_init__(self) -> None:
        if check_int("max_pairs", self.max_pairs, FEWEST_PAIRS, 10**6) % 2:
            why = "so that each variant goes first equally often"
            raise UsageError(f"max_pairs must be even, {why}, not {self.max_pairs}.")
        if self.budget_s is not None and not self.budget_s > 0:
            raise UsageError(f"The budget must be a number of seconds above 0, not {self.budget_s}.")

    def deadline(self) -> float:
        return time.monotonic() + (self.budget_s or math.inf)


@dataclass(frozen=True)
class Stage:
    """What all workloads of a test share."""

    runners: Mapping[str, Runner]
    folder: Path
    listeners: Listeners
    signals: Sequence[str]


def _move(files: Sequence[str], folder: Path) -> tuple[str, ...]:
    """Return the new paths. Each file stays in a folder that is named after its side."""
    moved = []
    for path in map(Path, files):
        (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        moved.append(str(path.replace(folder / path.parent.name / path.name)))
    return tuple(moved)


class PairRunner:
    def __init__(self, contest: Contest, place: AbPlace, stage: Stage, *, whole_runs: bool) -> None:
        self.contest = contest
        self.notes: dict[str, None] = {}
        self.runs: dict[str, list[Run]] = {side: [] for side in SIDES}
        self.in_lockstep = not whole_runs
        self._place = place
        self._stage = stage
        self._told: set[str] = set()
        self._paths: list[str] = []
        self._is_warm = False
        if not whole_runs and (why := contest.why_no_lockstep()):
            self._give_up_lockstep(NoLockstep(why))

    @property
    def pairs(self) -> Pairs:
        return Pairs(self._place, *self.runs.values())

    @property
    def count(self) -> int:
        return min(sum(run.status == "completed" for run in side) for side in self.runs.values())

    def _give_up_lockstep(self, reason: NoLockstep) -> None:
        """The pairs so far are set aside, since the two kinds of run are never pooled."""
        _move((*self._paths, *reason.paths), self._stage.folder / _ABANDONED_FOLDER)
        self.in_lockstep, self.runs, self.notes = False, {side: [] for side in SIDES}, {}
        self.notes[f"Whole runs were used, and not lockstep: {reason}."] = None

    def _start(self, side: str, index: int, folder: Path) -> None:
        request = with_seed_offset(self.contest.requests[side], index)
        formatters = tuple(dict.fromkeys(("schema", *request.output.formatters)))
        output = dataclasses.replace(request.output, path=request.output.path.absolute(), formatters=formatters)
        labels = {**request.labels, **dataclasses.replace(self._place, side=side, pair=index + 1).labels()}
        labels[MODE_LABEL] = "lockstep" if self.in_lockstep else "whole_runs"
        request = dataclasses.replace(request, output=output, labels=labels)
        self._stage.runners[side].start(request_data(request), str(folder / side), self.in_lockstep)

    def _take(self, outcome: Outcome) -> Run:
        bundle = parse_bundle(outcome.bundle_json)
        if signals := self._stage.signals:
            result = BenchmarkResult(bundle, tuple(map(Path, outcome.paths)))
            raise BenchmarkInterrupted(f"{bundle.run.task} was {describe_interrupt(signals[0])}", result)
        if outcome.failure and outcome.failure.cause == "exception" and outcome.failure.details:
            log(printable_lines(outcome.failure.details))
        self._paths += outcome.paths
        self.notes |= dict.fromkeys(outcome.notes)
        run = run_of(bundle)
        # A bundle without evidence does not hold the cause.
        return dataclasses.replace(run, failure=run.failure or outcome.failure.message) if outcome.failure else run

    def _check_first(self, ready: Ready) -> None:
        if ready.device != "cpu" and not {"gpu_mem_peak_gb", GPU_LEAK}.isdisjoint(self.contest.criteria.deciding):
            raise NoLockstep("GPU memory is that of the whole device, which would hold both sides")
        require_room(ready)

    def _lockstep_pair(self, index: int, order: Sequence[str], listener: Listener) -> dict[str, Run]:
        def show(share: float, rates: Mapping[str, float]) -> None:
            ratio = format_change(rates["candidate"] / rates["baseline"])
            listener.advance(math.floor(100 * min(share, 1)), 100, f"{ratio} in this pair")

        runners = {side: self._stage.runners[side] for side in order}
        pair = LockstepPair(
            runners, lambda side: self._start(side, index, self._stage.folder), show, self._stage.signals
        )
        outcomes = pair.run(self.contest.passes(), None if index else self._check_first)
        runs = {side: self._take(outcome) for side, outcome in outcomes.items()}
        length = self.contest.length()
        steps = min(run.metrics["iterations"] or 0 for run in runs.values())
        if not index and all(run.status == "completed" for run in runs.values()) and steps < length.steps:
            short = f"A run had time for only about {plural(int(steps), 'step')}, and cannot see a cost that is rarer"
            self.notes[f"{short}. --num_steps or --duration makes it longer."] = None
        return runs

    def _whole_pair(self, index: int, order: Sequence[str], folder: Path) -> dict[str, Run]:
        pair = {}
        for side in order:
            self._start(side, index, folder)
            outcome = self._stage.runners[side].run_whole()
            if outcome.failure:  # A warm-up that fails or is interrupted is a result, and must not be hidden.
                outcome = dataclasses.replace(outcome, paths=_move(outcome.paths, self._stage.folder))
            pair[side] = self._take(outcome)
            if pair[side].status != "completed":
                break
        return pair

    def _run(self, listener: Listener) -> dict[str, Run]:
        if self.in_lockstep:
            try:
                return self._lockstep_pair(self.count, SIDES[::-1] if self.count % 2 else SIDES, listener)
            except NoLockstep as reason:
                self._give_up_lockstep(reason)
                listener.notice(list(self.notes)[-1])
        if not self._is_warm:  # The caches would otherwise be cold for the first side alone.
            self._is_warm, pair = True, self._whole_pair(0, SIDES, self._stage.folder / WARM_UP_FOLDER)
            if failed := {side: run for side, run in pair.items() if run.status != "completed"}:
                return failed
            self.contest.criteria.require_present(list(pair.values()))
        return self._whole_pair(self.count, SIDES[::-1] if self.count % 2 else SIDES, self._stage.folder)

    def try_candidate(self) -> None:
        """Run it once alone, so that a task without a baseline still must not crash."""
        self.in_lockstep = False
        with self._stage.listeners(f"{self.contest.title}, alone") as listener:
            self._stage.runners["candidate"].listener = listener
            (run,) = self._whole_pair(0, ["candidate"], self._stage.folder / WARM_UP_FOLDER).values()
        if run.status != "completed":
            self.runs["candidate"].append(run)

    def failure(self) -> tuple[str, BenchmarkError] | None:
        """Return the side of a run that did not complete, and its error."""
        for side, run in ((side, run) for side, runs in self.runs.items() for run in runs if run.status != "completed"):
            for each in check_path(self._stage.folder / side):
                if each.bundle and each.bundle.run.status != "completed":
                    result = BenchmarkResult(each.bundle, (Path(str(each.source)),))
                    message = printable(f"A {side} run of {run.workload.task} failed: {run.failure}")
                    return side, BenchmarkError(message, result)
        return None

    def run_pair(self) -> None:
        with self._stage.listeners(f"{self.contest.title}, pair {self.count + 1}") as listener:
            for runner in self._stage.runners.values():
                runner.listener = NoticesOnce(listener, self._told)
            pair = self._run(runner.listener)
        for side, run in pair.items():
            self.runs[side].append(run)
        if not self.pairs.has_failed:
            self.contest.criteria.require_present(list(pair.values()))
