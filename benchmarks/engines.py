"""Each further engine beside a blocking loop that is written by hand: in `runtime`, in `ab` and in `explain`.

These rates drift by a tenth within seconds, so the rivals alternate in short rounds. For that, `runtime` runs in this
script's process, on an env that the engine has built once. `ab` and `explain` take the bare loop as their baseline.
"""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import isaaclab_bench as bench
from benchmarks.bare_engines import LOOPS, Bare, OnJax
from benchmarks.figures import Figure
from benchmarks.rounds import interleaved, median_ratio, run
from isaaclab_bench.envs.actions import ActionPool
from isaaclab_bench.envs.loading import load_task
from isaaclab_bench.envs.options import EnvOptions

_PYTHON = Path(__file__).parents[1] / ".venv-engines" / "bin" / "python"
_ROUNDS, _ROUND_S, _WARMUP, _SEED = 41, 0.4, 10, 42
_PAIRS = 8
_EXPLAINED_S = 10  # `explain` is content with 4 pairs, which must then be long to resolve 3%.
_built: list[Any] = []


def built(num_envs: int, device: str, seed: int) -> Any:
    return _built[0]


def _rates(kind: type[Bare]) -> dict[str, list[float]]:
    """All rivals make the same steps from the same seed, since a step's cost changes over an episode."""
    count, task = kind.usual_count, load_task(EnvOptions(kind.task, _SEED, kind.usual_count))
    task.configure()
    env, bare = task.create(), kind(count, "cpu", _SEED)
    env.native.close = lambda: None
    wait = bare.synchronize if isinstance(bare, OnJax) else lambda: None
    _built[:] = [env.native]

    def by_hand(steps: int, *, waits_for_each: bool = False) -> float:
        pool = ActionPool(env, bare.reset(_SEED)[0], seed=_SEED, steps=_WARMUP + steps)
        actions = [batch for batch, _ in zip(pool.after(0), range(_WARMUP + steps), strict=False)]
        for batch in actions[:_WARMUP]:
            bare.step(batch)
        wait()
        start = time.perf_counter()
        for batch in actions[_WARMUP:]:
            observations = bare.step(batch)[0]
            if waits_for_each:
                observations.block_until_ready()
        wait()
        return steps * count / (time.perf_counter() - start)

    def ours(steps: int) -> float:
        request = bench.BenchmarkRuntimeRequest("__main__:built", count, steps, _WARMUP, _SEED, in_process=True)
        return bench.run_runtime_benchmark(request).bundle.runtime.total_fps.mean

    with env.stepping():
        steps = round(_ROUND_S * by_hand(20) / count)
        rivals = {"bare": lambda: by_hand(steps), "runtime": lambda: ours(steps)}
        rivals |= {"waiting": lambda: by_hand(steps, waits_for_each=True)} if isinstance(bare, OnJax) else {}
        return interleaved(rivals, _ROUNDS)


def _in_lockstep(command: str, kind: type[Bare]) -> Any:
    """The threshold is one that the pairs will not settle, so that all of them run."""
    sides = ("--task", kind.task, "--baseline_args", f"--task {kind.__module__}:{kind.__name__}")
    own = ("--threshold", 0.001) if command == "ab" else ("--duration", _EXPLAINED_S)
    shared = ("--num_envs", kind.usual_count, "--device", "cpu", "--max_pairs", _PAIRS, "--json")
    return run(_PYTHON, "-m", "isaaclab_bench", command, *sides, *shared, *own, codes=(0, 1, 3)).json()


def _figure(name: str, ratio: float, detail: str) -> Figure:
    return Figure(f"{name}, over a bare loop", ratio, "x", at_most=1.03, at_least=0.97, detail=detail)


def figures(device: str) -> Iterator[Figure]:
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(Path("compiled").absolute())  # It only shortens the startups.
    for kind in LOOPS:
        rates = json.loads(run(_PYTHON, "-m", "benchmarks.engines", kind.__name__).output.splitlines()[-1])
        ratio, detail = median_ratio(rates["runtime"], rates["bare"])
        if "waiting" in rates:
            detail += f"; {median_ratio(rates['runtime'], rates['waiting'])[0]:.3f} over one that waits for each step"
        yield _figure(f"{kind.task} in runtime", ratio, detail)
        judged, explained = _in_lockstep("ab", kind), _in_lockstep("explain", kind)
        for name, result, speed in (
            ("ab", judged, judged["workloads"][0]["metrics"][0]),
            ("explain", explained, explained["speed"]),
        ):
            detail = f"{result['pairs']} pairs, {speed['low']:.3f} to {speed['high']:.3f}"
            yield _figure(f"{kind.task} in {name}", speed["ratio"], detail)


if __name__ == "__main__":
    print(json.dumps(_rates(next(kind for kind in LOOPS if kind.__name__ == sys.argv[1]))))
