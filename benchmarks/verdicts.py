"""How often the verdicts are wrong, in a seeded simulation with log-normal noise."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.figures import Figure
from isaaclab_bench._text import plural
from isaaclab_bench.analysis.ab_tests import interim_analyses
from isaaclab_bench.analysis.comparison.judging import judge
from isaaclab_bench.analysis.comparison.verdicts import worst
from isaaclab_bench.analysis.intervals import ALPHA
from isaaclab_bench.experiments.ab.pairs import DEFAULT_MAX_PAIRS

NOISES = (0.01, 0.026, 0.05, 0.13, 0.26, 1.0)
COUNTS = ((3, 3), (5, 5), (10, 10), (3, 10), (10, 3))
THRESHOLD = 0.05


class Simulation:
    def __init__(self, trials: int) -> None:
        self._trials = trials
        self._random = np.random.default_rng(0)

    def _runs(self, level: float, noise: float, count: int) -> list[float]:
        values: list[float] = (level * self._random.lognormal(0, noise, count)).tolist()
        return values

    def _shares(self, found: Counter[str]) -> dict[str, float]:
        passed = found["unchanged"] + found["improvement"]
        return {"regression": found["regression"] / self._trials, "passed": passed / self._trials}

    def compared(self, ratio: float, noise: float, counts: tuple[int, int], workloads: int = 1) -> dict[str, float]:
        """The share of comparisons with each overall verdict."""
        found: Counter[str] = Counter()
        for _ in range(self._trials):
            sides = ((self._runs(1, noise, counts[0]), self._runs(ratio, noise, counts[1])) for _ in range(workloads))
            found[worst([judge(*each, threshold=THRESHOLD, alpha=ALPHA / workloads).verdict for each in sides])] += 1
        return self._shares(found)

    def sequential(self, ratio: float, noise: float) -> dict[str, float]:
        """The same for an A/B test, which stops at the first look that settles it."""
        found: Counter[str] = Counter()
        counts = interim_analyses(DEFAULT_MAX_PAIRS)
        for _ in range(self._trials):
            old, new = self._runs(1, noise, DEFAULT_MAX_PAIRS), self._runs(ratio, noise, DEFAULT_MAX_PAIRS)
            verdicts = (
                judge(old[:n], new[:n], threshold=THRESHOLD, analyses=len(counts), paired=True).verdict for n in counts
            )
            found[next((verdict for verdict in verdicts if verdict != "inconclusive"), "inconclusive")] += 1
        return self._shares(found)


def _rates(name: str, shares: Callable[[float], list[dict[str, float]]], caught: float) -> Iterator[Figure]:
    """`shares` gives those of every case at a true ratio."""
    for case, ratio, outcome, most in (
        ("identical sides called a regression", 1, "regression", 0.01),
        ("a loss of exactly the threshold passes", 1 - THRESHOLD, "passed", 0.06),
        ("a 10% loss passes", 0.9, "passed", 0.02),
    ):
        yield Figure(f"{name}: {case}, worst case", max(each[outcome] for each in shares(ratio)), "share", at_most=most)
    yield Figure(f"{name}: a 10% loss caught at 2.6% noise", caught, "share", at_least=0.95)


def error_rates(
    trials: int, *, noises: tuple[float, ...] = NOISES, counts: tuple[tuple[int, int], ...] = COUNTS
) -> Iterator[Figure]:
    simulation = Simulation(trials)

    def compared(ratio: float) -> list[dict[str, float]]:
        """A loss passes most easily as the only workload, while false alarms could add up over many."""
        cases = itertools.product(noises, counts, (1, 12) if ratio == 1 else (1,))
        return [simulation.compared(ratio, *case) for case in cases]

    def sequential(ratio: float) -> list[dict[str, float]]:
        return [simulation.sequential(ratio, noise) for noise in noises]

    for workloads, noise, runs, least in ((12, 0.015, 5, 0.95), (12, 0.026, 10, 0.9), (1, 0.026, 5, 0.85)):
        name = f"compare: identical sides pass, {plural(workloads, 'workload')}, {noise:.1%} noise, {runs} runs"
        yield Figure(name, simulation.compared(1, noise, (runs, runs), workloads)["passed"], "share", at_least=least)
    yield from _rates("compare", compared, simulation.compared(0.9, 0.026, (5, 5))["regression"])
    yield from _rates("ab", sequential, simulation.sequential(0.9, 0.026)["regression"])


def figures(device: str) -> Iterator[Figure]:
    return error_rates(trials=4000)
