"""The thread that updates a benchmark's recorders."""

import math
import threading

import pytest

from isaaclab_bench import BenchmarkMonitor

PATIENCE_S = 20


class Benchmark:
    def __init__(self, error=None):
        self.threads = []
        self._error = error
        self._updated = threading.Semaphore(0)

    def update_manual_recorders(self):
        self.threads.append(threading.current_thread())
        self._updated.release()
        if self._error:
            raise self._error

    def wait_for(self, updates):
        assert all(self._updated.acquire(timeout=PATIENCE_S) for _ in range(updates))


def test_it_samples_at_once_and_not_when_it_stops():
    benchmark = Benchmark()
    monitor = BenchmarkMonitor(benchmark, 600)
    with monitor as entered:
        benchmark.wait_for(1)
    (thread,) = benchmark.threads
    assert entered is monitor
    assert thread.daemon
    assert not thread.is_alive()


def test_it_keeps_sampling_on_one_thread_however_often_it_is_started():
    benchmark = Benchmark()
    with BenchmarkMonitor(benchmark, interval=0.002) as monitor:
        monitor.start()
        benchmark.wait_for(5)
    assert len(set(benchmark.threads)) == 1


def test_it_can_be_stopped_twice_and_started_again():
    benchmark = Benchmark()
    monitor = BenchmarkMonitor(benchmark, 600)
    for _ in range(2):
        monitor.start()
        monitor.stop()
        monitor.stop()
    assert len(benchmark.threads) == 2


def test_a_failing_recorder_is_reported_once_and_sampling_goes_on(caplog):
    benchmark = Benchmark(OSError("no such sensor"))
    with BenchmarkMonitor(benchmark, 0.002):
        benchmark.wait_for(3)
    assert caplog.text.count("no such sensor") == 1


def test_an_error_in_the_measured_work_stops_it_and_is_passed_on():
    benchmark = Benchmark()
    with pytest.raises(KeyError), BenchmarkMonitor(benchmark, 600):
        raise KeyError
    assert not benchmark.threads[0].is_alive()


def test_a_hung_recorder_does_not_hang_the_stop():
    benchmark, released = Benchmark(), threading.Event()
    update = benchmark.update_manual_recorders
    benchmark.update_manual_recorders = lambda: (update(), released.wait(PATIENCE_S))
    with BenchmarkMonitor(benchmark, 0.002):
        benchmark.wait_for(1)
    assert benchmark.threads[0].is_alive()
    released.set()
    benchmark.threads[0].join(PATIENCE_S)
    assert len(benchmark.threads) == 1


@pytest.mark.parametrize("interval", [0, -1, math.nan, math.inf])
def test_an_interval_must_be_a_positive_time(interval):
    with pytest.raises(ValueError, match="interval"):
        BenchmarkMonitor(Benchmark(), interval)
