"""Envs that replace the worker's clock, so that a verdict does not depend on what else the machine is doing."""

import os
import random
from pathlib import Path

from isaaclab_bench.measure.window import Window
from tests.support.tasks import Idle

NOW = [0]


class Clocked(Idle):
    """A step takes `cost` seconds, times a load that comes and goes with the seed and a little luck of its own."""

    cost = 1.0
    luck = 0.004

    def __init__(self, **arguments):
        super().__init__(**arguments)
        Window.__init__.__defaults__ = (lambda: NOW[0],)
        name = type(self).__name__
        if log := os.environ.get("RUN_LOG"):
            with Path(log).open("a") as file:
                file.write(f"{name}\n")
        luck = random.Random(f"{name} {self.seed}").lognormvariate(0, self.luck)
        self.nanoseconds = int(1e9 * self.cost * (1.4 if self.seed // 3 % 2 else 1.0) * luck)

    def work(self):
        NOW[0] += self.nanoseconds


class Twin(Clocked):
    pass


class Slower(Clocked):
    cost = 1 / 0.9


class Noisy(Clocked):
    luck = 0.3


class RarelySlow(Clocked):
    def work(self):
        NOW[0] += self.nanoseconds * (1 if self.steps % 200 else 36)


def module(cost):
    """The text of a module whose `Env` has that cost."""
    return f"from tests.support.clocked import Clocked\n\nclass Env(Clocked):\n    cost = {cost}\n"
