"""A supervisor drives its worker from pause to pause, so that several workers can take turns."""

import os
import signal
from pathlib import Path

import psutil

from isaaclab_bench import BenchmarkRuntimeRequest
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.assembly import assemble
from isaaclab_bench.workflows.listener import QuietListener
from isaaclab_bench.workflows.preparation import prepare
from isaaclab_bench.workflows.supervisor import supervise

DIARY = """
from tests.support.tasks import Idle

class Env(Idle):
    def work(self):
        self.write("s")

    def close(self):
        self.write("c")

    def write(self, letter):
        with open("diary.txt", "a") as diary:
            diary.write(f"{letter}{self.seed} ")
"""


def supervised(seed, signals):
    Path("diary.py").write_text(DIARY)
    request = BenchmarkRuntimeRequest("diary:Env", num_steps=2, warmup_steps=0, seed=seed)
    return supervise(prepare(request), QuietListener(), signals)


def test_two_live_workers_take_turns_and_close_only_when_they_are_left(bench):
    signals = []
    with supervised(1, signals) as first, supervised(2, signals) as second:
        openings = [first.advance(), second.advance()]
        assert [type(each) for each in openings] == [events.WindowOpening] * 2
        assert all(psutil.pid_exists(each.pid) for each in openings)
        assert [type(second.advance()), type(first.advance())] == [events.WindowClosed] * 2
        bundles = [assemble(each.finish()) for each in (first, second)]
        assert Path("diary.txt").read_text() == "s2 s2 s1 s1 "
    assert Path("diary.txt").read_text().endswith(" c2 c1 ")
    assert [(each.run.status, each.runtime.iterations_completed) for each in bundles] == [("completed", 2)] * 2
    assert not any(psutil.pid_exists(each.pid) for each in openings)


def test_one_workers_death_leaves_the_other_alone(bench):
    with supervised(1, []) as first, supervised(2, []) as second:
        opening, _ = first.advance(), second.advance()
        os.kill(opening.pid, signal.SIGKILL)
        assert first.advance() is None
        assert [assemble(each.finish()).run.status for each in (first, second)] == ["crashed", "completed"]
