"""How often memory is judged rightly: in a seeded simulation, with planted leaks, and on real tasks that have none."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

import isaaclab_bench as bench
from benchmarks.figures import Figure
from benchmarks.known_envs import CACHE_BYTES, LEAK_BYTES
from isaaclab_bench.machine.memory_log import MemoryLog, MemoryUse
from isaaclab_bench.measure.growth import Course, course_of
from isaaclab_bench.schema import Growth

STEPS = 20_000
_MIB = 2**20
_Shape = Callable[[float, float], float]
"""It gives the bytes at a step. Its second argument lies between 0 and 1, and is drawn for each run."""

LEAKS: dict[str, _Shape] = {
    "in every step": lambda step, drawn: LEAK_BYTES * step,
    "at each reset": lambda step, drawn: LEAK_BYTES * (step - step % (100 + 1400 * drawn)),
    "into a free heap at first": lambda step, drawn: LEAK_BYTES * max(step - 0.45 * STEPS * drawn, 0),
    "beside a cache": lambda step, drawn: LEAK_BYTES * step + CACHE_BYTES * (step > STEPS * drawn),
    "under garbage": lambda step, drawn: LEAK_BYTES * step + 10_000 * (step % (50 + 200 * drawn)),
}
NO_LEAKS: dict[str, _Shape] = {
    "nothing": lambda step, drawn: 0,
    "a cache that fills at once": lambda step, drawn: CACHE_BYTES * (step > 0.9 * STEPS * drawn),
    "a cache that fills step by step": lambda step, drawn: CACHE_BYTES * min(step / (STEPS * (0.02 + 0.7 * drawn)), 1),
    "a cache of random keys": lambda step, drawn: CACHE_BYTES * -math.expm1(-step / (STEPS * (0.01 + 0.2 * drawn))),
    "an allocator that settles": lambda step, drawn: 3 * _MIB * drawn * math.log1p(step),
    "garbage that is collected": lambda step, drawn: 10_000 * (step % (200 + 4000 * drawn)),
}


def simulated_course(shape: _Shape, random: np.random.Generator) -> Course:
    """Sample a run of 0.03 to 300 s as the supervisor does, beside an allocator that takes a few more pages."""
    seconds, drawn, log, now = 3 * 10 ** random.uniform(-2, 2), random.uniform(), MemoryLog("run"), 0.0
    pages_at, pages = random.uniform(0, STEPS, 4), random.exponential(_MIB / 4, 4)
    while len(log) == 0 or now < seconds:
        now = min(now + min(max(now / 24, 0.001), 0.25) * random.uniform(1, 1.3), seconds) if len(log) else 0
        step = int(STEPS * now / seconds)
        log.add(now, step, MemoryUse(int(500 * _MIB + shape(step, drawn) + pages[pages_at < step].sum())))
    series = log.series()
    assert series is not None
    return course_of(series)


def simulated(trials: int) -> Iterator[Figure]:
    random = np.random.default_rng(0)
    for name, shape in (LEAKS | NO_LEAKS).items():
        courses = [simulated_course(shape, random) for _ in range(trials)]
        shares = Counter({verdict: n / trials for verdict, n in Counter(each.verdict for each in courses).items()})
        if name in LEAKS:
            rates = [each.bytes_per_step or 0 for each in courses if each.verdict == "growing"]
            right = sum(abs(rate / LEAK_BYTES - 1) <= 0.2 for rate in rates) / trials
            yield Figure(f"a leak {name}: found, with its rate within 20%", right, "share", at_least=0.9)
            yield Figure(f"a leak {name}: called stable", shares["stable"], "share", at_most=0.01)
        else:
            yield Figure(f"{name}: called a leak", shares["growing"], "share", at_most=0.01)
            yield Figure(f"{name}: called stable", shares["stable"], "share", at_least=0.8)


def _growth(request: bench.BenchmarkRequest) -> Growth:
    growth: Growth = bench.run_benchmark(request).bundle.evidence.memory.ram_growth
    return growth


def _planted(tries: int = 20) -> Iterator[Figure]:
    leaks, caches = (
        [_growth(bench.BenchmarkRuntimeRequest(f"benchmarks.known_envs:{name}", 64, STEPS)) for _ in range(tries)]
        for name in ("Leaking", "Caching")
    )
    rates = [(each.bytes_per_step or 0) / LEAK_BYTES for each in leaks if each.verdict == "growing"]
    found, detail = (
        sum(abs(rate - 1) <= 0.2 for rate in rates),
        f"{min(rates):.3f} to {max(rates):.3f} of the true rate",
    )
    yield Figure("planted leak: found, with its rate within 20%", found / tries, "share", at_least=0.95, detail=detail)
    stable = sum(each.verdict == "stable" for each in caches)
    yield Figure("planted cache: called stable", stable / tries, "share", at_least=0.95)


def _healthy(device: str) -> Iterator[Figure]:
    launcher = bench.BenchmarkLauncherConfig(device=device)
    for task, overrides in (("Bench-Cartpole-v0", ()), ("Isaac-Cartpole-Direct", ("physics=newton_mjwarp",))):
        requests: dict[str, bench.BenchmarkRequest] = {
            "runtime": bench.BenchmarkRuntimeRequest(task, 16, STEPS, hydra_args=overrides, launcher=launcher)
        }
        for library in ("rsl_rl", "rl_games", "skrl", "sb3"):
            requests[library] = bench.BenchmarkTrainingRequest(
                library, task, num_envs=64, max_iterations=200, hydra_args=overrides, launcher=launcher
            )
        for name, request in requests.items():
            growth = _growth(request)
            yield Figure(f"{task}, {name}", growth.verdict == "growing", "leaks", at_most=0, detail=growth.summary)


def figures(device: str) -> Iterator[Figure]:
    yield from simulated(trials=1000)
    yield from _planted()
    yield from _healthy(device)
