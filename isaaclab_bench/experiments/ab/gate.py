"""Runs pairs until each workload's verdict is settled, or the pairs or the seconds are spent."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from isaaclab_bench._streams import flush_log, log
from isaaclab_bench._text import plural, printable
from isaaclab_bench.analysis.ab_tests import SIDES, AbPlace, Pairs, interim_analyses
from isaaclab_bench.analysis.comparison.criteria import DEFAULT_THRESHOLD, Criteria, Metrics
from isaaclab_bench.analysis.comparison.leaks import needs_longer_runs
from isaaclab_bench.analysis.comparison.verdicts import Comparison
from isaaclab_bench.analysis.comparison.wording import format_change
from isaaclab_bench.analysis.comparison.workloads import compare_pairs
from isaaclab_bench.analysis.explanation.result import Explanation
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.ab.pairs import DEFAULT_MAX_PAIRS, Contest, Limits, PairRunner, Stage
from isaaclab_bench.experiments.ab.profiles import profile_contest
from isaaclab_bench.experiments.ab.runners import LacksTask, runners_for
from isaaclab_bench.experiments.ab.variants import Place, Variant, checked_out
from isaaclab_bench.experiments.common import new_folder, plain_listener, stopping_on_signals
from isaaclab_bench.options.requests import SteppedRequest, asks_for_length
from isaaclab_bench.schema.metrics import SYNCS
from isaaclab_bench.workflows.listener import Listeners
from isaaclab_bench.workflows.run import BenchmarkError

_SETTLED = "the verdict was settled"
_FAILED = "a run failed"
_NO_PAIRS_LEFT = "no more were allowed"
_FUTILE = "more of this length would not settle it"
_NO_TIME_LEFT = "the time budget left no room for more"


@dataclass(frozen=True)
class AbResult:
    comparison: Comparison
    pairs: int
    """It is the sum over the workloads."""
    folder: Path
    """It holds `baseline` and `candidate`, with a bundle for each run."""
    explanations: tuple[Explanation, ...] = ()
    """If they were asked for, there is one for each workload that regressed."""

    def __str__(self) -> str:
        return "\n\n".join(map(str, (self.comparison, *self.explanations)))


@dataclass(frozen=True)
class ContestResult:
    """How one workload's test ended."""

    title: str
    pairs: Pairs | None
    """It is None for a task that the baseline lacks."""
    count: int = 0
    mode: str = ""
    why: str = ""
    notes: tuple[str, ...] = ()
    has_same_settings: bool = False
    explanation: Explanation | None = None


def place_of(contest: Contest, folder: Path, limits: Limits, number: int = 1, workloads: int = 1) -> AbPlace:
    criteria = contest.criteria
    return AbPlace(
        folder.name, "", None, int(limits.max_pairs), number, workloads, criteria.threshold, criteria.metrics
    )


def _is_futile(judged: Comparison) -> bool:
    still_open = [each for each in judged.workloads[0].metrics if each.decides and each.verdict == "inconclusive"]
    return all(map(needs_longer_runs, still_open))


class _Test:
    def __init__(self, runner: PairRunner, max_pairs: int) -> None:
        self._runner = runner
        self._max_pairs = max_pairs
        self.round_s = 0.0
        self.result: ContestResult | None = None

    def _judged(self) -> Comparison:
        return compare_pairs([self._runner.pairs], Criteria(None))

    def end(self, why: str) -> None:
        runner = self._runner
        mode = "in lockstep" if runner.in_lockstep else "of whole runs"
        title, requests = runner.contest.title, runner.contest.requests
        is_same = requests["baseline"] == requests["candidate"]
        self.result = ContestResult(title, runner.pairs, runner.count, mode, why, tuple(runner.notes), is_same)

    def end_for_time(self) -> None:
        self.end(_NO_TIME_LEFT if self._judged().verdict == "inconclusive" else _SETTLED)

    def run_round(self) -> None:
        """Run one pair in each order."""
        runner = self._runner
        while True:
            began = time.monotonic()
            runner.run_pair()
            self.round_s = 2 * (time.monotonic() - began)
            if runner.pairs.has_failed:
                self.end(_FAILED)
                return
            judged = self._judged()
            headline = judged.workloads[0].metrics[0]
            so_far = f"{headline.label} {format_change(headline.ratio)} so far"
            log(printable(f"{runner.contest.title}, pair {runner.count}: {so_far}") + "\n")
            if not runner.count % 2:
                break
        if runner.count in interim_analyses(self._max_pairs) and judged.verdict != "inconclusive":
            self.end(_SETTLED)
        elif runner.count in interim_analyses(self._max_pairs) and _is_futile(judged):
            self.end(_FUTILE)
        elif runner.count == self._max_pairs:
            self.end(_NO_PAIRS_LEFT)

    def run_first_round(self, *, may_be_new: bool) -> None:
        """A change may add a task to a suite, which the baseline then cannot run."""
        try:
            self.run_round()
        except LacksTask as error:
            if not (may_be_new and error.side == "baseline"):
                raise
            self._runner.try_candidate()
            if self._runner.pairs.has_failed:
                self.end(_FAILED)
            else:
                self.result = ContestResult(self._runner.contest.title, None, why=str(error))


def _explained(result: ContestResult, contest: Contest, stage: Stage, limits: Limits, deadline: float) -> ContestResult:
    """The profiles get a folder beside the test's. Whatever goes wrong with them, the verdict stands."""
    if (
        not result.pairs
        or result.pairs.has_failed
        or compare_pairs([result.pairs], Criteria(None)).verdict != "regression"
    ):
        return result
    requests = {
        side: dataclasses.replace(each, output=dataclasses.replace(each.output, evidence=True))
        for side, each in contest.requests.items()
    }
    contest = dataclasses.replace(contest, requests=requests)
    try:
        stage = dataclasses.replace(stage, folder=new_folder(stage.folder.parent, "explain"))
        return dataclasses.replace(result, explanation=profile_contest(contest, stage, limits, deadline))
    except (UsageError, BenchmarkError, OSError) as error:
        return dataclasses.replace(result, notes=(*result.notes, f"It could not be explained: {error}"))


def run_contests(
    contests: Sequence[tuple[Contest, AbPlace]], stage: Stage, limits: Limits, deadline: float
) -> list[ContestResult]:
    """Each workload gets two pairs, whatever the time. Further ones go round the unsettled workloads."""
    tests = [
        _Test(PairRunner(contest, place, stage, whole_runs=limits.whole_runs), limits.max_pairs)
        for contest, place in contests
    ]
    for test, (_, place) in zip(tests, contests, strict=True):
        test.run_first_round(may_be_new=place.workloads > 1)
    while unsettled := [test for test in tests if test.result is None]:
        for test in unsettled:
            if time.monotonic() + test.round_s > deadline:
                test.end_for_time()
            else:
                test.run_round()
    results = [test.result for test in tests if test.result]
    if limits.explains:
        return [
            _explained(each, contest, stage, limits, deadline)
            for each, (contest, _) in zip(results, contests, strict=True)
        ]
    return results


@contextmanager
def telling_where(folder: Path) -> Iterator[None]:
    """However the test ends, say where its bundles are. Commands pass over a hidden folder unless they are given it."""
    try:
        yield
    finally:
        holders = {path.parent.parent for path in folder.rglob("benchmark_*.json")}
        if shown := [folder] if folder in holders else sorted(holders):
            log(f"The bundles are in {' and '.join(map(printable, shown))}\n")
        flush_log()


def _stop_notes(results: Sequence[ContestResult]) -> Iterator[str]:
    alike: dict[tuple[str, str], list[ContestResult]] = {}
    for result in results:
        alike.setdefault((result.mode, result.why), []).append(result)
    for (mode, why), group in alike.items():
        fewest, most = min(each.count for each in group), max(each.count for each in group)
        pairs = f"{fewest} to " * (fewest < most) + plural(most, "pair")
        subject = "Stopped" if len(results) == 1 else f"{plural(len(group), 'workload')} stopped"
        yield f"{subject} after {pairs} {mode}: {why}."


def side_notes(places: Mapping[str, Place], *, has_same_settings: bool, between: Iterable[str] = ()) -> Iterator[str]:
    if not all(place.is_here for place in places.values()):
        yield f"The {places['candidate'].title} was compared with the {places['baseline'].title}."
    yield from between
    if places["baseline"].has_the_code_of(places["candidate"]) and has_same_settings:
        yield "Both sides ran the same code and settings. To test a change, give an earlier commit as --baseline_ref."


def _notes(results: Sequence[ContestResult]) -> Iterator[str]:
    tested = [each for each in results if each.pairs]
    yield from (f"{each.title} does not count. {each.why}" for each in results if not each.pairs)
    for result in tested:
        for note in result.notes:
            yield note if all(note in each.notes for each in tested) else f"{result.title}: {note}"
    yield from _stop_notes(tested)
    yield from (
        f"The profiles are in {each.explanation.output_paths[0].parents[1]}" for each in tested if each.explanation
    )


def lacks_a_file(cause: str) -> bool:
    return "ImportError" in cause or "NotFoundError" in cause


def _advice(
    results: Sequence[ContestResult], comparison: Comparison, places: Mapping[str, Place], limits: Limits
) -> str:
    """What only the test knows goes before what the runs say."""
    causes = [run.failure or "" for each in results if each.pairs for run in each.pairs.baseline]
    if any(map(lacks_a_file, causes)) and places["baseline"].repository:
        return "A checkout lacks the files that git ignores. If the task needs built ones, use --baseline_dir."
    is_stepped = any(
        each.verdict == "inconclusive" and each.workload.kind in ("runtime", "play") for each in comparison.workloads
    )
    if limits.whole_runs and is_stepped and comparison.advice.startswith("Too noisy"):
        return "Too noisy: leave --whole_runs out, so that the sides run in lockstep."
    return comparison.advice


def result_of(results: Sequence[ContestResult], folder: Path, places: Mapping[str, Place], limits: Limits) -> AbResult:
    comparison = compare_pairs([each.pairs for each in results if each.pairs], Criteria(None))
    is_same = all(each.has_same_settings for each in results if each.pairs)
    own_notes = side_notes(places, has_same_settings=is_same, between=_notes(results))
    notes = tuple(dict.fromkeys((*comparison.notes, *own_notes)))
    comparison = dataclasses.replace(comparison, notes=notes, advice=_advice(results, comparison, places, limits))
    explanations = tuple(each.explanation for each in results if each.explanation)
    return AbResult(comparison, sum(each.count for each in results), folder, explanations)


@contextmanager
def staged(places: Mapping[str, Place], folder: Path, listeners: Listeners) -> Iterator[tuple[Stage, dict[str, Place]]]:
    """Yield a stage on this machine, and the places with their checkouts."""
    with (
        telling_where(folder),
        stopping_on_signals() as signals,
        checked_out(places, folder.parent) as ready,
        runners_for(ready, signals) as runners,
    ):
        yield Stage(runners, folder, listeners, signals), ready


def require_gate(contest: Contest) -> None:
    if SYNCS in contest.criteria.deciding and not isinstance(request := contest.requests["baseline"], SteppedRequest):
        raise UsageError(f"Syncs are a gate in runtime and play, and not in {request.workflow}.", field="metrics")


def run_contest(
    contest: Contest, places: Mapping[str, Place], limits: Limits, folder: Path, listeners: Listeners
) -> AbResult:
    require_gate(contest)
    deadline = limits.deadline()
    with staged(places, folder, listeners) as (stage, ready):
        results = run_contests([(contest, place_of(contest, folder, limits))], stage, limits, deadline)
    return result_of(results, folder, ready, limits)


def contest_of(baseline: Variant, candidate: Variant, criteria: Criteria) -> tuple[Contest, dict[str, Place]]:
    variants = dict(zip(SIDES, (baseline, candidate), strict=True))
    for side, variant in variants.items():
        if not isinstance(variant, Variant):
            raise UsageError(f"The {side} must be a Variant, such as Variant(request), not a {type(variant).__name__}.")
    is_set = any(asks_for_length(each.request) for each in variants.values())
    contest = Contest.of(baseline.request, candidate.request, criteria, sets_length=is_set)
    return contest, {side: Place.of(side, each.python, each.directory, each.ref) for side, each in variants.items()}


def run_ab(
    baseline: Variant,
    candidate: Variant,
    threshold: float = DEFAULT_THRESHOLD,
    *,
    metrics: Metrics = (),
    max_pairs: int = DEFAULT_MAX_PAIRS,
    budget_s: float | None = None,
    whole_runs: bool = False,
    explain: bool = False,
) -> AbResult:
    """Run both in pairs, until the verdict is settled or the pairs or the seconds are spent.

    The sides of runtime and play take short turns, unless `whole_runs` is set. The files go under the baseline's
    output path. `threshold` and `metrics` are those of `compare`. With `explain`, a regression is profiled.
    """
    limits = Limits(max_pairs, budget_s, whole_runs, explain)
    contest, places = contest_of(baseline, candidate, Criteria(threshold, metrics))
    folder = new_folder(contest.requests["baseline"].output.path, "ab")
    return run_contest(contest, places, limits, folder, plain_listener)
