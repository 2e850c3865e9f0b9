"""The timed loop, its log and the reader together, on a clock that the test moves."""

from itertools import cycle, repeat
from types import SimpleNamespace

import pytest

from isaaclab_bench.measure import step_log, step_reader
from isaaclab_bench.measure.aggregates import rate, step_timing, time_each
from isaaclab_bench.measure.step_log import StepLog, StepLogLayout
from isaaclab_bench.measure.step_reader import StepReader
from isaaclab_bench.measure.window import ELAPSED, SIMULATION, Window
from isaaclab_bench.schema import MeanStd

MS = 1_000_000


class Rig:
    """A window and a reader on two views of one log. An action is the step's cost in nanoseconds."""

    def __init__(self, folder, steps, *, asynchronous=False, serialized=False, tick=1):
        self.steps = steps
        self.now = 15_600 * MS
        self.queued = 0
        self.layout = StepLogLayout.create(folder / "log", (ELAPSED, SIMULATION) if serialized else (ELAPSED,), steps)
        log = StepLog(self.layout)
        log.touch()
        self.window = Window(log, self.synchronize if asynchronous else None, lambda: self.now // tick * tick)
        self.reader = StepReader(StepLog(self.layout))

    def work(self, nanoseconds):
        self.now += nanoseconds

    def submit(self, nanoseconds):
        self.now += MS
        self.queued += nanoseconds - MS

    def synchronize(self):
        self.now, self.queued = self.now + self.queued, 0

    def finish(self):
        self.end = self.window.close()
        return self.reader.finish(self.end.closing_sync_s)

    def run(self, step, costs):
        self.window.run(step, iter(costs), self.steps)
        return self.finish()


@pytest.fixture
def small_ring(monkeypatch):
    monkeypatch.setattr(step_log, "MAX_ROWS", 32)
    monkeypatch.setattr(step_reader, "_CHUNK", 7)


def test_alternating_steps_give_steps_over_time(tmp_path):
    statistics = (rig := Rig(tmp_path, 100)).run(rig.work, cycle([MS, 9 * MS]))
    assert rate(statistics.steps, 1).mean == pytest.approx(200)
    assert (statistics.steps.count, statistics.first_s, statistics.breakdown) == (100, 0.001, None)
    assert (statistics.distribution.min_s, statistics.distribution.max_s) == (0.001, 0.009)


def test_time_between_steps_is_part_of_the_wall_time(tmp_path):
    rig = Rig(tmp_path, 10)

    def slowly_drawn():
        while True:
            rig.work(3 * MS)
            yield MS

    assert rig.run(rig.work, slowly_drawn()).steps.total_s == pytest.approx(0.04)
    assert rig.end.elapsed_s == pytest.approx(0.04)


def test_steps_shorter_than_the_clocks_tick_get_the_rate_of_the_whole_window(tmp_path):
    statistics = (rig := Rig(tmp_path, 1560, tick=15_600_000)).run(rig.work, repeat(MS // 10))
    timing = step_timing(statistics.steps, None, frames=1, warmup_steps=0)
    assert timing.environment_step_fps.mean == pytest.approx(10_000)
    assert timing.environment_step_time_s.mean == pytest.approx(1e-4)
    assert timing.environment_step_fps.peak is None  # The clock never saw the fastest step.


def test_a_window_shorter_than_the_clocks_tick_gives_no_infinity(tmp_path):
    statistics = (rig := Rig(tmp_path, 100, tick=15_600_000)).run(rig.work, repeat(1000))
    assert (statistics.steps.count, statistics.steps.total_s) == (100, 0)
    assert rate(statistics.steps, 64) == time_each(statistics.steps) == MeanStd(0, 0, 0)


@pytest.mark.parametrize("steps", [1, 2, 50])
def test_the_closing_synchronization_is_counted_in_the_last_step_and_the_opening_one_in_none(tmp_path, steps):
    rig = Rig(tmp_path, steps, asynchronous=True)
    rig.queued = 700 * MS
    statistics = rig.run(rig.submit, repeat(10 * MS))
    assert rate(statistics.steps, 1).mean == pytest.approx(100)
    assert rig.end.closing_sync_s == pytest.approx(0.009 * steps)
    assert time_each(statistics.steps).peak == pytest.approx(0.001 + 0.009 * steps)
    assert statistics.distribution.max_s == 0.001


def test_a_failed_device_is_not_synchronized_and_the_finished_steps_remain(tmp_path):
    rig = Rig(tmp_path, 10, asynchronous=True)
    with pytest.raises(TypeError):
        rig.window.run(rig.submit, iter([10 * MS] * 4 + [None]), 10)
    assert rig.window.is_open
    assert rig.window.close(synchronize=False).closing_sync_s is None
    assert rig.queued == 36 * MS
    assert rig.reader.finish(0.0).steps.count == 4


def test_a_log_without_a_step_gives_no_statistics(tmp_path):
    statistics = Rig(tmp_path, 10).reader.finish(0.0)
    assert (statistics.steps.count, statistics.distribution.count, statistics.first_s) == (0, 0, None)


@pytest.mark.usefixtures("small_ring")
@pytest.mark.parametrize("steps", [30, 31, 32, 33, 500])
def test_a_reader_that_keeps_up_sees_every_step_of_a_wrapping_log(tmp_path, steps):
    rig = Rig(tmp_path, steps, asynchronous=True)

    def step(cost):
        rig.work(cost)
        rig.queued = 1000 * MS
        rig.reader.keep_up()

    statistics = rig.run(step, range(MS, 1000 * MS, MS))
    assert (rig.layout.rows, rig.layout.may_wrap) == (32, steps > 30)
    assert statistics.steps.count == statistics.steps.seconds.n == statistics.distribution.count == steps
    assert statistics.steps.total_s == pytest.approx(steps * (steps + 1) / 2000 + 1)
    assert statistics.steps.seconds.peak == pytest.approx(steps / 1000 + 1)
    assert statistics.distribution.percentile(50) == pytest.approx((steps + 1) / 2000)


@pytest.mark.usefixtures("small_ring")
@pytest.mark.parametrize("reads_at", [(), (10,), (100, 101, 300), (499,)], ids=str)
def test_an_overrun_loses_samples_but_neither_steps_nor_time(tmp_path, reads_at):
    rig = Rig(tmp_path, 500)

    def step(cost):
        rig.work(cost)
        if cost // MS in reads_at:
            rig.reader.keep_up()

    statistics = rig.run(step, range(MS, 1000 * MS, MS))
    assert (statistics.steps.count, statistics.steps.total_s) == (500, pytest.approx(125.25))
    assert 0 < statistics.distribution.count == statistics.steps.seconds.n < 500
    assert statistics.distribution.max_s == statistics.steps.seconds.peak == 0.5  # The gap is no step.
    assert statistics.first_s == (0.001 if reads_at == (10,) else None)


@pytest.mark.usefixtures("small_ring")
@pytest.mark.parametrize("steps", [10, 200], ids=["whole", "overrun"])
def test_a_serialized_run_waits_after_each_step_and_its_breakdown_adds_up(tmp_path, steps):
    rig = Rig(tmp_path, steps, asynchronous=True, serialized=True)
    simulation = SimpleNamespace(total_ns=0, calls=0)

    def step(cost):
        rig.work(6 * MS)
        simulation.total_ns += 6 * MS
        simulation.calls += 2
        rig.submit(cost)

    rig.window.run_serialized(step, repeat(2 * MS), steps, simulation)
    rig.work(MS)
    statistics = rig.finish()
    timing = step_timing(statistics.steps, statistics.breakdown, frames=4, warmup_steps=0)
    assert (timing.environment_step_calls, timing.simulation_step_calls) == (steps, 2 * steps)
    assert statistics.distribution.min_s == statistics.distribution.max_s == 0.008
    assert timing.simulation_step_time_s.mean == pytest.approx(0.006)
    assert timing.outside_simulation_step_time_s.mean == pytest.approx(0.002 + 0.001 / steps)
