"""The runtime workflow: step with random actions."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from isaaclab_bench.measure.timers import SCOPES, CallTimer, Scope
from isaaclab_bench.options.requests import BenchmarkRuntimeRequest
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.worker.checks import check_actions
from isaaclab_bench.workflows.worker.profile import passes_around_window
from isaaclab_bench.workflows.worker.session import Session, no_breakdown

if TYPE_CHECKING:
    from isaaclab_bench.envs.actions import ActionPool
    from isaaclab_bench.envs.env import Env, Method


def _active_scopes(session: Session, env: Env) -> dict[Scope, Sequence[Method]]:
    requested = [scope for scope in SCOPES if scope.is_requested]
    offered = env.profile_scopes() if requested else {}
    for scope in requested:
        if not offered.get(scope.key):
            why = f"this task offers no {scope.key} scope (an Isaac Lab task needs env.benchmark_mode=render)"
            session.send(events.Notice(f"{scope.variable} is set, but {why}."))
    return {scope: offered[scope.key] for scope in requested if offered.get(scope.key)}


@contextmanager
def _profiling(session: Session, env: Env, scopes: Mapping[Scope, Sequence[Method]]) -> Iterator[None]:
    timings: list[tuple[str, float]] = []

    def record(label: str, nanoseconds: int) -> None:
        timings.append((label, nanoseconds / 1e6))

    try:
        with ExitStack() as wrapped:
            for scope, methods in scopes.items():
                timer = CallTimer(env.synchronize, partial(record, scope.label))
                for method in methods:
                    wrapped.enter_context(timer.around(*method))
            yield
    finally:
        if scopes:
            session.send(events.ScopesTimed(timings))


def _warm_up(session: Session, env: Env, pool: ActionPool, steps: int) -> None:
    result = None
    for number, action in enumerate(pool.warm_up(steps)):
        if number:
            result = env.step(action)
            continue
        session.first_step(env, action)
        session.send(events.PhaseStarted("warmup"))
    env.follow(result)
    if why := pool.copies_because:
        session.send(events.Notice(f"The time of each step includes a copy of its actions, since {why}."))


def run(session: Session, request: BenchmarkRuntimeRequest) -> None:
    loaded = session.load(session.env_options())
    env, observations = session.start(loaded, session.configure(loaded))
    simulation_step = env.simulation_step() if request.measure_synchronized_step_breakdown else None
    if request.measure_synchronized_step_breakdown and simulation_step is None:
        raise no_breakdown(request.task)
    scopes = _active_scopes(session, env)
    session.describe(env, {"profile_scopes": ",".join(scope.key for scope in scopes)} if scopes else {})
    is_open_ended = request.duration is not None or session.job.in_turns
    pool = session.draw_actions(
        env, observations, sys.maxsize if is_open_ended else request.warmup_steps + request.num_steps
    )
    with env.stepping():
        _warm_up(session, env, pool, request.warmup_steps)
        actions = pool.after(request.warmup_steps)
        session.last_result = lambda: window.last_result
        timed, steps = session.length(env, actions, lambda: env.step(next(actions)))
        passes = passes_around_window(session, env, env, lambda: env.step(next(actions)))
        with passes, _profiling(session, env, scopes):
            if simulation_step is None:
                with session.window(env) as window:
                    window.run(env.step, timed, steps)
            else:
                simulation = CallTimer(env.synchronize)
                with simulation.around(*simulation_step), session.window(env) as window:
                    window.run_serialized(env.step, timed, steps, simulation)
                if not simulation.calls:
                    raise no_breakdown(request.task)
        session.require(check_actions(pool))
        if env.resets_on_next_step:  # The last timed step may have been nothing but the reset after a NaN.
            session.require(session.check(env, env.step(next(actions))))
