"""Follows the calls of a user's loop, and settles what is recorded. It raises nothing of its own into that loop."""

from __future__ import annotations

import dataclasses
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from isaaclab_bench._text import plural
from isaaclab_bench.errors import format_error
from isaaclab_bench.processes.signals import Stopper
from isaaclab_bench.rl.own_training import Training, after_each_update
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.recording.taps import Tap, Tapped, can_be_tapped, step_method
from isaaclab_bench.workflows.worker.main import failure_of
from isaaclab_bench.workflows.worker.session import Session

if TYPE_CHECKING:
    from isaaclab_bench.workflows.recording.timed import TimedEnv

# Another env takes over with this many times the frames, so that envs which are stepped in turn never do.
_TAKES_OVER_AT = 2
_IN_TURN_SHARE = 0.5


def _failure_in(error: BaseException | None) -> events.RunFailure | None:
    if not isinstance(error, SystemExit):
        return None if error is None else failure_of(error)
    if not error.code:
        return None
    return events.RunFailure("exit", f"the script exited with {'status ' * isinstance(error.code, int)}{error.code!r}")


class Loop:
    """Of the envs that it is shown, it records the one that a library trains on, or else the one with the most frames.

    With `counts_at_once` it counts episodes from the first step, since an iteration may be marked at any time.
    """

    def __init__(
        self, job: events.Job, link: events.Link, *, task: str | None, seed: int | None, counts_at_once: bool
    ) -> None:
        self._session = Session(job, link, Stopper(), ExitStack())
        self._pid = os.getpid()
        self._named_task, self._named_seed = task, seed
        self._counts_episodes = counts_at_once
        self._tapped: dict[int, Tapped] = {}
        self._inner: Counter[Tapped] = Counter()
        self._timed: TimedEnv | None = None
        self._others: set[Tapped] = set()
        self._switches = 0
        """Another env was stepped this often right after the recorded one."""
        self._latest: Tapped | None = None
        self._identity: events.LoopIdentified | None = None
        self._library: str | None = None
        self._training: Training | None = None
        self._budget: int | None = 0
        self._is_training = self._is_inside = False
        self.failure: events.RunFailure | None = None
        """This ended a library's training. It stands even if the script catches it."""

    @property
    def is_here(self) -> bool:
        """A fork inherits the taps, and must leave the run alone."""
        return os.getpid() == self._pid

    def send(self, event: events.Event) -> None:
        self._session.send(event)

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
            if can_be_tapped(env, name):
                tapped.taps.append(Tap(env, name, partial(around, tapped)))

    def _release(self, tapped: Tapped) -> None:
        tapped.release()
        self._tapped.pop(id(tapped.env), None)

    def _step(self, tapped: Tapped, step: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if self._is_inside or os.getpid() != self._pid:
            self._inner[tapped] += 1
            return step(*args, **kwargs)
        self._is_inside = True
        try:
            start = time.perf_counter_ns()
            result = step(*args, **kwargs)
            call_ns = time.perf_counter_ns() - start
        finally:
            self._is_inside = False
        tapped.steps += 1
        if self._inner:
            self._release_inner(tapped)
        if (timed := self._timed) is None or (timed.tapped is not tapped and self._yields_to(tapped, timed)):
            self._begin(tapped, result, call_ns)
        elif timed.tapped is tapped and timed.clock.is_open:
            timed.after_step(result, call_ns)
        self._latest = tapped
        return result

    def _release_inner(self, outer: Tapped) -> None:
        """These are parts of another env, whose wrappers may repeat each action."""
        calls, self._inner = self._inner, Counter()
        calls.pop(outer, None)
        for inner, count in calls.items():
            outer.repeated = (inner.env, count) if count > 1 else outer.repeated
            self._release(inner)

    def _yields_to(self, other: Tapped, timed: TimedEnv) -> bool:
        self._others.add(other)
        self._switches += self._latest is timed.tapped
        if self._training or other.frames <= _TAKES_OVER_AT * timed.tapped.frames:
            return False
        self._others = self._others - {other} | {timed.tapped}
        self._restart()
        return True

    def _restart(self) -> None:
        self._timed, self._switches, log = None, 0, self._session.step_log
        log.counters[log.STEPS] = 0
        self.send(events.Restarted())

    def _begin(self, tapped: Tapped, result: Any, call_ns: int) -> None:
        # They need Gymnasium and NumPy, which the script has imported by now.
        from isaaclab_bench.workflows.recording.description import configured_seed, plain_seed
        from isaaclab_bench.workflows.recording.timed import TimedEnv

        training = self._training
        rollout = training.steps_per_env if training and training.has_rollouts else None
        timed = self._timed = TimedEnv(self._session, tapped, result, call_ns, rollout)
        seed = plain_seed(self._named_seed, configured_seed(tapped.env), tapped.seed, training and training.seed)
        self._identify(events.LoopIdentified(tapped.task, seed, unknown=timed.unknown))
        timed.open(counts_episodes=self._counts_episodes)

    def _reset(self, tapped: Tapped, reset: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        start = time.perf_counter()
        result = reset(*args, **kwargs)
        if not tapped.was_reset and tapped.creation_s is not None:
            tapped.creation_s += time.perf_counter() - start
        tapped.was_reset = True
        tapped.seed = kwargs.get("seed") if tapped.seed is None else tapped.seed
        # With a mask or with indices, a loop restarts the envs that have finished, which the probe has seen.
        is_of_all = not (args or any(value is not None for name, value in kwargs.items() if name != "seed"))
        if (timed := self._timed) and timed.tapped is tapped and is_of_all and not self._is_inside:
            timed.after_reset()
        return result

    def _close(self, tapped: Tapped, close: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if self.is_here and self._timed and self._timed.tapped is tapped:
            error = sys.exception()  # The env may be closed because of it, and the process with the env.
            if failure := _failure_in(error):
                self.send(events.Failing(failure))
            self._end_window(error if failure else None)
        self._release(tapped)
        return close(*args, **kwargs)

    def end_iteration(self) -> None:
        """Without a step since the last one, it is no iteration, and its time goes to the next."""
        timed, training = self._timed, self._training
        if not (timed and timed.clock.is_open and timed.clock.steps and self.is_here):
            return
        ended = timed.end_iteration()
        if timed.clock.iterations == 1 and not training:
            self.send(events.AgentReady("unknown", "own", ended.steps or 0, None, ()))
        self.send(dataclasses.replace(ended, collection_s=None) if training and not training.has_rollouts else ended)

    @contextmanager
    def training(self, library: str, read: Callable[[], Training]) -> Iterator[None]:
        """Mark the iterations of a library that trains inside."""
        training = None
        try:
            training = read() if self.is_here and not self._is_training else None
        except Exception as error:  # noqa: BLE001 - another version may keep its settings elsewhere
            self.send(events.Notice(f"This version of {library} could not be followed: {format_error(error)}"))
        if training is None or not self._takes_up(library, training):
            yield
            return
        self._is_training, self.failure = True, None
        try:
            with after_each_update(training, self.end_iteration):
                yield
            if not training.has_rollouts:
                self.end_iteration()
        except BaseException as error:
            if self.is_here and (failure := _failure_in(error)):
                self.failure = failure
                self.send(events.Failing(failure))
            raise
        finally:
            self._is_training = False

    def _takes_up(self, library: str, training: Training) -> bool:
        """Say whether this is the first training, or goes on with it."""
        timed, first = self._timed, self._training
        if timed and timed.clock.iterations:
            if first and first.learner is not training.learner:
                self._end_window(None)
                self.send(events.Notice("Another agent began to train later. Only the first one is recorded."))
            if not timed.clock.is_open:
                return False
        elif timed:  # The steps so far were a check of the env, or an evaluation.
            self._others, self._budget = set(), 0
            self._restart()
        self._library, self._training, self._counts_episodes = library, training, True
        budget = self._budget
        self._budget = None if budget is None or training.iterations is None else budget + training.iterations
        if self._identity:
            self._identify(self._identity)
        self.send(events.AgentReady(training.algorithm, "own", training.steps_per_env, self._budget, ()))
        return True

    def _end_window(self, error: BaseException | None) -> None:
        if not ((timed := self._timed) and timed.clock.is_open):
            return
        timed.close(error)
        if error or self.failure:
            return
        done = timed.clock.iterations
        if self._budget and done < self._budget:
            self.send(events.Notice(f"{self._library} ended training after {done:,} of {self._budget:,} iterations."))
        if self._others:
            tasks = ", ".join(sorted({each.task for each in self._others}))
            frames = plural(sum(each.frames for each in self._others), "frame")
            others = f"{plural(len(self._others), 'other env')} ({tasks})"
            self.send(events.Notice(f"The loop also stepped {others}, for {frames}. That work is not counted."))
        if not self._training and self._switches > max(_IN_TURN_SHARE * timed.tapped.steps, 1):
            problem = f"the loop steps {len(self._others) + 1} envs in turn, so one has no rate. Make them a vector env"
            self.send(events.WorkChecked(None, problem))
        self.send(events.PhaseStarted("after_the_loop"))

    def finish(self, error: BaseException | None) -> events.RunFailure | None:
        """Give the envs their own methods back, and return why the run has failed."""
        failure = _failure_in(error)
        try:
            self._end_window(error if failure else None)
        finally:
            for tapped in [*self._tapped.values()]:
                self._release(tapped)
        return failure or self.failure
