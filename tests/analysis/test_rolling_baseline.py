import random

import pytest

from isaaclab_bench import compare
from tests.support.runs import around, nights, runs, saved


def spread(fps, count, share=0.01, seed=0):
    draw = random.Random(seed)
    return [fps * draw.gauss(1, share) for _ in range(count)]


def tonight(fps, repeats=5, changes=None):
    return nights([fps], repeats=repeats, first=400, changes=changes)


@pytest.mark.parametrize(
    ("earlier", "current", "candidate", "verdict"),
    [(700, 1000, 880, "regression"), (1300, 1000, 1000, "unchanged"), (700, 1000, 1000, "unchanged")],
)
def test_only_the_current_level_counts(earlier, current, candidate, verdict):
    result = compare(nights(spread(earlier, 20) + spread(current, 6), repeats=2), tonight(candidate))
    headline = result.workloads[0].metrics[0]
    assert (result.verdict, headline.baseline_runs, headline.baseline) == (verdict, 12, pytest.approx(1000, rel=0.01))
    assert "its current level has 6 of its 26 commits or nights" in str(result)


def test_a_night_as_slow_as_some_earlier_ones_is_no_regression():
    baseline = nights(spread(1000, 20, 0.05), repeats=5)
    assert (compare(baseline, tonight(920)).verdict, compare(baseline, tonight(750)).verdict) == (
        "inconclusive",
        "regression",
    )


def test_one_run_is_enough_against_steady_nights_and_an_accident_among_them():
    result = compare(nights([*spread(1000, 10), 300, *spread(1000, 5)]), tonight(900, repeats=1))
    assert (result.verdict, result.workloads[0].metrics[0].note) == ("regression", "")
    assert ("has 15 of its 16" in str(result), "and left out: 1 sample." in str(result)) == (True, True)


def test_noisy_repeats_of_the_candidate_widen_the_interval():
    assert compare(nights(spread(1000, 15, 0.002), repeats=3), runs([700, 900, 1150])).verdict == "inconclusive"


def test_newest_nights_outside_the_level_are_left_out_and_named():
    result = compare(nights([*spread(1000, 10), 700, 705]), tonight(700))
    assert (result.verdict, "the baseline's newest 2 samples" in str(result)) == ("regression", True)


def test_each_metric_has_a_level_of_its_own():
    def held(gigabytes):
        return {"/resources/ram_gb": {"mean": gigabytes, "std": 0.0, "peak": gigabytes}}

    baseline = nights(spread(1000, 20), changes=held(4.0)) + nights(spread(1000, 5), first=20, changes=held(1.0))
    assert compare(baseline, tonight(1000, changes=held(1.5)), metrics=["memory"]).verdict == "regression"


def test_one_night_is_no_rolling_baseline():
    assert "rolling" not in str(compare(runs(around(1000, 20, 0.001)), runs(around(1000))))


def test_a_regression_across_versions_offers_the_search_from_the_newest(bench):
    for first, version in ((0, "1.0"), (5, "1.1")):
        saved("old", nights(spread(1000, 5), first=first, changes={"/versions/mjwarp": version}))
    for name, fps in (("slow", 800), ("same", 1000)):
        saved(name, tonight(fps, changes={"/versions/mjwarp": "2.0"}))
    assert "isaaclab-bench bisect --package mujoco-warp==1.1..2.0 --task Cart" in bench("compare", "old", "slow").out
    assert "bisect" not in bench("compare", "old", "same").out
