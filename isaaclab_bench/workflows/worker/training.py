"""The training workflow."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import os
import time
from collections.abc import Iterator
from pathlib import Path

from isaaclab_bench._files import require_room
from isaaclab_bench.errors import NotWritten, UsageError
from isaaclab_bench.measure.episodes import EpisodeMeans, SuccessRateTracker
from isaaclab_bench.measure.returns import RecentReturn, reaches
from isaaclab_bench.options.requests import DEFAULT_SUCCESS_THRESHOLD, DEFAULT_SUCCESS_WINDOW, BenchmarkTrainingRequest
from isaaclab_bench.rl.iterations import IterationClock
from isaaclab_bench.rl.trainer import Trainer, has_finite_weights
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.worker.agent import Agent, agent_on_env
from isaaclab_bench.workflows.worker.profile import DEFAULT_TIMED_ITERATIONS, UNTIMED_ITERATIONS, IterationPasses
from isaaclab_bench.workflows.worker.session import Session, is_first_rank

_SHORTEST_SAVE_INTERVAL_S = 5.0
_SAVE_INTERVAL_IN_SAVES = 100


class PolicyDiverged(ArithmeticError):
    pass


class _Enough(BaseException):
    """Ends the library's loop. No `except Exception` inside it can swallow this."""


class _NoSuccess(UsageError):
    """This is the one usage error that has to wait until training has begun."""


def tracker_for(request: BenchmarkTrainingRequest) -> SuccessRateTracker:
    """Return what tells when the policy works. The probe supplies its values, so it counts no steps."""
    threshold = DEFAULT_SUCCESS_THRESHOLD if request.success_threshold is None else request.success_threshold
    return SuccessRateTracker(threshold, request.success_window or DEFAULT_SUCCESS_WINDOW, num_steps_per_env=0)


def _save_whole(trainer: Trainer, path: Path) -> None:
    """Replace the checkpoint in one step, so that a crash at any moment leaves a whole one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".unfinished_{path.name}")
    try:
        trainer.save(unfinished)
        unfinished.replace(path)
    except RuntimeError:
        require_room(unfinished)  # Of a full disk, torch says only that a position was unexpected.
        raise
    finally:
        unfinished.unlink(missing_ok=True)  # The bundle may need its room.


class _Training:
    def __init__(
        self, session: Session, request: BenchmarkTrainingRequest, agent: Agent, clock: IterationClock
    ) -> None:
        self._session = session
        self._request = request
        self._agent = agent
        self._clock = clock
        self._tracker = tracker_for(request)
        # The probe pools the episodes of all ranks.
        num_envs = agent.env.num_envs * (int(os.environ["WORLD_SIZE"]) if request.distributed else 1)
        self._returns, self._frames = RecentReturn(num_envs), num_envs * agent.trainer.steps_per_env
        self._path = agent.trainer.setup.folder / agent.trainer.checkpoint_name
        self._save_due_at = -math.inf
        self._saved_after = self.finished = 0
        self._has_diverged = False

    def after_update(self) -> None:
        collection_s, total_s = self._clock.end_iteration()
        episodes = self._agent.env.probe.take()
        self.finished += 1
        self._session.send(events.IterationEnded(collection_s, total_s, episodes))
        self._require_finite(self.finished)
        if (self._request.check_success and self._works(episodes)) or self.finished == self._agent.iterations:
            raise _Enough
        if time.monotonic() >= self._save_due_at:
            with self._clock.paused():
                self.save()

    def _works(self, episodes: EpisodeMeans) -> bool:
        if (target := self._request.target_return) is not None:
            return reaches(self._returns.add(self._frames, episodes), target)
        if episodes.success is not None:
            self._tracker.history.append(episodes.success)
        elif episodes.count and not self._tracker.history:
            raise _NoSuccess(
                f"--check_success needs a success value, and {self._request.task} reports none. "
                "Give --target_return to stop at a return.",
                field="check_success",
            )
        return self._tracker.converged

    def _require_finite(self, iteration: int) -> None:
        if not has_finite_weights(self._agent.trainer):
            self._has_diverged = True
            self._session.send(events.Diverged(iteration))
            raise PolicyDiverged(f"the policy's weights became NaN or infinite in iteration {iteration}")

    def save(self) -> None:
        if self._request.distributed and not is_first_rank():
            return
        path, start = self._path, time.monotonic()
        try:
            _save_whole(self._agent.trainer, path)
        except OSError as error:
            raise NotWritten(f"cannot write the checkpoint {path}: {error.strerror or error}") from None
        seconds = time.monotonic() - start
        self._saved_after = self.finished
        self._save_due_at = start + max(_SHORTEST_SAVE_INTERVAL_S, _SAVE_INTERVAL_IN_SAVES * seconds)
        self._session.send(events.CheckpointKnown(str(path), self.finished, seconds))

    def discard(self) -> None:
        """A refused run's untrained policy must not become the `latest` one."""
        self._path.unlink(missing_ok=True)

    def salvage(self) -> None:
        """After a failure, save what was learnt since the last checkpoint, unless that is the failure."""
        with contextlib.suppress(Exception):  # The first error is the one to report.
            if not self._has_diverged:
                self._require_finite(self.finished + 1)
                if self.finished > self._saved_after:
                    self.save()


def _notices(request: BenchmarkTrainingRequest, agent: Agent) -> Iterator[str]:
    if agent.checkpoint_path:
        yield f"Training resumes from {agent.checkpoint_path}. The curves and the time to a target count from there."
    if (threshold := tracker_for(request).threshold) > 1:
        yield f"--success_threshold is {threshold:g}, which no rate from 0 to 1 reaches."
    if agent.iterations and request.warmup_steps >= (steps := agent.iterations * agent.trainer.steps_per_env):
        yield f"--warmup_steps covers all {steps:,} steps, so no step call is timed. The iterations are."


def run(session: Session, request: BenchmarkTrainingRequest) -> None:
    if request.profile:
        timed = request.max_iterations or DEFAULT_TIMED_ITERATIONS
        request = dataclasses.replace(request, max_iterations=UNTIMED_ITERATIONS + timed)
    with agent_on_env(session, request) as agent:
        for text in _notices(request, agent):
            session.send(events.Notice(text))
        env, steps_per_env = agent.env.env, agent.trainer.steps_per_env
        clock = IterationClock(session.step_log, agent.calls, env.synchronize, steps_per_env, request.warmup_steps)
        agent.env.after_step = clock.after_step
        training = _Training(session, request, agent, clock)
        passes = IterationPasses(session, agent) if request.profile else None
        try:
            with session.timing(env, clock, agent.iterations or 0, steps_per_env), contextlib.suppress(_Enough):
                clock.open()
                if passes:
                    passes.train(training.after_update)
                else:
                    agent.trainer.train(training.after_update)
                if not training.finished:
                    raise RuntimeError(f"{request.backend} ended training without an update")
                session.send(events.Notice(f"{request.backend} ended training after {training.finished} iterations."))
        except _NoSuccess:
            training.discard()
            raise
        except BaseException:
            training.salvage()
            raise
        session.send(events.PhaseStarted("saving"))
        training.save()
        if passes:
            passes.after_training()
