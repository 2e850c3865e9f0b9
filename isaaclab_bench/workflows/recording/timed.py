"""The measurement of the one env that is recorded, from its first step to the end of its window."""

from __future__ import annotations

import contextlib
import time
from typing import Any

from isaaclab_bench._text import plural, quantity
from isaaclab_bench.envs.frames import first_member
from isaaclab_bench.errors import UsageError, WrongWork, format_error
from isaaclab_bench.measure.episodes import EpisodeMeans
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.recording.clock import LoopClock
from isaaclab_bench.workflows.recording.description import as_five, describe, rewards_of, stepped_env
from isaaclab_bench.workflows.recording.episodes import Episodes
from isaaclab_bench.workflows.recording.taps import Tapped
from isaaclab_bench.workflows.worker.session import Session

_NOTABLE_SHARE, _NOTABLE_S = 0.02, 0.05


class TimedEnv:
    """The first step shows the device, and the arrays to wait for. So the window opens after it, and is dated back."""

    def __init__(self, session: Session, tapped: Tapped, result: Any, call_ns: int, steps_per_env: int | None) -> None:
        self.tapped, self._session, self._result = tapped, session, as_five(result)
        self._episodes: Episodes | None = None
        session.last_result = lambda: self._result
        began = time.perf_counter_ns()
        env = self.env = stepped_env(tapped.env, tapped.task, self._result)
        env.repeated = tapped.repeated
        try:
            self._problem = env.step_problem(self._result)
            env.follow(self._result)
        except UsageError as error:
            self._problem = str(error)
        env.synchronize()
        self._first_step_ns = call_ns + (time.perf_counter_ns() - began) * env.asynchronous
        warmup_steps = getattr(session.job.request, "warmup_steps", 0)
        self.clock = LoopClock(
            session.step_log, env.synchronize if env.asynchronous else None, warmup_steps, steps_per_env
        )
        self._task, self.unknown = describe(env)

    def _notice(self, text: str) -> None:
        self._session.send(events.Notice(text))

    def open(self, *, counts_episodes: bool) -> None:
        send = self._session.send
        send(events.Configured(self._task))
        for text in self._task.notices:
            self._notice(text)
        if self.tapped.creation_s is not None:
            send(events.PhaseEnded("env_creation", self.tapped.creation_s))
        send(events.PhaseEnded("first_step", self._first_step_ns / 1e9))
        if self._problem:
            send(events.WorkChecked(None, self._problem))
            return
        try:
            self._episodes = Episodes(self.env, rewards_of(self._result)) if counts_episodes else None
        except (TypeError, ImportError) as error:
            self._give_up_counting(error)
        self._count()
        self._session.open_window(self.env)
        self.clock.open(self._first_step_ns)

    def _count(self) -> None:
        try:
            if self._episodes:
                self._episodes.record(self._result)
        except Exception as error:  # noqa: BLE001 - the loop may well know what to do with such a result
            self._give_up_counting(error)

    def _give_up_counting(self, error: Exception) -> None:
        self._episodes = None
        self._notice(f"The episodes of {self.tapped.task} could not be counted: {format_error(error)}")

    def after_step(self, result: Any, call_ns: int) -> None:
        self._result = as_five(result)
        self._count()
        self.clock.after_step(call_ns)

    def after_reset(self) -> None:
        if self._episodes:
            self._episodes.restart()

    def end_iteration(self) -> events.IterationEnded:
        steps, collection_s, total_s = self.clock.end_iteration()
        episodes = self._episodes.take() if self._episodes else EpisodeMeans(0, None, None, None)
        return events.IterationEnded(collection_s, total_s, episodes, steps)

    def close(self, error: BaseException | None) -> None:
        clock = self.clock
        with contextlib.suppress(WrongWork):  # The facts hold it.
            if error:
                self._session.abandon_window(self.env, clock, error)
                return
            self._session.close_window(self.env, clock)
        if clock.iterations and clock.steps:
            self._notice(f"The loop made {plural(clock.steps, 'step')} after its last iteration, outside the rates.")
        if clock.iterations and self._episodes and not self._episodes.are_reported:
            wrappers = f"{self.tapped.env} {first_member(self.tapped.env)}"
            if "NormalizeReward" in wrappers:
                self._notice("The returns are sums of the rewards that NormalizeReward has scaled.")
        if clock.trailing_s > max(_NOTABLE_SHARE * clock.stepping_s, _NOTABLE_S):
            tail = f"The loop went on for {quantity(clock.trailing_s, 's')} after its last step"
            if self.env.asynchronous:
                self._notice(
                    f"{tail}. That counts, since work may have been queued. Close the env right after the loop."
                )
            else:
                self._notice(
                    f"{tail}, beside {quantity(clock.stepping_s, 's')} before. A last update there is not counted."
                )
