from types import SimpleNamespace

import pytest
import torch

from isaaclab_bench.envs.devices import device_waits
from isaaclab_bench.machine.loaded import started_cuda

TASK = "Bench-Cartpole-v0"


@pytest.fixture
def cards(monkeypatch):
    def install(count, *, started=False):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: count > 0)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
        monkeypatch.setattr(torch.cuda, "is_initialized", lambda: started)
        monkeypatch.setattr(
            torch.cuda, "get_device_properties", lambda at: SimpleNamespace(uuid=f"ab-{at}", multi_processor_count=1)
        )
        monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)

    return install


@pytest.mark.parametrize(
    ("count", "named", "chosen"),
    [(0, None, "cpu"), (2, None, "cuda:0"), (2, "cuda", "cuda:0"), (2, "cuda:1", "cuda:1"), (2, "cpu:0", "cpu")],
)
def test_the_device_in_effect(cards, configure, count, named, chosen):
    cards(count)
    assert configure(TASK, device=named).device == chosen


@pytest.mark.parametrize(
    ("count", "named", "cause"),
    [
        (0, "cuda", "no CUDA device"),
        (2, "cuda:7", "sees cuda:0, cuda:1"),
        (2, "gpu", "not a device"),
        (2, "cuda:-1", "not a device"),
        (2, "", "not a device"),
    ],
)
def test_an_unusable_device_is_refused_and_never_swapped(cards, configure, refusal, count, named, cause):
    cards(count)
    assert cause in refusal(configure, TASK, device=named)


def test_gymnasium_stays_on_the_cpu_beside_a_card(cards, configure, refusal):
    cards(1)
    assert configure("CartPole-v1", device=None).device == "cpu"
    assert "only on cpu" in refusal(configure, "CartPole-v1", device="cuda")


def test_the_wait_is_for_the_envs_own_card(monkeypatch):
    waited = []
    monkeypatch.setattr(torch.cuda, "synchronize", waited.append)
    for wait in [*device_waits("cpu"), *device_waits("cuda:1")]:
        wait()
    assert waited == ["cuda:1"]


@pytest.mark.parametrize(("started", "uuids"), [(False, None), (True, ["GPU-ab-0", "GPU-ab-1"])])
def test_uuids_are_read_only_once_cuda_has_started(cards, started, uuids):
    cards(2, started=started)
    assert (started_cuda() and started_cuda().uuids) == uuids
