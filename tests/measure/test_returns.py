"""The rule for when a return counts as reached."""

import math
from fractions import Fraction

import numpy as np
import pytest

from isaaclab_bench.measure.episodes import EpisodeMeans
from isaaclab_bench.measure.returns import iterations_until, least_episodes, recent_returns

NONE = EpisodeMeans(0, None, None, None)


def ended(count, reward, length=32):
    return EpisodeMeans(count, reward, length, None)


def means(num_envs, episodes, steps=32):
    return recent_returns(num_envs, [num_envs * steps] * len(episodes), episodes)


def test_a_few_envs_need_fewer_episodes():
    assert [least_episodes(count) for count in (1, 4, 16, 64, 100, 4096)] == [10, 16, 64, 100, 100, 4096]


def test_one_lucky_episode_does_not_reach_the_target():
    found = means(100, [ended(100, 10.0), ended(1, 500.0, 3200), NONE, ended(100, 20.0)])
    assert found == pytest.approx([10, 1500 / 101, 1500 / 101, 20])
    assert iterations_until(found, 100) is None


def test_short_episodes_do_not_stand_for_the_long_ones_that_are_under_way():
    """Each step costs 1. Half of the envs end every 8 steps, and the others every 128, so the true mean is -15.06."""
    short, both = ended(200, -8.0, 8), ended(250, -32.0, 32)
    found = means(100, [short, short, short, both] * 3)
    assert found[:3] == [None] * 3
    assert max(found[3:]) < -15


def test_a_staggered_start_shows_only_the_falls_at_first():
    """The first episodes that time out are left out, so for 200 steps only the few early falls are counted."""
    found = means(1000, [ended(300, -5.0, 5)] * 6 + [ended(460, -72.8, 72.8)] * 8)
    assert iterations_until(found, -50) is None
    assert found[-1] == pytest.approx(-72.8)


def test_a_policy_whose_episodes_grow_longer_and_better_is_not_kept_waiting():
    """Few of its frames lie in finished episodes, since it improves so fast."""
    found = means(100, [ended(160, 20.0, 20), ended(50, 30.0, 30), ended(30, 50.0, 50), ended(20, 90.0, 90)])
    assert (iterations_until(found, 45), found[-1]) == (4, pytest.approx(48))


def test_the_highest_possible_return_can_be_reached():
    found = means(100, [ended(100, 1e17 / 3), ended(101, 0.1), ended(70, 4.95), ended(73, 4.95)])
    assert iterations_until(found[2:], 4.95) == 2


def test_a_return_that_is_not_finite_counts_as_the_null_that_is_stored_for_it():
    before = [ended(200, 1.0)]
    assert means(100, [*before, ended(100, math.inf)]) == means(100, [*before, ended(100, None)]) == [1, 1]


def test_it_takes_the_fewest_iterations_that_will_do():
    generator = np.random.default_rng(0)
    episodes = [
        ended(int(generator.integers(9)), -length, length) for length in generator.integers(50, size=200).tolist()
    ]

    def plainly(end):
        for start in reversed(range(end)):
            window = episodes[start:end]
            count = sum(each.count for each in window)
            if count >= 16 and sum(each.count * (each.length + 1) for each in window) > 85.333 * len(window):
                return float(sum(each.count * Fraction(each.reward) for each in window) / count)
        return None

    assert means(4, episodes) == [plainly(end) for end in range(1, 201)]
