"""Turns the calls of a user's loop into the events of a run. What it finds wrong, it never raises into that loop."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from isaaclab_bench._text import plural
from isaaclab_bench.errors import WrongWork, format_error
from isaaclab_bench.measure.episodes import EpisodeMeans
from isaaclab_bench.processes.signals import Stopper
from isaaclab_bench.rl.own_training import Training, after_each_update
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.recording.clock import LoopClock
from isaaclab_bench.workflows.recording.taps import Tap, Tapped, step_method
from isaaclab_bench.workflows.worker.main import failure_of
from isaaclab_bench.workflows.worker.session import Session

if TYPE_CHECKING:
    from isaaclab_bench.envs.env import SteppedEnv
    from isaaclab_bench.envs.outcomes import Outcomes

_NOTABLE_SHARE = 0.02
_NO_EPISODES = EpisodeMeans(0, None, None, None)


def failure_in(error: BaseException | None) -> events.RunFailure | None:
    if not isinstance(error, SystemExit):
        return None if error is None else failure_of(error)
    if not error.code:
        return None
    return events.RunFailure("exit", f"the script exited with {'status ' * isinstance(error.code, int)}{error.code!r}")


@dataclasses.dataclass
class _Timed:
    """The env that is recorded, from its first step on."""

    tapped: Tapped
    env: SteppedEnv
    clock: LoopClock
    as_five: Callable[[Any], Any]
    outcomes: Outcomes | None = None
    last_result: Any = None


class Loop:
    """Of the envs that it is shown, it records the first to be stepped. A library that starts to train starts it anew.

    With `counts_at_once` it counts episodes from the first step, since an iteration may be marked at any time.
    """

    def __init__(
        self, job: events.Job, link: events.Link, *, task: str | None, seed: int | None, counts_at_once: bool
    ) -> None:
        self._session = Session(job, link, Stopper(), ExitStack())
        self._session.last_result = lambda: self._timed and self._timed.last_result
        self._warmup_steps: int = getattr(job.request, "warmup_steps", 0)
        self._pid = os.getpid()
        self._named_task, self._named_seed = task, seed
        self._counts_episodes = counts_at_once
        self._tapped: dict[int, Tapped] = {}
        self._timed: _Timed | None = None
        self._identity: events.LoopIdentified | None = None
        self._library: str | None = None
        self._training: Training | None = None
        self._budget: int | None = 0
        self._is_training = self._is_inside = False
        self._told: set[str] = set()
        self.failure: events.RunFailure | None = None
        """This ended a library's training. It stands even if the script catches it."""

    @property
    def is_here(self) -> bool:
        """A fork inherits the taps, and must leave the run alone."""
        return os.getpid() == self._pid

    def send(self, event: events.Event) -> None:
        self._session.send(event)

    def _notice(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self.send(events.Notice(text))

    def announce(self, task: str) -> None:
        """Name the task before any step, so that a crash has a name too."""
        if self._identity is None:
            self._identify(events.LoopIdentified(self._named_task or task, self._named_seed))

    def _identify(self, identity: events.LoopIdentified) -> None:
        self._identity = dataclasses.replace(identity, library=self._library)
        self.send(self._identity)

    def watch(self, env: Any, task: str, creation_s: float | None = None) -> None:
        self.announce(task)
        if known := self._tapped.get(id(env)):
            known.release()
        tapped = self._tapped[id(env)] = Tapped(env, self._named_task or task, creation_s)
        for name, around in ((step_method(env), self._step), ("reset", self._reset), ("close", self._close)):
            if callable(getattr(env, name, None)):
                tapped.taps.append(Tap(env, name, partial(around, tapped)))

    def _release(self, tapped: Tapped) -> None:
        tapped.release()
        self._tapped.pop(id(tapped.env), None)

    def _step(self, tapped: Tapped, step: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if self._is_inside or os.getpid() != self._pid:
            self._release(tapped)  # It is a part of another env.
            return step(*args, **kwargs)
        self._is_inside = True
        try:
            start = time.perf_counter_ns()
            result = step(*args, **kwargs)
            call_ns = time.perf_counter_ns() - start
        finally:
            self._is_inside = False
        if (timed := self._timed) is None:
            self._begin(tapped, result, call_ns)
        elif timed.tapped is not tapped:
            self._notice(f"The loop stepped a second env, {tapped.task}. Its frames are not counted.")
        elif timed.clock.is_open:
            self._count(timed, result)
            timed.clock.after_step(call_ns)
        return result

    def _count(self, timed: _Timed, result: Any) -> None:
        result = timed.last_result = timed.as_five(result)
        try:
            if timed.outcomes:
                _, rewards, terminated, truncated, info = result
                timed.outcomes.record(rewards, terminated, truncated, info if isinstance(info, Mapping) else {})
        except Exception as error:  # noqa: BLE001 - the loop may well know what to do with such a result
            self._give_up_counting(timed, error)

    def _give_up_counting(self, timed: _Timed, error: Exception) -> None:
        timed.outcomes = None
        self._notice(f"The episodes of {timed.tapped.task} could not be counted: {format_error(error)}")

    def _begin(self, tapped: Tapped, result: Any, call_ns: int) -> None:
        """The first step shows the device, and the arrays to wait for. Only that wait counts beside it."""
        from isaaclab_bench.workflows.recording import description

        session, result = self._session, description.as_five(result)
        began = time.perf_counter_ns()
        env, problem = description.stepped_env(tapped.env, tapped.task, result), None
        try:
            problem = env.step_problem(result)
            env.follow(result)
        except ValueError as error:
            problem = str(error)
        env.synchronize()
        call_ns += (time.perf_counter_ns() - began) * env.asynchronous
        training = self._training
        clock = LoopClock(
            session.step_log,
            env.synchronize if env.asynchronous else None,
            self._warmup_steps,
            training.steps_per_env if training else None,
        )
        timed = self._timed = _Timed(tapped, env, clock, description.as_five)
        seeds = (self._named_seed, description.configured_seed(tapped.env), tapped.seed, training and training.seed)
        task, unknown = description.describe(env)
        self._identify(events.LoopIdentified(tapped.task, description.plain_seed(*seeds), unknown=unknown))
        self.send(events.Configured(task))
        for text in task.notices:
            self._notice(text)
        if tapped.creation_s is not None:
            self.send(events.PhaseEnded("env_creation", tapped.creation_s))
        self.send(events.PhaseEnded("first_step", call_ns / 1e9))
        if problem:
            self.send(events.WorkChecked(None, problem))
            return
        try:
            timed.outcomes = description.outcomes_of(env, result) if self._counts_episodes else None
        except (TypeError, ImportError) as error:
            self._give_up_counting(timed, error)
        self._count(timed, result)
        session.open_window(env)
        clock.open(call_ns)

    def _reset(self, tapped: Tapped, reset: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        start = time.perf_counter()
        result = reset(*args, **kwargs)
        if not tapped.was_reset and tapped.creation_s is not None:
            tapped.creation_s += time.perf_counter() - start
        tapped.was_reset = True
        tapped.seed = kwargs.get("seed") if tapped.seed is None else tapped.seed
        # With a mask or with indices, a loop restarts the envs that have finished, which the probe has seen.
        is_of_all = not (args or any(value is not None for name, value in kwargs.items() if name != "seed"))
        if (timed := self._timed) and timed.tapped is tapped and timed.outcomes and is_of_all and not self._is_inside:
            timed.outcomes.probe.restart()
        return result

    def _close(self, tapped: Tapped, close: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if self.is_here and self._timed and self._timed.tapped is tapped:
            error = sys.exception()  # The env may be closed because of it, and the process with the env.
            if failure := failure_in(error):
                self.send(events.Failing(failure))
            self.end_window(error if failure else None)
        self._release(tapped)
        return close(*args, **kwargs)

    def end_iteration(self) -> None:
        """Without a step since the last one, it is no iteration, and its time goes to the next."""
        timed = self._timed
        if not (timed and timed.clock.is_open and timed.clock.steps and self.is_here):
            return
        steps, collection_s, total_s = timed.clock.end_iteration()
        if timed.clock.iterations == 1 and not self._training:
            self.send(events.AgentReady("unknown", "own", steps, None, ()))
        episodes = timed.outcomes.probe.take(of_all_ranks=False) if timed.outcomes else _NO_EPISODES
        self.send(events.IterationEnded(collection_s, total_s, episodes, steps))

    @contextmanager
    def training(self, library: str, read: Callable[[], Training | None]) -> Iterator[None]:
        """Mark the iterations of a library that trains inside."""
        training = None
        try:
            training = read() if self.is_here and not self._is_training else None
        except Exception as error:  # noqa: BLE001 - another version may keep its settings elsewhere
            self._notice(f"The iterations of this version of {library} could not be found: {format_error(error)}")
        if training is None:
            yield
            return
        self._start_training(library, training)
        self._is_training, self.failure = True, None
        try:
            with after_each_update(training, self.end_iteration):
                yield
        except BaseException as error:
            if self.is_here and (failure := failure_in(error)):
                self.failure = failure
                self.send(events.Failing(failure))
            raise
        finally:
            self._is_training = False

    def _start_training(self, library: str, training: Training) -> None:
        if (timed := self._timed) and timed.clock.iterations and not timed.clock.is_open:
            return  # The recorded training is over, and this is another.
        if timed and not timed.clock.iterations:  # The steps so far were a check of the env, or an evaluation.
            self._timed, self._budget, self._told = None, 0, set()
            self._session.step_log.counters[self._session.step_log.STEPS] = 0
            self.send(events.Restarted())
        self._library, self._training, self._counts_episodes = library, training, True
        budget = self._budget
        self._budget = None if budget is None or training.iterations is None else budget + training.iterations
        if self._identity:
            self._identify(self._identity)
        self.send(events.AgentReady(training.algorithm, "own", training.steps_per_env, self._budget, ()))

    def end_window(self, error: BaseException | None) -> None:
        if not ((timed := self._timed) and (clock := timed.clock).is_open):
            return
        with contextlib.suppress(WrongWork):  # The facts hold it.
            if error:
                self._session.abandon_window(timed.env, clock, error)
                return
            self._session.close_window(timed.env, clock)
            if self.failure is None:
                self.send(events.PhaseStarted("after_the_loop"))
        if clock.iterations and clock.steps:
            self._notice(f"The loop made {plural(clock.steps, 'step')} after its last iteration, outside the rates.")
        if self._training and self._budget and clock.iterations < self._budget:
            self._notice(f"{self._library} ended training after {clock.iterations:,} of {self._budget:,} iterations.")
        if clock.trailing_share > _NOTABLE_SHARE:
            self._notice(
                f"The last {clock.trailing_share:.0%} of the window came after the last step, and counts since work "
                "may still have been queued. End the recording, or close the env, right after the loop."
            )

    def finish(self, error: BaseException | None) -> events.RunFailure | None:
        """Give the envs their own methods back, and return why the run has failed."""
        failure = failure_in(error)
        try:
            self.end_window(error if failure else None)
        finally:
            for tapped in [*self._tapped.values()]:
                self._release(tapped)
        return failure or self.failure
