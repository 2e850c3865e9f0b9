"""The search alone, on simulated pairs."""

import math
import random

import pytest

from isaaclab_bench.experiments.bisection.gauge import Gauge
from isaaclab_bench.experiments.bisection.search import MOST_SKIPPED, DoesNotRun, Search
from isaaclab_bench.schema.metrics import METRICS


class Line:
    """States 0 to `count`. `losses` has the share of the rate that each loses, and `lies` what some trials add."""

    def __init__(self, losses, *, count=64, broken=(), noise=0.008, seed=0, lies=None, reverts=None):
        self.reverts = reverts or {}
        self.path, self.broken, self.noise, self.lies = range(count + 1), broken, noise, lies or {}
        self.rates = [math.prod(1 - loss for at, loss in losses.items() if at <= state) for state in self.path]
        self.draw, self.trials = random.Random(seed), {}

    def inside(self, old, new):
        return []

    def blame(self, old, new):
        return "culprit"

    def undoing(self, old, later):
        return [self.reverts[later[0]]] if later[0] in self.reverts else []

    def measure(self, old, new, name, is_enough):
        if (old, new, name) not in self.trials:
            pairs, lie = [], self.lies.get(len(self.trials), 1)
            self.trials[old, new, name] = {"total_fps": pairs}
            while new not in self.broken and len(pairs) < 16 and not (pairs and is_enough({"total_fps": pairs})):
                pairs.append((self.rates[old], self.rates[new] * lie * self.draw.lognormvariate(0, self.noise)))
        if new in self.broken:
            raise DoesNotRun(new, "broken")
        return self.trials[old, new, name]

    def found(self):
        gauge = Gauge(METRICS["total_fps"], 0.05, 16)
        first = self.measure(0, self.path[-1], "test 0", gauge.is_settled)
        findings = Search(self, self.measure, gauge, first).findings(list(self.path))
        return [(each.kind, each.path[0], each.path[-1]) for each in findings]

    @property
    def pairs(self):
        return sum(len(each["total_fps"]) for each in self.trials.values())


def culprits(*states):
    return [("culprit", state - 1, state) for state in states]


def test_each_of_64_is_found_with_about_one_pair_a_step():
    lines = {at: Line({at: 0.1}, seed=at) for at in range(1, 65)}
    assert [at for at, line in lines.items() if line.found() != culprits(at)] == []
    assert sorted(line.pairs for line in lines.values())[32] <= 16


def test_more_noise_takes_more_pairs_and_names_no_wrong_one():
    lines = {at: Line({at: 0.1}, noise=0.03, seed=at) for at in range(1, 65)}
    found = {at: line.found() for at, line in lines.items()}
    assert [at for at, each in found.items() if any(kind == "culprit" and end != at for kind, _, end in each)] == []
    assert sum(each == culprits(at) for at, each in found.items()) >= 61
    assert sorted(line.pairs for line in lines.values())[32] > 20


@pytest.mark.parametrize("step", range(1, 8))
@pytest.mark.parametrize("lie", [0.9, 1 / 0.9, 0.5])
def test_it_recovers_from_one_wrong_trial(step, lie):
    for at in (1, 20, 33, 47, 64):
        found = Line({at: 0.1}, lies={step: lie}, noise=0.004).found()
        assert found == culprits(at), at


@pytest.mark.parametrize(
    ("losses", "broken", "expected"),
    [
        ({10: 0.1, 50: 0.2}, {32}, culprits(10, 50)),
        ({30: 0.1, 31: 0.1, 34: 0.5}, {32}, culprits(30, 31, 34)),
        ({10: 0.04, 50: 0.04}, (), culprits(10, 50)),
        ({10: 0.1, 50: 0.02}, (), culprits(10)),
        ({10: -0.1, 50: 0.2}, (), culprits(50)),
        ({50: 0.1}, range(5, 45), culprits(50)),
        ({20: 0.1}, {19, 20}, [("hidden", 18, 21)]),
        ({20: 0.1, 60: 0.1}, {19}, [("hidden", 18, 20), *culprits(60)]),
    ],
    ids=["two", "three", "two small", "and a trifle", "after a gain", "mostly broken", "hidden", "one hidden"],
)
def test_what_is_found(losses, broken, expected):
    assert [Line(losses, broken=broken, seed=seed, noise=0.004).found() for seed in range(5)] == [expected] * 5


@pytest.mark.parametrize("real", [5, 30, 41, 60])
def test_a_loss_that_was_taken_back_is_no_culprit(real):
    assert Line({20: 0.2, 40: -0.25, real: 0.2}, reverts={20: 40}).found() == culprits(real)


def test_a_revert_that_does_not_mend_the_loss_changes_nothing():
    assert Line({20: 0.2}, reverts={20: 40}).found() == culprits(20)


def test_a_long_broken_stretch_is_given_up():
    line = Line({30: 0.1}, broken=range(1, 64))
    assert (line.found(), len(line.trials)) == ([("hidden", 0, 64)], 1 + MOST_SKIPPED)


@pytest.mark.parametrize(("loss", "count"), [(0.002, 64), (0.01, 16), (0.02, 8), (0.03, 8)])
def test_a_creep_is_pinned_on_no_state(loss, count):
    for seed in range(10):
        found = Line(dict.fromkeys(range(1, count + 1), loss), count=count, seed=seed).found()
        assert [kind for kind, _, _ in found] == ["creep"]


def test_a_creep_is_told_from_a_culprit_beside_it():
    (culprit, (kind, first, last)) = Line({60: 0.2} | dict.fromkeys(range(1, 17), 0.008), noise=0.002).found()
    assert ([culprit], kind, first) == (culprits(60), "creep", 0)
    assert last >= 16


def test_a_loss_that_only_the_first_test_saw_is_left_open():
    assert Line({}, lies={0: 0.9}).found() == [("unsure", 0, 64)]
