import math
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest

from isaaclab_bench import (
    LatencyBenchmarkRunner,
    LatencySample,
    MethodBenchmarkDefinition,
    MethodBenchmarkRunner,
    MethodBenchmarkRunnerConfig,
    UsageError,
    measure_latency,
    summarize_latency,
)
from tests.support.flat_files import strict_json


class Device:
    """A clock, and a queue of work that passes only when it is waited for."""

    def __init__(self):
        self.now_us = self.queued_us = 0

    def clock_ns(self):
        return self.now_us * 1000

    def submit(self, host_us, device_us):
        self.now_us += host_us
        self.queued_us += device_us

    def synchronize(self, name=None):
        self.now_us, self.queued_us = self.now_us + self.queued_us, 0

    def unfinished(self):
        raise NotImplementedError("later")

    @property
    def position(self):
        self.submit(1, 10 if self.is_cached else 70)

    @property
    def pose(self):
        self.is_cached = True


@pytest.fixture
def device(monkeypatch):
    device = Device()
    monkeypatch.setattr(time, "perf_counter_ns", device.clock_ns)
    warp = SimpleNamespace(is_cuda_available=lambda: True, synchronize_device=device.synchronize)
    monkeypatch.setitem(sys.modules, "warp", warp)
    return device


@pytest.fixture
def runner(tmp_path):
    def runner(**config):
        config = MethodBenchmarkRunnerConfig(**{"num_iterations": 3, "warmup_steps": 1} | config)
        return MethodBenchmarkRunner("demo", config, "json", tmp_path, use_recorders=False)

    return runner


def rows_of(benchmark):
    phases = strict_json(benchmark.finalize()[0].read_text())
    return {row.pop("name"): tuple(row.values())[:-1] for phase in phases for row in phase["measurements"]}


def submitting(name, **modes):
    generators = {mode: lambda config, us=us: {"host_us": 1, "device_us": us} for mode, us in modes.items()}
    return MethodBenchmarkDefinition(name, "submit", generators)


def test_submission_and_completion_stay_apart_and_earlier_work_is_not_counted(device, tmp_path):
    device.submit(0, 999)
    samples = [measure_latency(lambda us=us: device.submit(2, us), device.synchronize) for us in (998, 2998)]
    assert samples == [LatencySample(2e-6, 1e-3), LatencySample(2e-6, 3e-3)]
    benchmark = LatencyBenchmarkRunner("demo", "json", tmp_path, {"size": 1})
    assert benchmark.add_latency_samples("op", samples).mean_s == 2e-3
    rows = rows_of(benchmark)
    assert rows["demo op Synchronized Completion"] == (2.0, pytest.approx(math.sqrt(2)), 2, "ms")
    assert rows["demo op Synchronized Completion p95"] == (pytest.approx(2.9), "ms")
    assert rows["demo op Host Submission p50"] == (0.002, "ms")
    assert rows["demo runtime System Memory RSS n"] == (1, "")


def test_seconds_measured_elsewhere_get_rows_under_their_own_name(tmp_path):
    benchmark = LatencyBenchmarkRunner("demo", "json", tmp_path, use_recorders=False)
    assert benchmark.add_synchronized_samples("op", "Read", [1e-3, 3e-3]).mean_s == 2e-3
    assert rows_of(benchmark)["demo op Read"] == (2.0, pytest.approx(math.sqrt(2)), 2, "ms")


def test_the_summary_has_the_sample_deviation():
    stats = summarize_latency(np.arange(1, 6))
    assert (stats.mean_s, round(stats.std_s, 3), stats.p50_s, stats.p95_s, stats.n) == (3, 1.581, 3, 4.8, 5)


@pytest.mark.parametrize("samples", [[], [1, math.nan], [math.inf], [-1]])
def test_what_is_no_latency_is_refused(samples):
    with pytest.raises(UsageError, match="latenc"):
        summarize_latency(samples)


def test_a_method_is_timed_to_completion_without_its_preparation_or_warm_up(device, runner):
    costs = iter([500, 500, 9, 19, 29])

    def inputs(config):
        device.submit(100, 100)
        return {"host_us": 1, "device_us": next(costs)}

    benchmark = runner()
    prepare = lambda target: target.submit(100, 100)  # noqa: E731
    benchmark.run_benchmarks([MethodBenchmarkDefinition("write", "submit", {"mask": inputs}, "x", prepare)], device)
    assert rows_of(benchmark) == {"demo mask write": (20, 10, 3, "us")}


def test_only_the_selected_modes_run_and_a_misspelt_one_is_named(device, runner, caplog):
    benchmark = runner(mode=["mask", "indx"])
    benchmark.run_benchmarks([submitting("a", mask=4, index=5), submitting("b", index=6)], device)
    assert rows_of(benchmark) == {"demo mask a": (5, 0, 3, "us")}
    assert "['indx']" in caplog.text


def test_what_the_target_lacks_is_skipped_by_name(device, runner, capsys):
    benchmark = runner()
    definitions = [MethodBenchmarkDefinition(name, name, {"m": lambda config: {}}) for name in ("nope", "unfinished")]
    benchmark.run_benchmarks(definitions, device)
    benchmark.run_property_benchmarks(device, ["gone"], lambda config: None)
    assert [line.strip() for line in capsys.readouterr().out.splitlines() if "SKIPPED" in line] == [
        "nope [m]: SKIPPED (method not found)",
        "unfinished [m]: SKIPPED (NotImplementedError: later)",
        "gone [property]: SKIPPED (property not found)",
    ]
    assert rows_of(benchmark) == {}


@pytest.mark.parametrize(("dependencies", "microseconds"), [(None, 71), ({"position": ["pose"]}, 11)])
def test_a_property_is_read_after_fresh_data_and_its_dependencies(device, runner, dependencies, microseconds):
    benchmark = runner()
    fresh = lambda config: setattr(device, "is_cached", False)  # noqa: E731
    benchmark.run_property_benchmarks(device, ["position"], fresh, dependencies, "data")
    assert rows_of(benchmark) == {"demo data position": (microseconds, 0, 3, "us")}


@pytest.mark.parametrize(
    ("good_calls", "bad_input", "stage"),
    [
        (0, {}, "preflight"),
        (1, {}, "warmup iteration 0"),
        (3, {}, "timed iteration 1"),
        (3, None, "timed preparation iteration 1"),
    ],
)
def test_a_failure_names_its_stage_and_keeps_earlier_rows(device, runner, good_calls, bad_input, stage):
    inputs = iter([{"host_us": 1, "device_us": 1}] * good_calls + [bad_input])
    failing = MethodBenchmarkDefinition("b", "submit", {"m": lambda config: next(inputs)})
    benchmark = runner()
    with pytest.raises(RuntimeError, match=f"^b_m failed during {stage}$") as caught:
        benchmark.run_benchmarks([submitting("a", m=1), failing], device)
    assert isinstance(caught.value.__cause__, TypeError)
    assert list(rows_of(benchmark)) == ["demo m a"]


def test_a_gpu_that_cannot_be_waited_for_is_refused(runner, monkeypatch):
    for library in ("torch", "warp"):
        monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(UsageError, match="Cannot wait for cuda:0"):
        runner().run_benchmarks([submitting("a", m=1)], Device())


def test_torch_waits_where_warp_is_not_loaded(device, runner, monkeypatch):
    cuda = SimpleNamespace(is_available=lambda: True, device_count=lambda: 1, synchronize=device.synchronize)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))
    monkeypatch.delitem(sys.modules, "warp")
    benchmark = runner()
    benchmark.run_benchmarks([submitting("a", m=6)], device)
    assert rows_of(benchmark) == {"demo m a": (7, 0, 3, "us")}


@pytest.mark.parametrize("size", [{"num_iterations": 0}, {"warmup_steps": -1}, {"num_bodies": 0}, {"num_joints": -1}])
def test_an_impossible_size_is_refused(size):
    with pytest.raises(ValueError, match=next(iter(size))):
        MethodBenchmarkRunnerConfig(**size)


async def never_runs():
    raise AssertionError


@pytest.mark.parametrize(
    ("operation", "synchronize", "words"),
    [
        (never_runs, int, "operation is async"),
        (int, never_runs, "synchronize is async"),
        (int, None, "synchronize must be a function"),
    ],
)
def test_a_latency_that_would_time_nothing_is_refused(operation, synchronize, words):
    with pytest.raises(UsageError, match=words):
        measure_latency(operation, synchronize)


def test_an_async_method_is_refused(tmp_path):
    config = MethodBenchmarkRunnerConfig(device="cpu")
    runner = MethodBenchmarkRunner("m", config, output_path=tmp_path, use_recorders=False)
    with pytest.raises(UsageError, match="load_plain is async"):
        runner.run_benchmarks(
            [MethodBenchmarkDefinition("load", "load", {"plain": lambda config: {}})], SimpleNamespace(load=never_runs)
        )


def test_plain_seconds_are_pointed_to_their_own_method(tmp_path):
    with pytest.raises(UsageError, match="add_synchronized_samples"):
        LatencyBenchmarkRunner("q", "json", tmp_path, use_recorders=False).add_latency_samples("a", [0.1])
