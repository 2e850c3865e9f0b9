"""The verdict on a series of memory, and the log that bounds it."""

import numpy as np
import pytest

from benchmarks.leaks import LEAKS, NO_LEAKS, simulated_course
from isaaclab_bench._text import duration, size
from isaaclab_bench.machine.memory_log import MOST_POINTS, MemoryLog, MemoryUse
from isaaclab_bench.measure.growth import course_of

MIB = 2**20


def course(shape, steps=20_000, seconds=10, samples=100):
    log = MemoryLog("run")
    for share in np.linspace(0, 1, samples):
        log.add(share * seconds, int(share * steps), MemoryUse(int(500 * MIB + shape(share * steps))))
    return course_of(log.series())


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_found_with_its_rate(name):
    random = np.random.default_rng(1)
    found = [simulated_course(LEAKS[name], random) for _ in range(20)]
    assert [(each.verdict, each.bytes_per_step) for each in found] == [("growing", pytest.approx(2000, rel=0.2))] * 20


@pytest.mark.parametrize("name", NO_LEAKS)
def test_what_fills_once_or_settles_is_stable(name):
    random = np.random.default_rng(1)
    assert {simulated_course(NO_LEAKS[name], random).verdict for _ in range(20)} == {"stable"}


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        pytest.param(lambda step: 40 * MIB * -np.expm1(-step / 10_000), "slowing", id="a cache that is not yet full"),
        pytest.param(lambda step: 40 * MIB * (step // 9000), "uneven", id="two stairs"),
        pytest.param(lambda step: 20_000 * max(step - 18_000, 0), "uneven", id="a late start"),
        pytest.param(lambda step: 2000 * min(step, 17_500), "uneven", id="a late end"),
    ],
)
def test_what_may_be_either_is_unknown(shape, expected):
    assert (course(shape).shape, course(shape).verdict) == (expected, "unknown")


def test_a_leak_that_has_not_added_up_yet_is_never_stable():
    found = [course(lambda step: 2000 * step, steps).verdict for steps in (100, 1999, 2000, 4000, 5000)]
    assert found == ["unknown"] * 4 + ["growing"]


def test_slow_steps_are_judged_after_some_time_and_growth_never_from_few_samples():
    assert [course(lambda step: MIB * step, 300, seconds).shape for seconds in (29, 30)] == ["too_short", "steady"]
    assert course(lambda step: 2000 * step, samples=5).shape == "too_few_samples"


def test_few_samples_can_show_that_nothing_grew():
    assert course(lambda step: 0, samples=2).verdict == "stable"
    found = [course(lambda step: 10_000 * min(step, 4000), samples=count).verdict for count in (2, 3)]
    assert found == ["unknown", "stable"]


def test_a_slight_leak_shows_in_a_long_run():
    assert course(lambda step: 50 * step, 10**6).bytes_per_step == pytest.approx(50, rel=0.01)
    assert [course(lambda step: 50 * step, steps).verdict for steps in (10**4, 10**6)] == ["stable", "growing"]


def test_the_log_is_bounded_and_keeps_both_ends_the_floor_and_the_peak():
    log = MemoryLog("run")
    for step in range(100_001):
        log.add(step / 4, step, MemoryUse(1000 + 500 * (step % 2), free=10))
    series = log.series()
    assert MOST_POINTS / 2 < len(series.steps) <= MOST_POINTS
    assert (series.steps[0], series.steps[-1], series.peak_bytes, series.limit_bytes) == (0, 100_000, 1500, 1010)
    assert np.diff(series.steps).max() < 100_000 / 16
    assert set(series.used_bytes[: MOST_POINTS // 4]) == {1000}


def test_sizes_and_times_read_plainly():
    sizes = [size(count) for count in (0, 999, 1000, 2.1e6, 40 * MIB, 1023 * MIB)]
    assert sizes == ["0 B", "999 B", "1.0 KiB", "2.0 MiB", "40 MiB", "1.0 GiB"]
    assert [duration(seconds) for seconds in (1, 119, 9 * 3600, 1e9)] == [
        "1 second",
        "119 seconds",
        "9 hours",
        "32 years",
    ]
