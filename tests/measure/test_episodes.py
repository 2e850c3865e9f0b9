import math

import numpy as np
import pytest

from isaaclab_bench.measure.episodes import check_convergence, get_success_rate_log, success_rate_step_value


@pytest.mark.parametrize(
    ("rewards", "expected"),
    [
        ([0] * 8 + [9, 11], (10, 14.1, True)),
        ([0] * 8 + [5, 15], (10, 70.7, False)),
        (np.array([20, 9.999]), (10, 0, False)),
        ([12, None], (12, 0, True)),
        ([0], (0, 999.9, False)),
        ([], (0, 999.9, False)),
        ([math.inf], (math.nan, 999.9, False)),
    ],
)
def test_convergence_needs_a_high_and_steady_tail(rewards, expected):
    assert tuple(check_convergence(rewards, 10).values()) == pytest.approx(expected, nan_ok=True)


def test_the_first_success_tag_wins():
    assert get_success_rate_log({"Episode/Metrics/success_rate": [1.0], "Metrics/success_rate": [0.5]}) == [0.5]
    assert success_rate_step_value({"Episode/Metrics/success_rate": np.array([0.25])}) == 0.25
    assert get_success_rate_log({}) is success_rate_step_value({"reward": 1}) is None
