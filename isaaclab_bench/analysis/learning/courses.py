"""The course of one stored training run: its full curves, and when it reached a target."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from isaaclab_bench.analysis.intervals import in_range
from isaaclab_bench.analysis.runs import Run, dedupe, run_of
from isaaclab_bench.analysis.series import frames_of_iterations
from isaaclab_bench.analysis.sources import Sources, bundles_in
from isaaclab_bench.measure.episodes import EpisodeMeans
from isaaclab_bench.measure.returns import iterations_until, recent_returns
from isaaclab_bench.schema import Figures, ReturnTarget, Target, TrainingBundle, TrainingFigures

Goal = float | tuple[float, int]
"""It is a return, or else a success threshold with its window."""


@dataclass(frozen=True)
class Progress:
    is_reached: bool
    frames: int
    seconds: float | None


@dataclass(frozen=True)
class Course:
    run: Run
    figures: TrainingFigures
    iterations: int
    total: Progress
    curves: Mapping[str, Sequence[float | None]]
    """Each has an entry for every iteration, except in a file of Isaac Lab's that has dropped some."""
    last_return: float | None
    hyperparameters: Mapping[str, Any]
    has_failed: bool
    """It diverged or crashed, and so will never get there. A run that was interrupted or timed out still might."""

    @property
    def stopped_at_target(self) -> bool:
        targets = (self.figures.target, self.figures.return_target)
        return any(target and target.stops_training and target.iteration for target in targets)

    @property
    def counts_episodes(self) -> bool:
        return "recent_return" in self.curves

    def _stored(self, goal: Goal) -> Target | ReturnTarget | None:
        success, of_return = self.figures.target, self.figures.return_target
        if isinstance(goal, tuple):
            return success if success and (success.threshold, success.window) == goal else None
        return of_return if of_return and of_return.threshold == goal else None

    def progress(self, goal: Goal) -> Progress | None:
        """Return how far it went until it reached the goal or ended, or None if its file does not tell."""
        if stored := self._stored(goal):
            return Progress(True, stored.frames, in_range(stored.time_s)) if stored.frames else self.total
        if not isinstance(goal, tuple) and self.counts_episodes and "seconds" in self.curves:
            if (number := iterations_until(self.curves["recent_return"], goal)) is None:
                return self.total
            return Progress(True, int(self.curves["frames"][number - 1] or 0), self.curves["seconds"][number - 1])
        # Such a run ended before its first episode, or has lost its times since its work was not sound.
        is_blank = self.last_return is None or self.total.seconds is None
        return self.total if self.run.is_ours and self.run.status != "completed" and is_blank else None

    def return_after(self, frames: int) -> float | None:
        """A run that failed before then counts with its last return, so that it does not vanish from its row."""
        if self.total.frames < frames and not self.has_failed:
            return None
        if "frames" not in self.curves:
            return self.last_return if self.total.frames <= frames else None
        ends: Any = self.curves["frames"]
        values = self.curves["recent_return" if self.counts_episodes else "return"][: bisect_right(ends, frames)]
        latest = next((value for value in reversed(values) if value is not None), None)
        return self.last_return if latest is None and self.has_failed and self.total.frames <= frames else latest


def _curves(bundle: TrainingBundle, figures: TrainingFigures) -> dict[str, Sequence[float | None]]:
    learning, count = bundle.learning, bundle.runtime.iterations_completed
    stored = {"return": learning.reward, "episode_length": learning.ep_length, "success_rate": learning.success_rate}
    curves: dict[str, Sequence[float | None]] = {
        name: list(map(in_range, curve.series_per_iter))
        for name, curve in stored.items()
        if curve and curve.series_per_iter
    }
    if len(curves.get("return", ())) != count or not count:
        return curves
    curves = {name: values for name, values in curves.items() if len(values) == count}
    frames, counts = frames_of_iterations(bundle, count), figures.episodes_per_iter or []
    curves["frames"] = list(accumulate(frames))
    if len(times := figures.iteration_times_s or []) == count:
        curves["seconds"] = list(map(in_range, accumulate(times)))
    if len(counts) == count and "episode_length" in curves and bundle.run.num_envs:
        episodes = (
            EpisodeMeans(*each, None) for each in zip(counts, curves["return"], curves["episode_length"], strict=True)
        )
        curves |= {"episodes": counts, "recent_return": recent_returns(bundle.run.num_envs, frames, episodes)}
    return curves


def course_of(bundle: TrainingBundle, run: Run) -> Course:
    evidence, runtime, numbers = bundle.evidence, bundle.runtime, Figures(bundle)
    figures = (evidence.training if evidence else None) or TrainingFigures()
    frames = figures.total_frames or runtime.iterations_completed * runtime.steps_per_iteration
    is_timed_out = evidence is not None and evidence.failure is not None and evidence.failure.cause == "timeout"
    return Course(
        run=run,
        figures=figures,
        iterations=runtime.iterations_completed,
        total=Progress(False, frames, in_range(numbers.get("/runtime/total_wall_time_s"))),
        curves=_curves(bundle, figures),
        last_return=in_range(numbers.get("/learning/reward/final_raw")) if frames else None,
        hyperparameters=evidence.agent.hyperparameters if evidence and evidence.agent else {},
        has_failed=run.status == "crashed" and not is_timed_out,
    )


def load_courses(sources: Sources) -> list[Course]:
    """Read each training run once, and pass over the other kinds."""
    trainings = ((bundle, path) for bundle, path in bundles_in(sources) if isinstance(bundle, TrainingBundle))
    courses = [course_of(bundle, run_of(bundle, path)) for bundle, path in trainings]
    found = {course.run.identity: course for course in reversed(courses)}
    return [replace(found[run.identity], run=run) for run in dedupe([course.run for course in courses])]
