"""Finds the points at which a workload's headline figure moved to another level."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from isaaclab_bench.analysis.bisection.commands import commit_search, package_search
from isaaclab_bench.analysis.comparison.criteria import check_threshold
from isaaclab_bench.analysis.conditions import condition_notes
from isaaclab_bench.analysis.history.levels import ASSUMED_SPREAD, FEWEST_SAMPLES, find_levels, newest_outside
from isaaclab_bench.analysis.history.timeline import Commits, Repeats, night_numbers, order_notes, timeline
from isaaclab_bench.analysis.intervals import Sample, mean_of
from isaaclab_bench.analysis.runs import Run, by_workload, load_runs, oldest_first, titles, version_differences
from isaaclab_bench.analysis.sources import Damaged, Sources
from isaaclab_bench.errors import UsageError
from isaaclab_bench.machine.repository import git
from isaaclab_bench.schema.metrics import headline_metric
from isaaclab_bench.schema.workload import Difference, Workload

DEFAULT_THRESHOLD = 0.02

_LEAST_SHARE_OF_MEDIAN = 0.25


@dataclass(frozen=True)
class HistoryPoint:
    run_id: str
    started: datetime
    value: float
    commit: str | None
    sample: int = 0
    """The repeats of one commit in one night share this number, which counts from 0."""


@dataclass(frozen=True)
class Shift:
    index: int
    """This is the index of the first point on the new level."""
    verdict: Literal["regression", "improvement"]
    before: float
    """This is the level up to here: the geometric mean of the samples since the shift before."""
    after: float
    ratio: float
    last_before: HistoryPoint
    first_after: HistoryPoint
    versions: tuple[Difference, ...]
    """These changed between those two runs."""
    notes: tuple[str, ...] = ()
    """They say how the runs of the two levels differ in the way they were measured."""
    commits: tuple[str, ...] = ()
    """If the repository is at hand, this has the hash and subject of each commit in the range, the newest first."""
    commands: tuple[str, ...] = ()
    """For a regression, these `bisect` commands search its commits, and its packages."""

    @property
    def commit_range(self) -> str | None:
        """This is the range as `git log` takes it, or None if the commits are unknown or the same."""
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
    """There is one for each run. They are in the order of their commits, and else of time."""
    shifts: tuple[Shift, ...]
    left_out: int
    """This many runs did not complete, or measured nothing."""
    samples: int = 0
    tentative: Shift | None = None
    """The newest samples lie outside the last level, but are too few to be a shift."""
    noise: float | None = None
    """This is the standard deviation between samples, as a fraction. It is None if they are too few."""
    hidden_shift: float | None = None
    """A shift below this fraction that has lasted for only three samples is missed more often than not."""
    notes: tuple[str, ...] = ()
    """They say if the order of the points is a guess."""
    creep: float | None = None
    """The steps under the threshold add up to this ratio. It is None unless that reaches the threshold."""


class _Series:
    def __init__(self, runs: Sequence[Run], commits: Commits, *, higher_is_better: bool) -> None:
        self.samples = timeline(runs, commits)
        if len(self.samples) == 1 and (runs[0].commit is None or runs[0].is_edited):
            self.samples = [[run] for run in self.samples[0]]  # Nothing says that they ran the same code.
        self.logs = [[math.log(run.headline or 0) for run in sample] for sample in self.samples]
        self.points = tuple(
            HistoryPoint(run.run_id, run.started, run.headline or 0, run.commit, number)
            for number, sample in enumerate(self.samples)
            for run in sample
        )
        self._first_points = [0, *itertools.accumulate(map(len, self.samples))]
        self._commits = commits
        self._higher_is_better = higher_is_better

    def shift(self, edges: Sequence[int], levels: Sequence[float]) -> Shift:
        """`edges` are the starts of the two levels and the end of the second, in samples."""
        (start, split, end), (before, after) = edges, map(math.exp, levels)
        old, new, index = self.samples[split - 1], self.samples[split], self._first_points[split]
        both = _runs(self.samples[start:split]), _runs(self.samples[split:end])
        is_better = (after > before) == self._higher_is_better
        searches = () if is_better else (search(old, new, after / before) for search in (commit_search, package_search))
        return Shift(
            index=index,
            verdict="improvement" if is_better else "regression",
            before=before,
            after=after,
            ratio=after / before,
            last_before=self.points[index - 1],
            first_after=self.points[index],
            versions=version_differences(old[-1:], new[:1]),
            notes=(
                *condition_notes(*both, ("before", "after")),
                *_median_step_notes(*both, after / before),
                *self._cautions(old[-1], new[0]),
            ),
            commits=tuple(map(str, self._commits.between(old[0].commit, new[0].commit))),
            commands=tuple(filter(None, searches)),
        )

    def _cautions(self, old: Run, new: Run) -> Iterator[str]:
        if edited := [side for side, run in (("before", old), ("after", new)) if run.is_edited]:
            yield f"The runs just {' and '.join(edited)} had uncommitted edits, which may be the cause."
        if (count := len(self.samples)) < FEWEST_SAMPLES:
            yield f"{count} samples cannot show how much nights differ, so about {ASSUMED_SPREAD:.0%} is assumed."


def _median_step_notes(before: Sequence[Run], after: Sequence[Run], ratio: float) -> Iterator[str]:
    """Other programs take the CPU from a few steps, and leave the typical one alone."""
    old, new = (mean_of(runs, "step_time_p50_s") for runs in (before, after))
    if not (old and new and min(old.mean, new.mean, ratio) > 0 and before[0].workload.kind in ("runtime", "play")):
        return
    if math.log(old.mean / new.mean) / math.log(ratio) < _LEAST_SHARE_OF_MEDIAN:
        change = f"The median step time changed by {new.mean / old.mean - 1:+.1%}"
        yield f"{change}, so the shift lies in a few slow steps. A machine that is busy with other work does that."


def _runs(samples: Sequence[Repeats]) -> list[Run]:
    return [run for sample in samples for run in sample]


def _history(title: str, runs: Sequence[Run], commits: Commits, threshold: float) -> WorkloadHistory:
    workload = runs[0].workload
    metric = headline_metric(workload.kind)
    named = title, workload, metric.name, metric.label, metric.unit
    if not (usable := [run for run in runs if run.status == "completed" and run.headline]):
        return WorkloadHistory(*named, (), (), len(runs))
    series = _Series(usable, commits, higher_is_better=metric.better == "higher")
    levels, count = find_levels(series.logs, night_numbers(series.samples)), len(series.samples)

    def is_large(step: float) -> bool:
        return abs(math.expm1(min(step, 1))) >= threshold

    def shifts(edges: Sequence[int], means: Sequence[float]) -> tuple[Shift, ...]:
        large = (at for at in range(len(means) - 1) if is_large(means[at + 1] - means[at]))
        return tuple(series.shift(edges[at : at + 3], means[at : at + 2]) for at in large)

    tentative: tuple[Shift, ...] = ()
    if outside := newest_outside(series.logs, levels):
        newest = Sample.of([Sample.of(each).mean for each in series.logs[-outside[0] :]]).mean
        tentative = shifts([levels.edges[-2], count - outside[0], count], [outside[1], newest])
    is_known = count >= FEWEST_SAMPLES
    steps = (new - old for old, new in itertools.pairwise(levels.means))
    creep = sum(step for step in steps if not is_large(step))
    return WorkloadHistory(
        *named,
        points=series.points,
        shifts=shifts(levels.edges, levels.means),
        left_out=len(runs) - len(usable),
        samples=count,
        tentative=next(iter(tentative), None),
        noise=levels.noise if is_known else None,
        hidden_shift=-math.expm1(-levels.hidden_shift()) if is_known else None,
        notes=tuple(order_notes(series.samples, commits)),
        creep=math.exp(creep) if is_large(creep) else None,
    )


def history_of(
    runs: Sequence[Run], threshold: float = DEFAULT_THRESHOLD, repository: Path | None = None
) -> list[WorkloadHistory]:
    groups, commits = by_workload(oldest_first(runs)), Commits(runs, repository or Path())
    if repository and commits.are_missing:
        message = f"The repository {repository} holds none of the runs' commits. If it is a shallow clone, fetch more."
        raise UsageError(message, field="repository")
    return [_history(title, groups[workload], commits, threshold) for workload, title in titles(groups).items()]


def recent_regressions(found: WorkloadHistory, samples: int, threshold: float) -> list[Shift]:
    """Return those that began within that many of the newest samples, and have not been mended."""
    return [
        shift
        for shift in found.shifts
        if shift.verdict == "regression"
        and shift.first_after.sample >= found.samples - samples
        and (found.shifts[-1].after / shift.before - 1) * math.copysign(1, shift.ratio - 1) >= threshold
    ]


def history(
    bundles: Sources, threshold: float = DEFAULT_THRESHOLD, *, repository: str | os.PathLike[str] | None = None
) -> list[WorkloadHistory]:
    """Find, for each workload and hardware, the points where its headline figure shifted by `threshold` or more.

    The commits are looked up in the git repository at `repository`, or else in that of the working directory, if any.
    """
    checked = check_threshold("threshold", threshold)
    root = None if repository is None else Path(repository)
    if root:
        if not root.is_dir():
            raise UsageError(f"There is no folder {root}.", field="repository")
        git(root, "rev-parse", "--git-dir")  # One that was named must be a repository.
    return history_of(load_runs(Damaged().left_out_of(bundles)), checked, root)
