"""How often the verdicts are wrong, in a seeded simulation with log-normal noise."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator

import numpy as np

from benchmarks.figures import Figure
from isaaclab_bench.analysis.ab_tests import alpha_per_analysis, interim_analyses
from isaaclab_bench.analysis.comparison.judging import judge
from isaaclab_bench.analysis.history import find_shifts, without_outliers
from isaaclab_bench.analysis.intervals import ALPHA
from isaaclab_bench.experiments.ab import DEFAULT_MAX_PAIRS

NOISES = (0.01, 0.026, 0.05, 0.13)
COUNTS = ((3, 3), (5, 5), (10, 10), (3, 10), (10, 3))
THRESHOLD = 0.05


class Simulation:
    def __init__(self, trials: int) -> None:
        self._trials = trials
        self._random = np.random.default_rng(0)

    def _runs(self, level: float, noise: float, count: int) -> list[float]:
        values: list[float] = (level * self._random.lognormal(0, noise, count)).tolist()
        return values

    def compared(self, ratio: float, noise: float, counts: tuple[int, int], workloads: int = 1) -> dict[str, float]:
        """The share of comparisons in which at least one workload got each verdict."""
        found: Counter[str] = Counter()
        for _ in range(self._trials):
            sides = ((self._runs(1, noise, counts[0]), self._runs(ratio, noise, counts[1])) for _ in range(workloads))
            found.update({judge(*each, threshold=THRESHOLD, alpha=ALPHA / workloads).verdict for each in sides})
        return {verdict: found[verdict] / self._trials for verdict in ("regression", "unchanged")}

    def sequential(self, ratio: float, noise: float) -> dict[str, float]:
        """The same for an A/B test, which stops at the first look that settles it."""
        found: Counter[str] = Counter()
        alpha = alpha_per_analysis(DEFAULT_MAX_PAIRS)
        for _ in range(self._trials):
            old, new = self._runs(1, noise, DEFAULT_MAX_PAIRS), self._runs(ratio, noise, DEFAULT_MAX_PAIRS)
            verdicts = (
                judge(old[:n], new[:n], threshold=THRESHOLD, alpha=alpha, paired=True).verdict
                for n in interim_analyses(DEFAULT_MAX_PAIRS)
            )
            found[next((verdict for verdict in verdicts if verdict != "inconclusive"), "inconclusive")] += 1
        return {verdict: found[verdict] / self._trials for verdict in ("regression", "unchanged")}

    def shifts(self, ratio: float) -> Iterator[tuple[int, list[int]]]:
        """Where a series of 100 runs truly shifts, anywhere from run 10 to run 90, and where shifts were found."""
        for true in self._random.integers(10, 91, self._trials).tolist():
            series = self._runs(1, 0.026, true) + self._runs(ratio, 0.026, 100 - true)
            yield true, find_shifts(without_outliers(np.log(series).tolist()))


def error_rates(
    trials: int, *, noises: tuple[float, ...] = NOISES, counts: tuple[tuple[int, int], ...] = COUNTS
) -> Iterator[Figure]:
    simulation = Simulation(trials)
    cases = itertools.product(noises, counts, (1, 12))
    alarms = max(simulation.compared(1, *case)["regression"] for case in cases)
    yield Figure("compare: identical sides called a regression, worst case", alarms, "share", at_most=0.01)
    yield Figure(
        "compare: a 10% drop caught, 2.6% noise, 5 runs",
        simulation.compared(0.9, 0.026, (5, 5))["regression"],
        "share",
        at_least=0.95,
    )
    missed = max(simulation.compared(0.9, *case)["unchanged"] for case in itertools.product(noises, counts))
    yield Figure("compare: a 10% drop called unchanged, worst case", missed, "share", at_most=0.02)
    yield Figure(
        "compare: identical sides called unchanged, 1% noise, 5 runs",
        simulation.compared(1, 0.01, (5, 5))["unchanged"],
        "share",
        at_least=0.95,
    )
    alarms = max(simulation.sequential(1, noise)["regression"] for noise in noises)
    yield Figure("ab: identical sides called a regression, worst case", alarms, "share", at_most=0.01)
    yield Figure(
        "ab: a 10% drop caught, 2.6% noise", simulation.sequential(0.9, 0.026)["regression"], "share", at_least=0.95
    )
    missed = max(simulation.sequential(0.9, noise)["unchanged"] for noise in noises)
    yield Figure("ab: a 10% drop called unchanged, worst case", missed, "share", at_most=0.02)
    placed = sum(any(abs(index - true) <= 5 for index in found) for true, found in simulation.shifts(0.95)) / trials
    yield Figure("history: a 5% shift placed within 5 runs", placed, "share", at_least=0.9)
    invented = sum(bool(found) for _, found in simulation.shifts(1)) / trials
    yield Figure("history: a shift found in a flat series", invented, "share", at_most=0.05)


def figures(device: str) -> Iterator[Figure]:
    return error_rates(trials=4000)
