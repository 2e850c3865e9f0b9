"""Envs whose parts, syncs and limits are known."""

import time
from pathlib import Path

from tests.support.tasks import Idle, Queueing


def spin(seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass


class TwoCosts(Idle):
    def simulate(self):
        spin(0.003)

    def reward(self):
        spin(0.001)

    def work(self):
        self.simulate()
        self.reward()


class SlowerReward(TwoCosts):
    def reward(self):
        spin(0.004)  # slower


class SleepsLess(TwoCosts):
    def work(self):
        self.simulate()
        time.sleep(0.001)


class SlowHost(Queueing):
    def work(self):
        time.sleep(0.02)
        super().work()


class WaitsInEachStep(Queueing):
    """Its queue never grows, as with an env that reads a value back."""

    def work(self):
        super().work()
        self.synchronize()


class Reading(Idle):
    reads = 0

    def __init__(self, **arguments):
        import torch

        super().__init__(**arguments)
        self.values = torch.ones(self.num_envs)

    def work(self):
        spin(0.001)
        for _ in range(self.reads):
            self.values.sum().item()  # read
        if self.reads and not self.steps % 10:
            self.values.nonzero()  # rare


class ReadingTwice(Reading):
    reads = 2


class FailsWhenSampled(Idle):
    def work(self):
        if self.steps > 100:
            raise ValueError("broken")


def line_of(comment):
    lines = Path(__file__).read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if line.endswith(f"  # {comment}"))
    return f"tests/support/explained_tasks.py:{number}"
