"""How often `history` and a rolling baseline are wrong, in a seeded simulation with log-normal noise."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from benchmarks.figures import Figure
from isaaclab_bench.analysis.comparison.judging import judge
from isaaclab_bench.analysis.comparison.rolling import Nights
from isaaclab_bench.analysis.history.levels import find_levels, newest_outside

NOISE = 0.026
LENGTHS = (6, 10, 20, 50, 200)

_Samples = list[list[float]]


class Simulation:
    def __init__(self, trials: int) -> None:
        self._trials = trials
        self.random = np.random.default_rng(0)

    def share(self, happens: Callable[[], object]) -> float:
        return sum(bool(happens()) for _ in range(self._trials)) / self._trials

    def samples(self, ratios: Sequence[float], repeats: int = 1, spread: float = 0, noise: float = NOISE) -> _Samples:
        """`spread` is that between nights, and `noise` that between the repeats of one."""
        nights = self.random.normal(np.log(ratios), spread)
        logs: _Samples = self.random.normal(nights[:, None], noise, (len(ratios), repeats)).tolist()
        return logs

    def flat(self, count: int, repeats: int = 1, spread: float = 0) -> float:
        return self.share(lambda: shifts(self.samples([1] * count, repeats, spread)))

    def is_placed(self) -> bool:
        true = int(self.random.integers(10, 91))
        return any(abs(index - true) <= 5 for index in shifts(self.samples([1] * true + [0.95] * (100 - true))))

    def has_false_shift_by_night(self) -> bool:
        """Each of 20 nights measures five commits, which share its luck."""
        commits = [[each] for night in self.samples([1] * 20, 5, 0.03, 0.005) for each in night]
        return len(find_levels(commits, [index // 5 for index in range(100)]).means) > 1

    def stairs(self) -> Iterator[bool]:
        """Say of each step whether it was placed exactly. Levels last 3 to 40 commits, and one run in 50 is far off."""
        for _ in range(self._trials // 10):
            lengths = self.random.choice([3, 3, 4, 5, 7, 10, 20, 40], 15)
            steps = self.random.choice([-1, 1], 15) * self.random.uniform(0.12, 0.8, 15)
            logs = np.repeat(steps.cumsum(), lengths)
            logs += self.random.normal(0, 0.005, len(logs)) - 0.3 * (self.random.random(len(logs)) < 0.02)
            found = shifts([[each] for each in logs])
            yield from (edge in found for edge in lengths.cumsum()[:-1])

    def against_rolling(self, ratio: float, nights: int) -> str:
        old, new = (self.samples(ratios, 5, 0.02, 0.01) for ratios in ([1] * nights, [ratio]))
        values = ([math.exp(each) for night in side for each in night] for side in (old, new))
        return judge(*values, threshold=0.05, nights=Nights.of(old, find_levels(old), new)).verdict


def shifts(samples: _Samples) -> list[int]:
    return find_levels(samples).edges[1:-1]


def error_rates(trials: int, lengths: Sequence[int] = LENGTHS) -> Iterator[Figure]:
    simulation = Simulation(trials)

    def rarely(name: str, share: float, at_most: float = 0.05) -> Figure:
        return Figure(name, share, "share", at_most=at_most)

    def mostly(name: str, share: float, at_least: float = 0.9) -> Figure:
        return Figure(name, share, "share", at_least=at_least)

    def has_dip(before: int, during: int, after: int) -> bool:
        return {before, before + during} <= {*shifts(simulation.samples([1] * before + [0.8] * during + [1] * after))}

    def is_outside(ratio: float) -> bool:
        samples = simulation.samples([1] * 20 + [ratio])
        return newest_outside(samples, find_levels(samples)) is not None

    yield rarely("A shift in a flat series, worst case", max(map(simulation.flat, lengths)))
    cases = itertools.product(lengths, (0, 0.02, 0.1))
    yield rarely(
        "The same in nights of five repeats", max(simulation.flat(count, 5, spread) for count, spread in cases)
    )
    yield rarely(
        "The same in 2 to 5 such nights, 2% apart", max(simulation.flat(count, 5, 0.02) for count in range(2, 6))
    )
    yield rarely("The same in nights of five commits", simulation.share(simulation.has_false_shift_by_night))
    yield mostly("A 5% shift in 100 runs, placed within 5", simulation.share(simulation.is_placed))
    yield mostly("Steps close together, placed exactly", float(np.mean(list(simulation.stairs()))), 0.95)
    yield mostly("Both ends of a 20% dip of 3 in 9 runs", simulation.share(lambda: has_dip(3, 3, 3)))
    yield mostly("Both ends of a 20% dip of 3 in 23 runs", simulation.share(lambda: has_dip(10, 3, 10)))
    yield mostly("A newest run 15% down is outside the level", simulation.share(lambda: is_outside(0.85)))
    yield rarely("An ordinary one is", simulation.share(lambda: is_outside(1)))
    for name, ratio, verdicts, at_most in (
        ("identical sides called a regression", 1, ("regression",), 0.01),
        ("a loss of exactly the threshold passes", 0.95, ("unchanged", "improvement"), 0.07),
    ):
        shares = (
            np.mean([simulation.against_rolling(ratio, n) in verdicts for _ in range(trials)]) for n in (4, 8, 30)
        )
        yield rarely(f"Rolling baseline: {name}, worst case", float(max(shares)), at_most)
    caught = simulation.share(lambda: simulation.against_rolling(0.9, 30) == "regression")
    yield mostly("Rolling baseline: a 10% loss caught against 30 nights", caught)


def figures(device: str) -> Iterator[Figure]:
    return error_rates(trials=4000)
