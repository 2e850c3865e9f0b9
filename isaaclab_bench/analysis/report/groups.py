"""The runs of one workload that may be averaged, and what a reader must know about them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.conditions import remarks_on
from isaaclab_bench.analysis.history.shifts import WorkloadHistory
from isaaclab_bench.analysis.intervals import MeanInterval, mean_of, values_of
from isaaclab_bench.analysis.runs import Run, by_workload, versions_seen
from isaaclab_bench.schema.workload import Workload

_TIMING_CAUTIONS = {
    "without a drain": "Timed without synchronizing: queued GPU work may be missing.",
    "under the profiler": "Timed under the profiler, which inflates it.",
}


def cautions_of(workload: Workload) -> tuple[str, ...]:
    """Say why its times are not what they seem."""
    diagnostic = workload.measurement_mode == "diagnostic" and "Diagnostic run: its rates are no throughput."
    lockstep = workload.measurement_mode == "lockstep" and "Lockstep run: compare its rates only with its pair's."
    return tuple(caution for caution in (diagnostic, lockstep, _TIMING_CAUTIONS.get(workload.timing)) if caution)


@dataclass(frozen=True)
class Group:
    title: str
    workload: Workload
    runs: Sequence[Run]
    """These completed after the last shift. A mean across a shift would describe neither side of it."""
    earlier: int

    @property
    def variant(self) -> str:
        """This is the title without the task and the kind."""
        rest = self.title.removeprefix(f"{self.workload.task} ({self.workload.kind}")
        return rest.removeprefix(", ").removesuffix(")")

    @property
    def notes(self) -> tuple[str, ...]:
        runs = self.runs
        is_mixed = any(len(versions) > 1 for versions in versions_seen(runs).values())
        notes = (
            self.earlier and f"Since the last shift; {plural(self.earlier, 'earlier run')} left out.",
            *remarks_on(runs),
            is_mixed and "Versions or commits differ between the runs.",
        )
        return tuple(note for note in notes if note)

    def mean(self, metric: str) -> MeanInterval | None:
        return mean_of(self.runs, metric)

    def values(self, metric: str) -> list[float]:
        return values_of(self.runs, metric)


def groups_of(runs: Sequence[Run], histories: Sequence[WorkloadHistory]) -> list[Group]:
    completed = by_workload(run for run in runs if run.status == "completed")
    groups = []
    for history in histories:
        if found := completed.get(history.workload):
            before = history.points[: history.shifts[-1].index] if history.shifts else ()
            earlier = {(point.run_id, point.started, point.value) for point in before}
            current = [run for run in found if (run.run_id, run.started, run.headline) not in earlier]
            groups.append(Group(history.title, history.workload, current, len(found) - len(current)))
    return sorted(groups, key=lambda each: (each.workload.task, each.workload.kind, each.workload.num_envs or 0))
