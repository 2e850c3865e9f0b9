"""The RAM figures of a watched process."""

import sys

import psutil
import pytest

from isaaclab_bench.machine.watch import ResourceWatch

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the high-water marks of Linux")


def rss_mib(worker):
    return psutil.Process(worker.pid).memory_info().rss / 2**20


def closed(watch):
    watch.close_window()
    return watch.usage()


@pytest.mark.parametrize("spikes", ["spike(64, 0.05)", "[spike(64 if n == 11 else 4) for n in range(30)]"])
def test_a_short_spike_between_samples_is_the_peak(open_watch, worker, spikes):
    before = rss_mib(worker)
    watch = open_watch(pid=worker.pid)
    worker.do(spikes)
    usage = closed(watch)
    assert usage.resources.ram_gb.peak * 1024 == pytest.approx(before + 64, abs=3)
    assert usage.resources.ram_gb.mean * 1024 == pytest.approx(before, abs=3)
    assert usage.host.ram_peak_source == "kernel"


def test_a_spike_during_startup_is_not_the_windows_peak(open_watch, worker):
    worker.do("spike(96)")
    watch = open_watch(pid=worker.pid)
    worker.do("spike(32)")
    assert closed(watch).resources.ram_gb.peak * 1024 == pytest.approx(rss_mib(worker) + 32, abs=3)


def test_children_and_their_children_are_counted(open_watch, worker):
    watch = open_watch(pid=worker.pid)
    worker.do("child = Puppet(); child.do('held = touched(40); child = Puppet(); child.do(\"held = touched(40)\")')")
    usage = closed(watch)
    assert usage.host.processes == 3
    assert usage.resources.ram_gb.peak * 1024 > rss_mib(worker) + 80
    assert 80 < usage.host.uss_gb * 1024 < usage.resources.ram_gb.peak * 1024


def test_spikes_of_different_processes_at_different_times_are_not_added(open_watch, worker):
    worker.do("child = Puppet()")
    watch = open_watch(pid=worker.pid)
    worker.do("spike(48)")
    watch.sample()
    worker.do("child.do('spike(48)')")
    ram = closed(watch).resources.ram_gb
    assert (ram.peak - ram.mean) * 1024 == pytest.approx(48, abs=4)


def test_a_smaller_spike_counts_when_it_tops_the_sum(open_watch, worker):
    worker.do("child = Puppet()")
    watch = open_watch(pid=worker.pid)
    before = watch.usage().resources.ram_gb.mean
    worker.do("spike(48)")
    watch.sample()
    worker.do("child.do('held = touched(40)'); spike(32)")
    assert (closed(watch).resources.ram_gb.peak - before) * 1024 == pytest.approx(72, abs=4)


def test_uss_is_read_once_and_only_after_the_window(open_watch, worker, monkeypatch):
    readings, read = [], psutil.Process.memory_full_info
    monkeypatch.setattr(psutil.Process, "memory_full_info", lambda process: readings.append(1) or read(process))
    watch = open_watch(pid=worker.pid)
    watch.sample()
    assert readings == []
    assert closed(watch).host.uss_gb > 0
    assert readings == [1]


def test_sizes_are_in_gibibytes(open_watch, worker):
    watch = open_watch(pid=worker.pid)
    worker.do("held = mmap.mmap(-1, 2**30)")
    usage = closed(watch)
    assert usage.host.vms_gb.peak - usage.host.vms_gb.mean == pytest.approx(0.5, abs=0.005)
    assert usage.hardware.ram_gb * 2**30 == psutil.virtual_memory().total


def test_a_worker_that_dies_keeps_its_samples_and_gains_no_zeros(open_watch, worker):
    worker.do("held = touched(32)")
    before = rss_mib(worker)
    watch = open_watch(pid=worker.pid)
    worker.end()
    watch.sample()
    usage = closed(watch)
    assert usage.resources.ram_gb.mean * 1024 == pytest.approx(before, abs=2)
    assert usage.host.ram_samples == 1
    assert {"/resources/ram_gb/std", "/resources/cpu_util_pct", "/evidence/host/uss_gb"} <= usage.unmeasured.keys()


@pytest.mark.parametrize(("opens", "reason"), [(False, "no timed window"), (True, "before it could be sampled")])
def test_without_a_sample_each_figure_is_unmeasured(worker, opens, reason):
    worker.end()
    with ResourceWatch(worker.pid) as watch:
        if opens:
            watch.open_window()
        usage = closed(watch)
    for pointer in ("/resources/ram_gb", "/resources/cpu_util_pct", "/evidence/host/vms_gb"):
        assert reason in usage.unmeasured[pointer]
    assert (usage.resources.ram_gb.peak, usage.host.ram_peak_source, usage.host.uss_gb) == (0, None, None)
