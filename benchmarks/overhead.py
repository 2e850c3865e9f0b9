"""What the timed loops add to a step: ours through the whole workflow, beside Isaac Lab's and a bare one."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from isaaclab.benchmark import stepping
from rsl_rl.models import MLPModel
from tensordict import TensorDict

import isaaclab_bench as bench
from benchmarks import envs
from benchmarks.figures import Figure
from benchmarks.rounds import interleaved

NUM_ENVS = 4096
_HIDDEN = [8]


def _seconds_a_step(loop: Callable[[int], object], steps: int, device: str) -> Callable[[], float]:
    def measure() -> float:
        with torch.inference_mode():
            start = time.perf_counter()
            loop(steps)
            if device != "cpu":
                torch.cuda.synchronize(device)
            return (time.perf_counter() - start) / steps

    return measure


def _ours(request: bench.BenchmarkRequest) -> Callable[[], float]:
    return lambda: float(bench.run_benchmark(request).bundle.runtime.iteration_time_s.mean)


def _added(rivals: Mapping[str, Callable[[], float]], rounds: int) -> tuple[float, float, str]:
    """Microseconds beyond the bare loop of the same round: ours, and Isaac Lab's."""
    times = {name: np.array(values) * 1e6 for name, values in interleaved(rivals, rounds).items()}
    ours, theirs = (float(np.median(times[name] - times["bare"])) for name in ("ours", "isaac"))
    bare = np.median(times["bare"])
    return ours, theirs, f"a bare step takes {bare:,.2f} us; we add {ours:,.2f} us, Isaac Lab {theirs:,.0f} us"


def _stepping(kind: type[Any], isaac_steps: int, device: str) -> tuple[float, float, str]:
    env, steps = kind(NUM_ENVS, device), 1_000_000
    actions = stepping.sample_random_actions(env)

    def bare(count: int) -> None:
        step = env.step
        for _ in range(count):
            step(actions)

    launcher = bench.BenchmarkLauncherConfig(device)
    request = bench.BenchmarkRuntimeRequest(f"{kind.__module__}:{kind.__name__}", NUM_ENVS, steps, launcher=launcher)
    theirs = _seconds_a_step(lambda count: stepping.run_runtime_loop(env, count), isaac_steps, device)
    return _added({"ours": _ours(request), "bare": _seconds_a_step(bare, steps, device), "isaac": theirs}, 5)


def _playing(device: str) -> tuple[float, float, str]:
    """All three run the same small rsl_rl policy.

    What we add is less than a shared machine drifts in seconds, so the rounds are many, short and in this process.
    """
    env, steps = envs.ShortEpisodes(NUM_ENVS, device), 500
    overrides = (f"agent.actor.hidden_dims={_HIDDEN}", "agent.actor.obs_normalization=false")
    shared: dict[str, Any] = {
        "num_envs": NUM_ENVS,
        "in_process": True,
        "hydra_args": overrides,
        "launcher": bench.BenchmarkLauncherConfig(device),
    }
    task = "benchmarks.envs:ShortEpisodes"
    checkpoint = bench.run_benchmark(
        bench.BenchmarkTrainingRequest("rsl_rl", task, max_iterations=1, **shared)
    ).bundle.checkpoint_path

    def grouped(observations: torch.Tensor) -> Any:
        return TensorDict({"policy": observations}, [NUM_ENVS])

    gaussian = {"class_name": "GaussianDistribution"}
    model = MLPModel(
        grouped(env.reset()[0]), {"actor": ["policy"]}, "actor", envs.ACTIONS, _HIDDEN, distribution_cfg=gaussian
    )
    model.to(device).eval()

    def bare(count: int) -> None:
        observations = env.reset()[0]
        for _ in range(count):
            observations = env.step(model(grouped(observations)))[0]

    def theirs(count: int) -> None:
        stepping.run_play_loop(env, lambda observations: model(grouped(observations)), count)

    request = bench.BenchmarkPlayRequest("rsl_rl", task, checkpoint, num_steps=steps, warmup_steps=50, **shared)
    return _added(
        {
            "ours": _ours(request),
            "bare": _seconds_a_step(bare, steps, device),
            "isaac": _seconds_a_step(theirs, 100, device),
        },
        rounds=61,
    )


def figures(device: str) -> Iterator[Figure]:
    ours, theirs, detail = _stepping(envs.DoNothing, 2000, device)
    yield Figure("Time added to a step", ours, "us", at_most=1, detail=detail)
    yield Figure("Isaac Lab adds this many times more", theirs / ours, "x", at_least=100)
    ours, theirs, detail = _stepping(envs.TwoAgents, 4, device)
    yield Figure("Time added to a step of two agents", ours, "us", at_most=2, detail=detail)
    ours, theirs, detail = _playing(device)
    yield Figure("In play, Isaac Lab adds this many times more", theirs / ours, "x", at_least=20, detail=detail)
