"""A run's GPU memory, which comes from the driver, against torch's own count. A rehearsal takes RAM for it."""

import pytest

from benchmarks.figures import Figure
from isaaclab_bench import BenchmarkLauncherConfig, BenchmarkRuntimeRequest, explain_memory
from isaaclab_bench.schema import Figures
from tests.gpu.envs import take_account
from tests.support.hungry_tasks import KeepsTensorsSlowly
from tests.support.tasks import task

pytestmark = pytest.mark.gpu


def test_added_memory_is_what_torch_counts(queued, run, hold, device, on_card, own_memory):
    """The driver's figure includes the CUDA context and torch's does not, so two sizes are held against each other."""
    location = f"/resources/{'gpu_mem_gb' if on_card else 'ram_gb'}/peak"
    ours, theirs = [], []
    for ballast_gb in (1, 3) if on_card else (0.125, 0.375):
        bundle = run(queued("torch", size=2048, ballast_gb=ballast_gb))
        figures = Figures(bundle)
        assert figures.get(location) is not None, figures.why_unmeasured(location)
        ours.append(figures.get(location))
        theirs.append(take_account()["torch_gb"])
    added = (ours[1] - ours[0]) / (theirs[1] - theirs[0])
    detail = f"{ours[0]:.2f} and {ours[1]:.2f} GiB here, {theirs[0]:.2f} and {theirs[1]:.2f} GiB in torch"
    capacity_gb = figures.get(f"/hardware/gpu_devices/{device[5:]}/mem_gb" if on_card else "/hardware/ram_gb")
    hold(
        Figure("Added memory, ours over torch's", added, "x", at_least=0.98, at_most=1.02, detail=detail),
        Figure("The peak, between torch's and the capacity", ours[1], "GiB", at_least=theirs[1], at_most=capacity_gb),
    )


def test_a_leak_of_tensors_is_found_and_named(hold, device, on_card, own_memory):
    """Each step keeps 4,000 bytes, which torch's allocator rounds up to 4,096 on a card."""
    launcher = BenchmarkLauncherConfig(device)
    found = explain_memory(BenchmarkRuntimeRequest(task(KeepsTensorsSlowly), num_steps=10_000, launcher=launcher))
    growth, line = found.gpu_growth if on_card else found.ram_growth, found.lines[0]
    assert (growth.verdict, line.device, "hungry_tasks.py" in line.source) == ("growing", device, True), found
    hold(
        Figure("The leak's rate over the planted one", growth.bytes_per_step / 4096, "x", at_least=0.8, at_most=1.2),
        Figure("Its line's rate over the planted one", line.bytes_per_step / 4000, "x", at_least=0.95, at_most=1.05),
    )
