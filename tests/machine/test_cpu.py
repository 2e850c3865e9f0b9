"""CPU use as CPU time over wall time. The tests fix the CPU time, which holds on a loaded machine."""

import sys
import time

import psutil
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the fine CPU clocks of Linux")

CPU = "/resources/cpu_util_pct"


def cpu_s(watch):
    """A window said to last 100 s, in which the worker did nothing itself, gives its children's seconds in percent."""
    watch.close_window(own_cpu_s=0.0, elapsed_s=100.0)
    return watch.usage().resources.cpu_util_pct.mean


def test_the_mean_is_the_windows_cpu_time_over_its_wall_time(open_watch, worker):
    worker.do("burn(0.2)")
    earliest = time.perf_counter()
    watch = open_watch(pid=worker.pid)
    started = time.perf_counter()
    worker.do("burn(0.5)")
    shortest_s = time.perf_counter() - started
    watch.close_window()
    longest_s = time.perf_counter() - earliest
    assert 49 / longest_s <= watch.usage().resources.cpu_util_pct.mean <= 53 / shortest_s


def test_the_workers_own_clocks_settle_a_short_window(open_watch, worker):
    watch = open_watch(pid=worker.pid)
    watch.close_window(own_cpu_s=0.003, elapsed_s=0.002)
    usage = watch.usage()
    assert usage.resources.cpu_util_pct.mean == pytest.approx(150)
    assert CPU not in usage.unmeasured


def test_a_deviation_needs_two_samples(open_watch, worker):
    watch = open_watch(pid=worker.pid)
    worker.do("burn(0.11)")
    watch.sample()
    assert f"{CPU}/std" in watch.usage().unmeasured
    time.sleep(0.11)
    watch.close_window()
    usage = watch.usage()
    assert f"{CPU}/std" not in usage.unmeasured
    assert usage.resources.cpu_util_pct.std > 0


def test_a_childs_time_counts_from_the_opening_of_the_window(open_watch, worker):
    worker.do("child = Puppet(); child.do('burn(0.15)')")
    watch = open_watch(pid=worker.pid)
    worker.do("child.do('burn(0.2)')")
    assert cpu_s(watch) == pytest.approx(0.2, abs=0.04)


def test_a_child_that_ends_is_counted_once(open_watch, worker):
    worker.do("child = Puppet()")
    watch = open_watch(pid=worker.pid)
    worker.do("child.do('burn(0.2)')")
    watch.sample()
    worker.do("child.do('burn(0.1)'); child.end()")
    assert 0.26 < cpu_s(watch) < 0.42


def test_a_child_that_no_sample_saw_is_counted(open_watch, worker):
    watch = open_watch(pid=worker.pid)
    worker.do("child = Puppet(); child.do('burn(0.2)'); child.end()")
    assert cpu_s(watch) > 0.17


def test_a_childs_time_around_a_short_window_is_not_pressed_into_it(open_watch, worker):
    worker.do("child = Puppet()")
    watch = open_watch(pid=worker.pid)
    worker.do("child.do('burn(0.05)')")
    watch.close_window(own_cpu_s=0.001, elapsed_s=0.001)
    assert "too short" in watch.usage().unmeasured[CPU]


def test_the_hardware_block_has_the_logical_count_and_the_evidence_both(measure, monkeypatch):
    monkeypatch.setattr(psutil, "cpu_count", lambda logical=True: 16 if logical else 8)
    usage = measure()
    assert (usage.hardware.cpu_count, usage.host.logical_cores, usage.host.physical_cores) == (16, 16, 8)


def test_an_unknown_count_is_marked(measure, monkeypatch):
    monkeypatch.setattr(psutil, "cpu_count", lambda logical=True: None)
    usage = measure()
    assert "/hardware/cpu_count" in usage.unmeasured
    assert usage.host.physical_cores is None
