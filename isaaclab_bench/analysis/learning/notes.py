"""What a reader must know of the runs behind a table."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence

from isaaclab_bench._text import plural, shortened
from isaaclab_bench.analysis.conditions import remarks_on
from isaaclab_bench.analysis.learning.courses import Course, Goal
from isaaclab_bench.analysis.learning.groups import Group, varying_keys
from isaaclab_bench.analysis.learning.result import LearningRow, LearningSeed
from isaaclab_bench.analysis.learning.wording import goal_words, listed
from isaaclab_bench.analysis.runs import versions_seen
from isaaclab_bench.schema.workload import HARDWARE

_FEW_SEEDS = 10


def stored_goals(groups: Sequence[Group]) -> list[Goal]:
    """Return the returns that the runs were to reach, or else their targets of success."""
    targets = [course.run.targets for group in groups for course in group.seeds]
    returns = sorted({each["time_to_return_s"][0] for each in targets if "time_to_return_s" in each})
    successes = sorted({each["time_to_success_s"] for each in targets if "time_to_success_s" in each})
    return [*(returns or successes)]


def _differing(groups: Sequence[Group], names: Sequence[str]) -> list[str]:
    pairs = itertools.combinations((group.workload for group in groups), 2)
    found = {each.name for first, second in pairs for each in first.differences(second)}
    return [name for name in names if name in found]


def differing_hardware(groups: Sequence[Group]) -> list[str]:
    return _differing(groups, HARDWARE)


def _on_the_target(groups: Sequence[Group], rows: Sequence[LearningRow], goal: Goal | None) -> Iterator[str]:
    if goal is None:
        stored = [goal_words(each) for each in stored_goals(groups)]
        why = f"The runs had different targets: {listed(stored)}" if stored else "The runs had no target"
        yield f"{why}. For times, give --target_return."
    elif isinstance(goal, tuple):
        yield "The target is the runs' own, of success. For the time to a return, give --target_return."
    if goal is not None and (unknown := [row.name for row in rows if row.reached is None]):
        yield (
            f"There are no times for {listed(unknown)}. A run needs this target, or for a return its series and its "
            "evidence, which Isaac Lab's own files lack."
        )


def _on_the_setting(groups: Sequence[Group], final_frames: int | None) -> Iterator[str]:
    if parts := differing_hardware(groups):
        yield f"The rows ran on different hardware ({listed(parts)}), so compare their frames, not their seconds."
    of_env = {tuple(each for each in group.workload.overrides or () if each.startswith("env.")) for group in groups}
    if len(of_env) > 1 or _differing(groups, ("physics_backend", "presets", "frame")):
        yield "The rows differ in the env itself, so a return may not mean the same in each."
    courses = [course for group in groups for course in group.seeds]
    budgets = [each.total.frames for each in courses if each.run.status == "completed" and not each.stopped_at_target]
    if len({*budgets}) > 1:
        common = f" The final returns are all taken after {final_frames:,} frames." if final_frames else ""
        yield f"The budgets differ, from {min(budgets):,} to {max(budgets):,} frames.{common}"
    for group in groups:
        seen = versions_seen(course.run for course in group.seeds)
        mixed = [name for name, versions in seen.items() if len(versions) > 1]
        if mixed := mixed + varying_keys([course.hyperparameters for course in group.seeds]):
            yield f"The seeds of {group.name} differ in {listed(mixed)}."
    yield from remarks_on([course.run for course in courses])


def _which(group: Group, course: Course) -> str:
    return f"A run of {group.name}" if course.run.seed is None else f"Seed {course.run.seed} of {group.name}"


def _on_an_ending(group: Group, course: Course, seed: LearningSeed) -> str:
    ended = "crashed" if course.has_failed else "was cut short"
    ended = "diverged" if course.figures.diverged_at_iteration else ended
    why = f" ({shortened(course.run.failure, 120)})" if course.run.failure else ""
    counts = []
    if seed.reached is False:
        counts.append("as never reaching the target" if course.has_failed else "as not there by then")
    if seed.final_return is not None and course.has_failed:
        counts.append("with the last return that it had")
    told = f"{_which(group, course)} {ended} after {plural(course.iterations, 'iteration')}{why}."
    return f"{told} It counts {', and '.join(counts)}." if counts else told


def _on_the_seeds(group: Group, row: LearningRow) -> Iterator[str]:
    for course, seed in zip(group.seeds, row.seeds, strict=True):
        if course.run.status != "completed":
            yield _on_an_ending(group, course, seed)
    if group.repeats:
        failed = sum(course.has_failed for course in group.repeats)
        crashed = f", {failed:,} of them crashed" if failed else ""
        yield f"Left out {plural(len(group.repeats), 'run')} of {group.name} whose seed is already counted{crashed}."
    if row.iqm and (lacking := sum(seed.final_return is None for seed in row.seeds)):
        yield f"The final return of {group.name} lacks {lacking} of its {len(row.seeds)} seeds."


def _on_the_returns(groups: Sequence[Group], rows: Sequence[LearningRow]) -> Iterator[str]:
    def where(holds: Callable[[Course], bool], *, has_iqm: bool) -> list[str]:
        pairs = zip(groups, rows, strict=True)
        return [row.name for group, row in pairs if bool(row.iqm) == has_iqm and any(map(holds, group.seeds))]

    if stopped := where(lambda course: course.stopped_at_target, has_iqm=False):
        yield f"There is no final return for {listed(stopped)}, since runs stopped at their target."
    if short := [name for name in where(lambda course: True, has_iqm=False) if name not in stopped]:
        yield f"There is no final return for {listed(short)}: too few episodes had ended, or no curve was kept."
    if logged := where(lambda course: not course.counts_episodes and course.last_return is not None, has_iqm=True):
        yield f"For {listed(logged)}, a final return is one logged value, since the file has no counts of episodes."
    if unseeded := [group.name for group in groups if sum(course.run.seed is None for course in group.seeds) > 1]:
        yield f"Runs of {listed(unseeded)} state no seed, and are taken to be independent."
    if any(row.iqm and row.iqm.level and len(row.seeds) < _FEW_SEEDS for row in rows):
        yield f"Below {_FEW_SEEDS} seeds, bootstrap intervals are too narrow. The answer does not rest on them."


def notes_on(
    groups: Sequence[Group], rows: Sequence[LearningRow], goal: Goal | None, final_frames: int | None
) -> Iterator[str]:
    yield from _on_the_target(groups, rows, goal)
    for group, row in zip(groups, rows, strict=True):
        yield from _on_the_seeds(group, row)
    yield from _on_the_setting(groups, final_frames)
    yield from _on_the_returns(groups, rows)
