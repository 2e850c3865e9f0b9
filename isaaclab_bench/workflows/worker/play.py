"""The play workflow: step with a trained policy."""

from __future__ import annotations

import contextlib
import itertools
import math
from types import SimpleNamespace

from isaaclab_bench.errors import UsageError
from isaaclab_bench.measure.parts import INFERENCE, WRAPPER, Part
from isaaclab_bench.options.requests import BenchmarkPlayRequest
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.worker.agent import agent_on_env
from isaaclab_bench.workflows.worker.checks import not_finite
from isaaclab_bench.workflows.worker.profile import passes_around_window
from isaaclab_bench.workflows.worker.session import Session


def _require_one_step_a_call(library: str, steps: int, calls: int) -> None:
    if steps != calls:
        message = f"The player of {library} must step the env once a call, but {steps:,} steps were made"
        raise UsageError(f"{message} in {calls:,} calls.", field="backend")


def run(session: Session, request: BenchmarkPlayRequest) -> None:
    with agent_on_env(session, request) as agent, agent.env.env.stepping():
        player = SimpleNamespace(step=agent.trainer.player())  # A profile wraps it for a while.
        write_row, probe = agent.calls.write_row, agent.env.probe
        around_env = [Part(INFERENCE, player, "step"), Part(WRAPPER, agent.env, "step")]

        def step(number: int) -> None:
            player.step()
            write_row(number)

        try:
            session.send(events.PhaseStarted("warmup"))
            for _ in range(request.warmup_steps):
                player.step()
            numbers, steps = session.length(agent.env.env, itertools.count(1), player.step)
            with passes_around_window(session, agent.env.env, agent.calls, lambda: player.step(), around_env):
                agent.calls.restart()
                with session.window(agent.env.env) as window:
                    window.run(step, numbers, steps)
                    # Before the window checks the last step, of which there may be none.
                    _require_one_step_a_call(request.backend, agent.calls.count, session.step_log.steps)
        except BaseException:
            # A failed device fails again, and the first error is the one to report.
            with contextlib.suppress(Exception):
                session.send(events.EpisodesCounted(probe.summary()))
            raise
        session.send(events.EpisodesCounted(summary := probe.summary()))
        if summary and not math.isfinite(summary.reward.mean):  # The env has been reset since.
            session.require(not_finite(f"the mean return of its episodes is {summary.reward.mean}"))
