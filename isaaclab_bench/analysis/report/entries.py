"""All that a report knows about one workload, which is one row of its table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from isaaclab_bench.analysis.ab_tests import SIDES, without_side
from isaaclab_bench.analysis.comparison.verdicts import WorkloadComparison
from isaaclab_bench.analysis.comparison.wording import worst_first
from isaaclab_bench.analysis.history.levels import FEWEST_SAMPLES, SHORTEST_LEVEL
from isaaclab_bench.analysis.history.shifts import WorkloadHistory, history_of
from isaaclab_bench.analysis.history.timeline import Commits
from isaaclab_bench.analysis.intervals import MeanInterval, mean_of, values_of
from isaaclab_bench.analysis.report.contents import Contents, asks_the_same
from isaaclab_bench.analysis.runs import Run, by_workload, oldest_first, titles
from isaaclab_bench.analysis.searches import BISECT_LABEL, SCALE_LABEL
from isaaclab_bench.analysis.series import MOST_POINTS
from isaaclab_bench.schema.metrics import Metric, headline_metric
from isaaclab_bench.schema.workload import Workload

_FEW_WORKLOADS = 24
_CAUTIONS = {
    "diagnostic": "Diagnostic run: its rates are no throughput.",
    "lockstep": "The sides took turns, so compare their rates only with each other.",
    "without a drain": "Timed without synchronizing: queued GPU work may be missing.",
    "under the profiler": "Timed under the profiler, which inflates it.",
}


def cautions_of(workload: Workload) -> tuple[str, ...]:
    """Say why its times are not what they seem."""
    return tuple(_CAUTIONS[each] for each in (workload.measurement_mode, workload.timing) if each in _CAUTIONS)


@dataclass(eq=False)
class Entry:
    number: int
    workload: Workload
    all_runs: Sequence[Run]
    """They are oldest first. A workload that was only profiled or bisected has none."""
    title: str = ""
    history: WorkloadHistory | None = None
    """The runs of an A/B test, or of a search for the env count, have none."""
    is_candidate: bool = False
    comparisons: list[WorkloadComparison] = field(default_factory=list)
    """There are several, worst first, only if it is the nearest to several unlike workloads of the baseline."""
    baseline: Sequence[Run] = ()

    @property
    def anchor(self) -> str:
        return f"w{self.number}"

    @property
    def metric(self) -> Metric:
        return headline_metric(self.workload.kind)

    @cached_property
    def completed(self) -> list[Run]:
        return [run for run in self.all_runs if run.status == "completed"]

    @cached_property
    def timeline(self) -> list[Run]:
        """This has the run of each point of the history."""
        runs = {(run.run_id, run.started, run.headline): run for run in self.completed}
        return [runs[each.run_id, each.started, each.value] for each in self.history.points] if self.history else []

    @cached_property
    def runs(self) -> list[Run]:
        """These completed after the last shift. A mean across a shift would describe neither side of it."""
        return (
            self.timeline[self.history.shifts[-1].index :] if self.history and self.history.shifts else self.completed
        )

    @property
    def has_long_history(self) -> bool:
        """It has enough samples to show a shift, and they are more than the repeats of one day."""
        if self.history is None or self.history.samples < FEWEST_SAMPLES:
            return False
        return len({point.commit or point.started.date() for point in self.history.points}) > 1

    @cached_property
    def newest(self) -> list[Run]:
        """These give today's figure. They are fewer than `runs` where it has just left its level, or creeps."""
        history = self.history
        if not (history and (history.tentative or history.creep)):
            return self.runs
        first = history.tentative.first_after.sample if history.tentative else history.samples - SHORTEST_LEVEL
        return [run for point, run in zip(history.points, self.timeline, strict=True) if point.sample >= first]

    def mean(self, metric: str) -> MeanInterval | None:
        return mean_of(self.runs, metric)

    def values(self, metric: str) -> list[float]:
        return values_of(self.runs, metric)


def _as_if_alone(workload: Workload) -> Workload:
    return replace(workload, measurement_mode="normal")


def _with_failures_placed(runs: Sequence[Run]) -> Iterator[Run]:
    """A run that failed early has not said all of its workload. It joins the one workload that it fits."""
    known: dict[tuple[str, str], set[Workload]] = {}
    for run in runs:
        if run.status == "completed":
            known.setdefault((run.workload.kind, run.workload.task), set()).add(run.workload)
    for run in runs:
        own, near = run.workload, known.get((run.workload.kind, run.workload.task), set())
        fitting = (
            [] if own in near else [each for each in near if not _as_if_alone(each).differences(_as_if_alone(own))]
        )
        yield replace(run, workload=fitting[0]) if len(fitting) == 1 else run


def _other_side(workloads: Mapping[Workload, object], compared: WorkloadComparison, *, is_baseline: bool) -> Workload:
    """A comparison names one side's workload, and how the other differs from it."""
    known = compared.workload

    def fits(other: Workload) -> bool:
        return (other.differences(known) if is_baseline else known.differences(other)) == compared.differences

    return known if known in workloads and not compared.differences else next(filter(fits, workloads), known)


class Entries:
    def __init__(self, contents: Contents) -> None:
        self._entries: list[Entry] = []
        self._of_run: dict[object, Entry] = {}
        self._add_runs(contents)
        self._add_comparisons(contents)
        self.smallest_shift = contents.smallest_shift
        for run in (run for run in contents.baseline if run.ab and run.status != "completed"):
            self._add_if_new(run, is_candidate=True)
        others = (
            *(run for run, _ in (*contents.profiled, *contents.traced)),
            *(runs[0] for runs in contents.bisections.values()),
        )
        for run in (run for run in others if BISECT_LABEL in run.labels or not (run.ab and run.ab.side == SIDES[0])):
            self._add_if_new(run, is_candidate=False)
        self._name()
        self.commits = Commits(contents.runs)
        self.most_lines, self.most_points = (8, MOST_POINTS) if len(self) <= _FEW_WORKLOADS else (3, 48)
        """A chart of runs has at most this many, and a run this many points, so that a large report stays small."""

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def _add_if_new(self, run: Run, *, is_candidate: bool) -> None:
        """Give a row to a workload that has no runs of its own."""
        if not any(asks_the_same(run.workload, each.workload) and each.is_candidate >= is_candidate for each in self):
            workload = _as_if_alone(without_side(run).workload)
            self._entries.append(Entry(len(self._entries) + 1, workload, (), is_candidate=is_candidate))

    def _add_runs(self, contents: Contents) -> None:
        """The candidate of an A/B test is other code than the plain runs beside it, so it keeps a row of its own."""
        candidates = {run.identity for run in contents.candidate}
        groups = [
            (workload, runs, is_candidate)
            for is_candidate in (False, True)
            for workload, runs in by_workload(
                _with_failures_placed([run for run in contents.runs if (run.identity in candidates) == is_candidate])
            ).items()
        ]
        groups.sort(key=lambda each: (each[0].task, each[0].kind, each[0].rl_library or "", each[0].num_envs or 0))
        for number, (workload, runs, is_candidate) in enumerate(groups, 1):
            self._entries.append(entry := Entry(number, workload, runs, is_candidate=is_candidate))
            self._of_run |= {run.identity: entry for run in runs}
        in_time = [each for each in self if not all(run.ab or SCALE_LABEL in run.labels for run in each.all_runs)]
        found = history_of([run for each in in_time for run in each.all_runs], contents.smallest_shift)
        histories = {each.workload: each for each in found}
        for entry in in_time:
            entry.history = histories[entry.workload]

    def _add_comparisons(self, contents: Contents) -> None:
        candidates = {each.workload: each for each in self if each.is_candidate}
        baselines = by_workload(run for run in oldest_first(contents.baseline) if run.status == "completed")
        for compared in worst_first(contents.comparison) if contents.comparison else ():
            is_unmatched = compared.differences and not compared.metrics
            own = _other_side(candidates, compared, is_baseline=False) if is_unmatched else compared.workload
            entry = candidates[own]
            entry.comparisons.append(compared)
            if compared.metrics:
                entry.baseline = baselines.get(_other_side(baselines, compared, is_baseline=True), ())

    def _name(self) -> None:
        """Lockstep is how an A/B test usually measures, so a title says it only to tell two rows apart."""
        taken = {each.workload for each in self if not each.is_candidate}

        def named(entry: Entry) -> Workload:
            is_usual = entry.is_candidate and entry.workload.measurement_mode == "lockstep"
            return _as_if_alone(entry.workload) if is_usual else entry.workload

        names = titles(map(named, self))
        for entry in self:
            is_twin = entry.is_candidate and named(entry) in taken
            entry.title = names[named(entry)].removesuffix(")") + ", A/B test" * is_twin + ")"
            entry.comparisons = [replace(each, title=entry.title) for each in entry.comparisons]

    def nearest(self, workload: Workload) -> Entry:
        """Return the entry that a profile, a trace or a bisection is about."""
        alike = [each for each in self if asks_the_same(workload, each.workload)] or self._entries

        def distance(entry: Entry) -> tuple[int, bool]:
            names = {each.name for each in workload.differences(entry.workload)}
            return len(names - {"measurement_mode"}), not entry.is_candidate

        return min(alike, key=distance)

    def numbers(self, runs: Iterable[Run]) -> list[int]:
        return sorted({entry.number for run in runs if (entry := self._of_run.get(run.identity))})
