"""A fake card whose memory is what the worker says that it has taken, from the driver to the verdict and to `scale`."""

import json
import os
from pathlib import Path

import pytest

from tests.support.fake_nvml import GIB, MIB, Card, uuid_of

pytestmark = pytest.mark.slow

ON_A_FAKE_CARD = f"""
import json, os, time, torch, types
from benchmarks.known_envs import Plain

card = types.SimpleNamespace(uuid={uuid_of(0).removeprefix("GPU-")!r}, multi_processor_count=1)
torch.cuda.is_available = torch.cuda.is_initialized = lambda: True
torch.cuda.device_count, torch.cuda.current_device = lambda: 1, lambda: 0
torch.cuda.set_device = torch.cuda.synchronize = torch.cuda.manual_seed_all = lambda argument: None
torch.cuda.get_device_properties = lambda ordinal: card

class Leaks(Plain):
    def reset(self, seed=None):
        self.work()
        return super().reset()

    def taken(self):
        return {GIB} + self.steps // 100 * {2 * MIB}

    def work(self):
        time.sleep(0.001)
        if self.steps % 100 == 0:
            with open("next", "w") as file:
                json.dump([os.getpid(), self.taken()], file)
            os.replace("next", "taken")

class Large(Leaks):
    def taken(self):
        return {GIB} + self.num_envs * {100 * MIB}
"""


class WatchedCard(Card):
    lists_processes, others = True, ()

    def _held(self):
        pid, taken = json.loads(Path("taken").read_text()) if Path("taken").exists() else (os.getpid(), 0)
        return {pid: taken} if Path(f"/proc/{pid}").exists() else {}

    def _listed(self):
        own = self._held() if self.lists_processes else {2**30: 1}
        return own | dict.fromkeys(self.others, MIB)

    used = property(lambda self: 500 * MIB + sum(self._held().values()), lambda self, value: None)
    compute = property(_listed, lambda self, value: None)


@pytest.fixture
def card(driver, bench):
    Path("on_card.py").write_text(ON_A_FAKE_CARD)
    driver(card := WatchedCard(0, total=8 * GIB))
    return card


@pytest.mark.parametrize(
    ("lists_processes", "others", "scope", "verdict"),
    [
        (True, [2**30 + 1], "run", "growing"),
        pytest.param(False, [], "device", "growing", marks=pytest.mark.thorough),
        pytest.param(False, [2**30 + 1], "device", "unknown", marks=pytest.mark.thorough),
    ],
)
def test_a_leak_on_the_card_is_found_unless_it_may_be_anothers(bench, card, lists_processes, others, scope, verdict):
    card.lists_processes, card.others = lists_processes, others
    memory = bench.bundle(
        "runtime", "--task", "on_card:Leaks", "--device", "cuda:0", "--num_steps", 4000
    ).evidence.memory
    assert (memory.gpu.scope, memory.gpu_growth.verdict, memory.ram_growth.verdict) == (scope, verdict, "stable")
    assert memory.gpu.limit_bytes == 8 * GIB - 500 * MIB * lists_processes
    if verdict == "growing":
        assert memory.gpu_growth.bytes_per_step == pytest.approx(2 * MIB / 100, rel=0.2)
        assert "GPU memory leak" in bench("show", ".").out


@pytest.mark.thorough
def test_scale_keeps_to_most_of_the_card(bench, card):
    tokens = ("--task", "on_card:Large", "--device", "cuda:0", "--num_envs", 16, "--num_steps", 20)
    found = bench("scale", *tokens, "--json").json()
    limit = 0.85 * (8 * GIB - 500 * MIB)
    assert (found["memory_limit_bytes"], found["stopped_by"]) == (pytest.approx(limit), "memory")
    assert 0.9 * limit < max(point["gpu_bytes"] for point in found["points"]) < limit
    assert found["gpu_bytes"] == pytest.approx({"fixed": GIB, "per_env": 100 * MIB}, rel=0.01)
