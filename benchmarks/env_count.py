"""How well `scale` finds the number of envs: in a seeded simulation of its search, and on an env of known costs."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Iterator

import numpy as np

import isaaclab_bench as bench
from benchmarks.figures import Figure
from benchmarks.known_envs import FIXED_S, PER_ENV_BYTES, PER_ENV_S
from isaaclab_bench.experiments.scale.search import Probe, Search

_MAX_ENVS = 2**20
_Fps = Callable[[float, float], float]
"""It takes the count, and the count at which the fixed and the per-env cost are equal."""

SHAPES: dict[str, _Fps] = {
    "a fixed and a per-env cost": lambda count, even: count / (even + count),
    "a device that fills up": lambda count, even: count / math.hypot(even, count),
    "a cache that overflows": lambda count, even: count / (even + count * (1 + 0.6 / (1 + (16 * even / count) ** 2))),
    # The search knows no such shapes.
    "a cost that grows with the root too": lambda count, even: count / (even + 0.3 * math.sqrt(even * count) + count),
    "a cost that grows with the square too": lambda count, even: count / (even + count + count**2 / (200 * even)),
}


def _true_count(fps: _Fps, even: float) -> tuple[float, float]:
    counts = np.geomspace(1, _MAX_ENVS, 2000)
    rates = np.array([fps(count, even) for count in counts])
    return float(counts[np.argmax(rates >= 0.95 * rates.max())]), float(rates.max())


def simulated(shape: str, noise: float, trials: int) -> Iterator[Figure]:
    random, fps, decided, runs = np.random.default_rng(0), SHAPES[shape], [], []
    for _ in range(trials):
        even, search = 10 ** random.uniform(0.5, 3.5), Search(4, _MAX_ENVS)
        for count in search.counts():
            search.probes.append(Probe(count, "completed", fps(count, even) * random.lognormal(0, noise)))
        found, (true, best) = search.throughput(), _true_count(fps, even)
        runs.append(len(search.probes))
        if found and found.verdict != "inconclusive":
            decided.append((max(found.num_envs / true, true / found.num_envs), fps(found.num_envs, even) / best))
    name, is_linear = f"{shape}, {noise:.0%} noise", shape == next(iter(SHAPES))
    least = 0.9 if noise <= 0.03 else 0.5
    detail = f"a median of {statistics.median(runs):g} runs"
    yield Figure(f"{name}: answered", len(decided) / trials, "share", at_least=least, detail=detail)
    near = statistics.fmean(factor <= 1.5 for factor, _ in decided)
    yield Figure(f"{name}: within a factor of 1.5", near, "share", at_least=0.9 if is_linear else -math.inf)
    enough = statistics.fmean(share >= 0.88 for _, share in decided)
    yield Figure(f"{name}: gives 88% of the best or more", enough, "share", at_least=0.9)


def _real() -> Iterator[Figure]:
    request = bench.BenchmarkRuntimeRequest("benchmarks.known_envs:Linear")
    found, true = bench.scale(request), 19 * FIXED_S / PER_ENV_S
    assert found.recommended_num_envs, found
    assert found.step_s, found
    assert found.ram_bytes, found
    detail = f"{found.recommended_num_envs:,} for {true:,.0f}"
    yield Figure("known env: count over the true one", found.recommended_num_envs / true, "x", 1.5, 1 / 1.5, detail)
    for name, ratio in (
        ("fixed time", found.step_s.fixed / FIXED_S),
        ("time for each env", found.step_s.per_env / PER_ENV_S),
        ("memory for each env", found.ram_bytes.per_env / PER_ENV_BYTES),
    ):
        yield Figure(f"known env: {name} over the true one", ratio, "x", 1.05, 0.95)
    capped = bench.scale(request, max_memory="200MiB")
    peak = max(point.ram_bytes or 0 for point in capped.points) / (200 * 2**20)
    yield Figure("known env: highest peak over a cap of 200 MiB", peak, "x", 1, 0.85, f"{capped.largest_num_envs} envs")


def figures(device: str) -> Iterator[Figure]:
    for shape in SHAPES:
        for noise in (0.03, 0.13):
            yield from simulated(shape, noise, trials=200)
    yield from _real()
