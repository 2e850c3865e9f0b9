"""A profile on a card: the limit, the kernels, a graph captured inside a part, and torch's own view of syncs."""

import dataclasses
import warnings

import pytest

from isaaclab_bench import explain
from isaaclab_bench.measure.cuda import QueuingDevice
from isaaclab_bench.measure.parts import Part, PartTimer
from isaaclab_bench.measure.syncs import SyncWatch

pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True)
def only_on_a_card(on_card):
    if not on_card:
        pytest.skip("the main tests cover this with a simulated device")


@pytest.mark.parametrize("library", ["torch", "warp"])
def test_a_busy_card_is_the_limit_and_its_kernels_are_named(queued, library):
    found = explain(dataclasses.replace(queued(library, size=4096), duration=None, num_steps=20))
    assert found.limit.by == "device"
    assert sum(each.seconds_per_step for each in found.kernels) == pytest.approx(found.unprofiled_step_s, rel=0.1)


def test_a_capture_survives_the_timers(device):
    import torch

    class Sim:
        state = torch.zeros(4, device=device)

        def step(self):
            self.state += 1

    sim, graph = Sim(), torch.cuda.CUDAGraph()
    timer = PartTimer(QueuingDevice(device, torch.cuda.synchronize))
    with timer.around([Part("physics", sim, "step")]), torch.cuda.graph(graph):
        sim.step()
    graph.replay()
    assert sim.state.tolist() == [1] * 4


@pytest.mark.parametrize(
    "code", ["x.sum().item()", "x.cpu().numpy()", "x[x > 1]", "x[x > 1] = 0", "x.nonzero()", "torch.where(x > 1, x, 0)"]
)
def test_the_syncs_are_those_that_torch_warns_of(device, code):
    import torch

    calls, names = [], {"torch": torch, "x": torch.arange(4.0, device=device)}
    with warnings.catch_warnings(record=True, action="always") as warned:
        torch.cuda.set_sync_debug_mode("warn")
        try:
            with SyncWatch(device, lambda *place: calls.append(place)).watching():
                exec(compile(code, "terms.py", "exec"), names)
        finally:
            torch.cuda.set_sync_debug_mode("default")
    assert bool(calls) == any("called a synchronizing" in str(each.message) for each in warned)
