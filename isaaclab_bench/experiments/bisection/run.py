"""A whole bisection: confirm the loss, search, and explain each culprit."""

from __future__ import annotations

import dataclasses
import importlib.metadata
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from isaaclab_bench._streams import flush_log, log
from isaaclab_bench._text import printable
from isaaclab_bench.analysis.bisection.result import Bisection, Culprit, Reason, SuspectRange
from isaaclab_bench.analysis.comparison.criteria import Criteria
from isaaclab_bench.analysis.searches import BISECT_LABEL, keep_bisection
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.ab.gate import lacks_a_file, require_gate
from isaaclab_bench.experiments.ab.pairs import DEFAULT_MAX_PAIRS, Contest, Limits
from isaaclab_bench.experiments.bisection.folder import SearchFolder
from isaaclab_bench.experiments.bisection.gauge import Gauge, Values
from isaaclab_bench.experiments.bisection.search import FIRST_TEST, DoesNotRun, Finding, Search
from isaaclab_bench.experiments.bisection.states import Scope, State, States
from isaaclab_bench.experiments.bisection.trials import OutOfTime, Trials, counted
from isaaclab_bench.experiments.common import plain_listener, stopping_on_signals
from isaaclab_bench.options.requests import BenchmarkRequest, asks_for_length
from isaaclab_bench.options.values import check_request, request_data
from isaaclab_bench.schema.metrics import SYNCS
from isaaclab_bench.workflows.listener import Listeners
from isaaclab_bench.workflows.run import BenchmarkError


def criteria_of(threshold: float | None, metric: str | None) -> Criteria:
    """With one metric, `threshold` is that metric's."""
    return Criteria(threshold, {} if metric is None else {metric: threshold})


class _Bisector:
    def __init__(
        self, contest: Contest, scope: Scope, limits: Limits, folder: SearchFolder, states: States, trials: Trials
    ) -> None:
        self._contest, self._scope, self._limits = contest, scope, limits
        self._folder, self._states, self._trials = folder, states, trials
        self._path = scope.path()
        self._notes: list[str] = []
        self.is_finished = True

    def _gauges(self, values: Values) -> list[Gauge]:
        """`memory` is two metrics. The search follows the one that lost the most."""
        rows = [each for each in counted(self._contest) if each.metric.name in values]
        gauges = [Gauge.of(each.metric, each.threshold, int(self._limits.max_pairs), values) for each in rows]
        return sorted(gauges, key=lambda each: (not each.is_worse(each.judged(values)), -sum(each.losses(values))))

    def _first_test(self) -> Values:
        def is_enough(values: Values) -> bool:
            gauges = self._gauges(values)
            deciding = gauges[:1] if gauges[0].judged(values).verdict == "regression" else gauges
            return all(each.is_settled(values) for each in deciding)

        good, bad = self._path[0], self._path[-1]
        try:
            return self._trials.measure(good, bad, FIRST_TEST, is_enough)
        except DoesNotRun as error:
            end = f"good side, {good.short(bad)}" if error.state == good else f"bad side, {bad.short(good)}"
            message = printable(f"The {end}, does not run: {error}")
            if self._scope.commits and not self._scope.setup and lacks_a_file(message):
                message += ". A checkout lacks the files that git ignores. --setup can build them."
            if isinstance(crash := error.__cause__, BenchmarkError):
                raise BenchmarkError(message, crash.result) from None
            raise UsageError(message) from None

    def _names(self, path: Sequence[State]) -> Iterator[str]:
        commits = self._scope.commits.commits if self._scope.commits else {}
        for state in path[1:]:
            commit = commits.get(state.commit) if state.commit != path[0].commit else None
            yield state.name(path[0]) + (f" {commit.subject}" if commit else "")

    def _range(self, reason: Reason, path: Sequence[State], ratio: float | None) -> SuspectRange:
        ends = path[0].name(path[-1]), path[-1].name(path[0])
        return SuspectRange(reason, *ends, tuple(self._names(path)), ratio)

    def _culprit(self, finding: Finding[State], *, explains: bool) -> Culprit:
        (old, new), judged, commits = finding.path, finding.judgement, self._scope.commits
        assert judged is not None, "a culprit has been tested"
        trial = self._folder.trials[Trials.key(old, new, finding.trial)]
        figures = judged.ratio, judged.low, judged.high, judged.baseline, judged.candidate
        culprit = Culprit(*figures, old.commit, trial.pairs, self._folder.path / trial.folder)
        if commits and old.commit != new.commit:
            merge, subject = commits.merged_by(new.commit), commits.commits[new.commit].subject
            culprit = dataclasses.replace(culprit, commit=new.commit, subject=subject, merged_by=merge)
        else:
            ((before, after),) = (pair for pair in zip(old.versions, new.versions, strict=True) if pair[0] != pair[1])
            culprit = dataclasses.replace(culprit, package=after[0], version=str(after[1]), previous=str(before[1]))
            self._notes += self._dependency_notes(old, new)
        try:
            return dataclasses.replace(culprit, explanation=self._trials.explain(old, new)) if explains else culprit
        except (UsageError, BenchmarkError, DoesNotRun, OSError) as error:
            self._notes.append(f"{new.short(old)} could not be explained: {error}")
            return culprit

    def _dependency_notes(self, old: State, new: State) -> Iterator[str]:
        before, after = (self._states.brought(state) for state in (old, new))
        for name in (name for name in {**before, **after} if before.get(name) != after.get(name)):
            versions = " -> ".join(each.get(name, "as installed") for each in (before, after))
            yield f"{new.short(old)} needs another {name} ({versions}), which may be the cause."

    def _can_explain(self, gauge: Gauge) -> bool:
        """A profile is about the time and the syncs of steps."""
        return self._limits.explains and (gauge.metric.unit == "frames/s" or gauge.metric.name == SYNCS)

    def _searched(self, result: Bisection, gauge: Gauge, first: Values) -> Bisection:
        search, ranges = Search(self._states, self._trials.measure, gauge, first), []
        try:
            findings = search.findings(self._path)
        except (OutOfTime, DoesNotRun) as error:
            self.is_finished = isinstance(error, DoesNotRun)
            findings = [each for each in search.confirmed.values() if each.kind == "culprit"]
            ranges.append(self._range("unfinished", search.focus or self._path, None))
            self._notes.append(
                f"A side that had run before keeps failing: {error}"
                if self.is_finished
                else "The time budget is spent. The same command goes on from here."
            )
        for each in findings:
            if each.kind not in ("culprit", "known", "small"):
                ratio = each.judgement.ratio if each.judgement else result.ratio and gauge.ratio(each.loss.mean)
                ranges.append(self._range(each.kind, each.path, ratio))
        for lost, mending in search.mended.items():
            self._notes.append(f"{lost.short(mending)} lost too, but {mending.short(lost)} took that back.")
        explains = self._can_explain(gauge) and self.is_finished
        culprits = tuple(self._culprit(each, explains=explains) for each in findings if each.kind == "culprit")
        skipped = tuple((next(self._names([self._path[0], state])), why) for state, why in search.broken.items())
        return dataclasses.replace(
            result,
            verdict="found" if culprits else "inconclusive",
            culprits=culprits,
            ranges=tuple(ranges),
            skipped=skipped,
        )

    def result(self) -> Bisection:
        first = self._first_test()
        gauge, (good, *_, bad) = self._gauges(first)[0], self._path
        whole, metric = gauge.judged(first), gauge.metric
        has_passed = all(each.judged(first).verdict in ("unchanged", "improvement") for each in self._gauges(first))
        result = Bisection(
            "no_regression" if has_passed else "inconclusive", self._contest.title, good.name(), bad.name(),
            metric.name, metric.label, gauge.threshold, whole.ratio, whole.low, whole.high, self._folder.path,
        )  # fmt: skip
        if gauge.is_worse(whole):
            result = self._searched(result, gauge, first)
        elif whole.verdict == "improvement" and self._scope.packages:
            self._notes.append("The bad side is the better one. Check that each range is given as GOOD..BAD.")
        trials = self._folder.trials.values()
        notes = dict.fromkeys((*(note for trial in trials for note in trial.notes), *self._notes))
        unimported = tuple(next(iter(trials)).unimported)
        return dataclasses.replace(
            result, pairs=sum(each.pairs for each in trials), unimported=unimported, notes=tuple(notes)
        )


def _definition(request: BenchmarkRequest, criteria: Criteria, scope: Scope, limits: Limits) -> object:
    """A search resumes only if all of this is as it was."""
    path = scope.path()
    installed = sorted({f"{each.name} {each.version}" for each in importlib.metadata.distributions()})
    settings = criteria.threshold, criteria.metrics, limits.max_pairs, limits.whole_runs, scope.setup
    return (
        {**request_data(request), "output": None},
        path[0].name(),
        path[-1].name(),
        settings,
        installed,
        sys.prefix,
        str(Path.cwd()),
    )


def run_bisection(
    request: BenchmarkRequest,
    scope: Scope,
    criteria: Criteria,
    limits: Limits,
    listeners_in: Callable[[Path], AbstractContextManager[Listeners]],
    *,
    sets_length: bool,
) -> Bisection:
    request = check_request(request)
    if not request.output.evidence:
        raise UsageError("A search reads the evidence of its runs, which --no_evidence leaves out.", field="evidence")
    folder = SearchFolder(request.output.path, (_definition(request, criteria, scope, limits), sets_length))
    request = dataclasses.replace(request, labels={**request.labels, BISECT_LABEL: folder.path.name})
    contest = Contest.of(request, request, criteria, sets_length=sets_length)
    require_gate(contest)
    with (
        folder.opened(scope.commits.repository.root if scope.commits else None) as scratch,
        listeners_in(folder.path) as listeners,
        stopping_on_signals() as signals,
        States(scope, scratch, signals, listeners) as states,
    ):
        try:
            trials = Trials(contest, limits, states, folder, listeners, signals)
            bisector = _Bisector(contest, scope, limits, folder, states, trials)
            result = bisector.result()
            folder.save(is_finished=bisector.is_finished)
            keep_bisection(result)
        except KeyboardInterrupt:
            log("The same command goes on with this search.\n")
            raise
        finally:
            if folder.trials:
                log(f"The bundles are in {printable(folder.path)}\n")
            flush_log()
    return result


def bisect(
    request: BenchmarkRequest,
    good: str | None = None,
    bad: str | None = None,
    *,
    packages: Sequence[str] = (),
    threshold: float | None = None,
    metric: str | None = None,
    setup: str | None = None,
    installer: str | None = None,
    max_pairs: int = DEFAULT_MAX_PAIRS,
    budget_s: float | None = None,
    whole_runs: bool = False,
    explain: bool = True,
) -> Bisection:
    """Find the commits between `good` and `bad` (HEAD by default), or the releases of packages, that made it worse.

    The refs are those of the working directory's repository. Each of `packages` is `NAME==GOOD..BAD`. `metric` takes
    the place of the headline figure, and `setup` is a shell command that prepares each checkout. A search that did not
    finish goes on when it is called again. If the good or the bad side crashes, it raises `BenchmarkError`.
    """
    return run_bisection(
        request,
        Scope.of(good, bad, packages, setup, installer),
        criteria_of(threshold, metric),
        Limits(max_pairs, budget_s, whole_runs, explain),
        lambda folder: nullcontext(plain_listener),
        sets_length=asks_for_length(request),
    )
