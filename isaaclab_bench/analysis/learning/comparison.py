"""From the runs of each row to its figures, and to who is ahead."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from isaaclab_bench.analysis.learning import wording
from isaaclab_bench.analysis.learning.courses import Course, Goal, load_courses
from isaaclab_bench.analysis.learning.estimates import (
    Time,
    interquartile_mean,
    is_lower,
    is_sooner,
    median_time,
    probability_of_improvement,
)
from isaaclab_bench.analysis.learning.groups import Group, Tables, tables_of, varying_keys
from isaaclab_bench.analysis.learning.notes import differing_hardware, notes_on, stored_goals
from isaaclab_bench.analysis.learning.result import (
    LearningComparison,
    LearningEstimate,
    LearningRow,
    LearningSeed,
    LearningTable,
)
from isaaclab_bench.analysis.sources import Sources
from isaaclab_bench.options.option import check_value, options_of
from isaaclab_bench.options.requests import BenchmarkTrainingRequest


def _final_frames(groups: Sequence[Group]) -> int | None:
    """Return the frames that all full runs made. A row that stops at its target has only its worst seeds left then."""
    full = [group for group in groups if not any(course.stopped_at_target for course in group.seeds)]
    frames = (course.total.frames for group in full for course in group.seeds if course.run.status == "completed")
    return min(filter(None, frames), default=None)


def _final_returns(group: Group, frames: int | None) -> list[float | None]:
    if frames is None or any(course.stopped_at_target and course.total.frames < frames for course in group.seeds):
        return [None] * len(group.seeds)
    return [course.return_after(frames) for course in group.seeds]


def _seed(course: Course, goal: Goal | None, final_return: float | None) -> LearningSeed:
    run, progress = course.run, None if goal is None else course.progress(goal)
    went = progress or course.total
    reached = progress.is_reached if progress else None
    return LearningSeed(run.seed, run.run_id, run.status, reached, went.frames, went.seconds, final_return)


def _times(group: Group, seeds: Sequence[LearningSeed], unit: str) -> list[Time] | None:
    """If one seed's file does not tell, the others would not stand for the row."""
    if any(seed.reached is None or (seed.reached and getattr(seed, unit) is None) for seed in seeds):
        return None
    return [
        Time(math.inf if course.has_failed and not seed.reached else getattr(seed, unit) or 0, bool(seed.reached))
        for course, seed in zip(group.seeds, seeds, strict=True)
    ]


def _median(group: Group, seeds: Sequence[LearningSeed], unit: str) -> LearningEstimate | None:
    is_cut = any(course.stopped_at_target and not seed.reached for course, seed in zip(group.seeds, seeds, strict=True))
    return median_time(times, ended_by_success=is_cut) if (times := _times(group, seeds, unit)) else None


def _scores(seeds: Sequence[LearningSeed]) -> list[float]:
    return [seed.final_return for seed in seeds if seed.final_return is not None]


def _row(group: Group, groups: Sequence[Group], goal: Goal | None, final_frames: int | None) -> LearningRow:
    returns, own = _final_returns(group, final_frames), group.hyperparameters
    seeds = tuple(_seed(course, goal, value) for course, value in zip(group.seeds, returns, strict=True))
    of_library = [each.hyperparameters for each in groups if each.workload.rl_library == group.workload.rl_library]
    return LearningRow(
        name=group.name,
        seeds=seeds,
        reached=None if any(seed.reached is None for seed in seeds) else sum(bool(seed.reached) for seed in seeds),
        frames=_median(group, seeds, "frames"),
        seconds=_median(group, seeds, "seconds"),
        iqm=interquartile_mean(scores) if (scores := _scores(seeds)) else None,
        improvement_over={},
        hyperparameters=own,
        differing={key: own.get(key) for key in varying_keys(of_library)} if own else {},
    )


def _with_improvements(row: LearningRow, rows: Sequence[LearningRow]) -> LearningRow:
    others = (other for other in rows if other is not row and row.iqm and other.iqm)
    found = {other.name: probability_of_improvement(_scores(row.seeds), _scores(other.seeds)) for other in others}
    return replace(row, improvement_over=found)


def _rank(row: LearningRow, by: str) -> tuple[float, ...]:
    median: LearningEstimate | None = None if by == "final_return" else getattr(row, by)
    iqm = math.inf if row.iqm is None or row.iqm.value is None else -row.iqm.value
    if median is None:
        return math.inf, math.inf, iqm
    return math.inf if median.value is None else median.value, -(row.reached or 0) / len(row.seeds), iqm


def _standing(rows: Sequence[LearningRow], groups: Sequence[Group], by: str) -> wording.Standing | None:
    """To be ahead of all, the leader must pass the test against each. That needs no correction for their number."""
    named = {group.name: group for group in groups}
    known = sorted(
        (row for row in rows if getattr(row, "iqm" if by == "final_return" else by)), key=lambda row: _rank(row, by)
    )
    if not known:
        return None
    leader, *others = known

    def is_behind(row: LearningRow) -> bool:
        if by != "final_return":
            mine, theirs = (_times(named[each.name], each.seeds, by) or [] for each in (leader, row))
            return getattr(leader, by).value is not None and is_sooner(mine, theirs)
        # Isaac Lab takes its returns from each library's own log, so they cannot be held against ours.
        tools = {course.run.is_ours for each in (leader, row) for course in named[each.name].seeds}
        return len(tools) == 1 and is_lower(*([-score for score in _scores(each.seeds)] for each in (leader, row)))

    behind = [row.name for row in others if is_behind(row)]
    close = [row.name for row in others if row.name not in behind]
    return wording.Standing(by, leader, behind, close, len(rows) - len(known))


def table_of(title: str, groups: Sequence[Group], target_return: float | None) -> LearningTable:
    """Its rows lack their probabilities of improvement, which take a bootstrap for each pair of rows."""
    stored = stored_goals(groups)
    goal = target_return if target_return is not None else stored[0] if len(stored) == 1 else None
    final_frames = _final_frames(groups)
    rows = [_row(group, groups, goal, final_frames) for group in groups]
    by = "frames" if differing_hardware(groups) or not any(row.seconds for row in rows) else "seconds"
    if goal is None or not any(row.reached for row in rows):
        by = "final_return"
    standing = _standing(rows, groups, by)
    in_frames = _standing(rows, groups, "frames") if by == "seconds" else None
    return LearningTable(
        title=title,
        answer=wording.answer(standing, in_frames, goal if any(row.frames for row in rows) else None, final_frames),
        target_return=None if isinstance(goal, tuple) else goal,
        target_success=goal if isinstance(goal, tuple) else None,
        winner=standing.winner if standing else None,
        ranked_by=by,
        final_frames=final_frames,
        rows=tuple(sorted(rows, key=lambda row: _rank(row, by))),
        notes=tuple(notes_on(groups, rows, goal, final_frames)),
    )


def checked_target(target_return: float | None) -> float | None:
    checked: float | None = check_value(
        "target_return", options_of(BenchmarkTrainingRequest)["target_return"], target_return
    )
    return checked


def compare_tables(tables: Tables, target_return: float | None) -> LearningComparison:
    bare = (table_of(title, groups, target_return) for title, groups in tables.groups.items())
    full = (replace(each, rows=tuple(_with_improvements(row, each.rows) for row in each.rows)) for each in bare)
    return LearningComparison(tuple(full), tables.notes)


def compare_learning(sources: Sources, target_return: float | None = None) -> LearningComparison:
    """Set the training runs in these bundles, files or folders side by side, in a table for each task.

    Without `target_return`, the runs' own target counts if they agree on one. Raises `UsageError` if there is no
    training run, and `BundleError` at the first bad bundle.
    """
    target = checked_target(target_return)
    return compare_tables(tables_of(load_courses(sources)), target)
