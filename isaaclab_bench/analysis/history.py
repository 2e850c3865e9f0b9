"""When did it get slower?"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from isaaclab_bench.analysis.criteria import MEASURES, checked_threshold
from isaaclab_bench.analysis.intervals import Sample
from isaaclab_bench.analysis.runs import Run, Sources, by_workload, distinct_runs, titles, version_differences
from isaaclab_bench.analysis.shifts import SHORTEST_LEVEL, find_shifts, without_outliers
from isaaclab_bench.schema.workload import Difference, Workload

FEWEST_RUNS = 2 * SHORTEST_LEVEL
DEFAULT_THRESHOLD = 0.02


@dataclass(frozen=True)
class HistoryPoint:
    run_id: str
    started: datetime
    value: float
    commit: str | None


@dataclass(frozen=True)
class Shift:
    index: int
    """Of the first point on the new level."""
    verdict: Literal["regression", "improvement"]
    before: float
    """The level up to here: the geometric mean since the shift before."""
    after: float
    ratio: float
    last_before: HistoryPoint
    first_after: HistoryPoint
    versions: tuple[Difference, ...]
    """What changed between those two runs."""

    @property
    def commit_range(self) -> str | None:
        """As `git log` takes it. None if the commits are unknown or the same."""
        old, new = self.last_before.commit, self.first_after.commit
        return f"{old}..{new}" if old and new and old != new else None


@dataclass(frozen=True)
class WorkloadHistory:
    title: str
    workload: Workload
    metric: str
    label: str
    unit: str
    points: tuple[HistoryPoint, ...]
    """In order of time."""
    shifts: tuple[Shift, ...]
    left_out: int
    """Runs that did not complete, or measured nothing."""


def _shifts(
    runs: Sequence[Run], points: Sequence[HistoryPoint], threshold: float, higher_is_better: bool
) -> Iterator[Shift]:
    logs = without_outliers([math.log(point.value) for point in points])
    indices = find_shifts(logs)
    edges = itertools.pairwise([0, *indices, len(points)] if indices else [])
    levels = [math.exp(Sample.of(logs[start:end].tolist()).mean) for start, end in edges]
    for index, (before, after) in zip(indices, itertools.pairwise(levels), strict=True):
        if abs(after / before - 1) >= threshold:
            changed = version_differences(runs[index - 1 : index], runs[index : index + 1])
            is_better = (after > before) == higher_is_better
            around = points[index - 1], points[index]
            yield Shift(
                index, "improvement" if is_better else "regression", before, after, after / before, *around, changed
            )


def history_of(runs: Sequence[Run], threshold: float = DEFAULT_THRESHOLD) -> list[WorkloadHistory]:
    groups = by_workload(sorted(runs, key=lambda run: run.started))
    histories = []
    for workload, title in titles(groups).items():
        usable = [run for run in groups[workload] if run.status == "completed" and run.headline]
        points = [HistoryPoint(run.run_id, run.started, run.headline, run.commit) for run in usable if run.headline]
        metric = next(iter(groups[workload][0].metrics))
        measure = MEASURES[metric]
        shifts = tuple(_shifts(usable, points, threshold, measure.higher_is_better))
        left_out = len(groups[workload]) - len(usable)
        histories.append(
            WorkloadHistory(title, workload, metric, measure.label, measure.unit, tuple(points), shifts, left_out)
        )
    return histories


def history(bundles: Sources, threshold: float = DEFAULT_THRESHOLD) -> list[WorkloadHistory]:
    """For each workload and hardware, the points at which its headline figure shifted by `threshold` or more."""
    checked = checked_threshold("threshold", threshold)
    return history_of(distinct_runs(bundles), checked)
