"""The statistics over seeds, against SciPy, rliable and simulation."""

import math

import numpy as np
import pytest
from scipy import stats

from isaaclab_bench.analysis.learning.estimates import (
    Time,
    interquartile_mean,
    is_sooner,
    median_time,
    probability_of_improvement,
)

X = [181.5, 200, 93.25, 176, 200, 154.5, 12, 199, 168.75, 190, 143, 171]
Y = [160, 200, 121.5, 88, 176, 140.25, 133, 185, 97, 150]


def times(reached=(), unfinished=()):
    return [Time(each, True) for each in reached] + [Time(each, False) for each in unfinished]


def within(budget, values):
    return [Time(min(each, budget), each <= budget) for each in values]


def test_the_figures_are_those_of_rliable():
    """rliable 1.2.0 gave these, with 50,000 and 10,000 resamples. It does not import beside pandas 3."""
    for scores, value, interval in ((X, 173.625, (140.458, 190.333)), (Y, 146.79166666666666, (118.375, 171.708))):
        ours = interquartile_mean(scores)
        assert (ours.value, (ours.low, ours.high)) == (pytest.approx(value), pytest.approx(interval, abs=1))
    ours = probability_of_improvement(X, Y)
    assert ours.value == pytest.approx(0.6541666666666667)
    assert (ours.low, ours.high) == pytest.approx((0.404, 0.883), abs=0.015)


def test_the_figures_are_those_of_scipy():
    def share(first, second, axis=-1):
        return stats.mannwhitneyu(first, second, axis=axis, method="asymptotic").statistic / (len(X) * len(Y))

    def iqm(scores, axis=-1):
        return stats.trim_mean(scores, 0.25, axis=axis)

    for ours, data, statistic, slack in (
        (interquartile_mean(X), (X,), iqm, 2),
        (probability_of_improvement(X, Y), (X, Y), share, 0.015),
    ):
        theirs = stats.bootstrap(data, statistic, method="percentile", random_state=np.random.default_rng(1))
        assert ours.value == pytest.approx(statistic(*data))
        assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval), abs=slack)
    median, expected = median_time(times(X)), stats.quantile_test(X).confidence_interval(0.95)
    assert (median.value, median.low, median.high) == (np.median(X), *expected)


def test_the_order_of_the_seeds_does_not_matter_and_one_seed_has_no_interval():
    assert interquartile_mean(X) == interquartile_mean(X[::-1])
    assert probability_of_improvement(X, Y) == probability_of_improvement(X[::-1], Y[::-1])
    for alone in (interquartile_mean([1.0]), probability_of_improvement([300], Y), median_time(times([1.0]))):
        assert (alone.value, alone.low, alone.high, alone.level) == (1, None, None, None)


@pytest.mark.parametrize(
    ("reached", "unfinished", "expected"),
    [
        ([1, 2, 4], [], (2, 1, 4, None)),
        ([1, 2], [9], (2, 1, None, None)),
        ([1], [9, 9], (None, 1, None, 9)),
        ([], [8, 9, 9], (None, 8, None, 9)),
        ([1, 3], [9, 9], (None, 1, None, 6)),
        ([1, 2], [math.inf], (2, 1, None, None)),
        ([1], [math.inf, math.inf], (None, 1, None, None)),
        # The seed that was interrupted at 1.5 leaves the curve at 4/5, 8/15, 4/15 and 0.
        ([1, 2, 3, 4], [1.5], (3, 1, None, None)),
    ],
)
def test_seeds_that_did_not_get_there_count(reached, unfinished, expected):
    median = median_time(times(reached, unfinished))
    assert (median.value, median.low, median.high, median.more_than) == expected


def test_seeds_that_stopped_at_a_lower_target_are_not_taken_for_typical():
    median = median_time(times([9], [1, 2]), ended_by_success=True)
    assert (median.value, median.more_than) == (None, 2)


@pytest.mark.parametrize(("count", "level"), [(3, 0.75), (5, 0.9375), (10, 0.9785)])
@pytest.mark.parametrize("budget", [math.inf, 1.2])
def test_the_interval_of_a_median_holds_as_often_as_it_says(count, level, budget):
    found = [median_time(within(budget, each)) for each in np.random.default_rng(0).lognormal(0, 0.5, (300, count))]
    assert found[0].level == pytest.approx(level, abs=1e-4)
    assert np.mean([each.low <= 1 <= (each.high or math.inf) for each in found]) > level - 0.05


@pytest.mark.parametrize("count", [3, 5])
def test_a_winner_is_rare_among_equals_and_usual_at_half_the_time(count):
    def wins(ratio, budget):
        drawn = np.random.default_rng(0).lognormal(0, 0.15, (300, 2, count)) * [[1], [ratio]]
        pairs = ([within(budget, side) for side in pair] for pair in drawn)
        return np.mean([is_sooner(first, second) or is_sooner(second, first) for first, second in pairs])

    assert max(wins(1, math.inf), wins(1, 1)) < 0.06
    assert wins(2, math.inf) > 0.9
    assert wins(2, 1.6) > 0.7
