"""The assumptions of the fake NVML, held against a real card that nothing else is using."""

import subprocess
import sys
import time

import pytest

from isaaclab_bench import (
    BenchmarkLauncherConfig,
    BenchmarkOutputConfig,
    BenchmarkRuntimeRequest,
    run_runtime_benchmark,
)
from isaaclab_bench.machine.loaded import started_cuda
from isaaclab_bench.schema import Figures

pytestmark = pytest.mark.gpu


@pytest.fixture
def torch():
    import torch

    assert torch.cuda.is_available(), "these tests need a CUDA build of torch and a card"
    torch.zeros(1, device="cuda:0")
    return torch


def test_each_ordinal_is_the_card_that_torch_means(torch, measure):
    usage = measure("cuda:0", started_cuda().uuids)
    cards = [torch.cuda.get_device_properties(ordinal) for ordinal in range(torch.cuda.device_count())]
    assert [gpu.compute_cap for gpu in usage.hardware.gpu_devices] == [f"{c.major}.{c.minor}" for c in cards]
    from_environment = measure("cuda:0")
    if "/hardware/gpu_devices" not in from_environment.unmeasured:
        assert from_environment.gpus[0].uuid == usage.gpus[0].uuid


def test_an_allocation_shows_in_the_peak(torch, open_watch):
    torch.cuda.empty_cache()
    watch = open_watch("cuda:0", started_cuda().uuids)
    before = watch.usage()
    if why := before.unmeasured.get("/resources/gpu_mem_gb"):
        pytest.skip(why)
    held = torch.ones(2**30, dtype=torch.uint8, device="cuda:0")
    torch.cuda.synchronize(held.device)
    watch.close_window()
    assert watch.usage().resources.gpu_mem_gb.peak - before.resources.gpu_mem_gb.peak == pytest.approx(1, abs=0.2)


def test_a_busy_card_shows_in_the_utilization(torch, open_watch):
    matrix = torch.rand(4096, 4096, device="cuda:0")
    watch = open_watch("cuda:0", started_cuda().uuids)
    if watch.usage().gpus[0].mig:
        pytest.skip("MIG has no utilization")
    until = time.perf_counter() + 2.5
    while time.perf_counter() < until:
        for _ in range(20):
            matrix @ matrix
        watch.sample()
        torch.cuda.synchronize("cuda:0")
    assert watch.usage().resources.gpu_util_pct.mean > 50


def test_the_recorder_reads_a_card_without_starting_cuda():
    script = """
import torch
from isaaclab_bench.recorders import GPUInfoRecorder
recorder = GPUInfoRecorder()
recorder.update()
print(recorder.get_initial_data()["gpu_metadata"]["available"], torch.cuda.is_initialized())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["True", "False"]


def test_a_run_on_the_card_has_its_figures(tmp_path):
    output, launcher = BenchmarkOutputConfig(tmp_path), BenchmarkLauncherConfig("cuda:0")
    bundle = run_runtime_benchmark(
        BenchmarkRuntimeRequest("Bench-Cartpole-v0", output=output, launcher=launcher)
    ).bundle
    figures = Figures(bundle)
    if figures.get("/hardware/gpu_devices/0/mem_gb") is None and bundle.hardware.gpu_devices[0].name != "unknown":
        pytest.skip("the card shares the host's memory")
    assert 0 < figures.get("/resources/gpu_mem_gb/peak") <= bundle.hardware.gpu_devices[0].mem_gb
