"""The PPO of `examples/python/cleanrl_style.py` in turns of an iteration: as an RL library, and as a script."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from multiprocessing.connection import Client
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

from isaaclab_bench import record
from isaaclab_bench.plugins import Checkpoint, LearnerEnv, RlLibrary, Trainer

example: Any = importlib.import_module("examples.python.cleanrl_style")


class Turns:
    """Starts an iteration when the benchmark says so, and answers with its seconds and those of the wait before it."""

    def __init__(self) -> None:
        # Cores differ by more than the bound, so all loops use the same. Our sampler stays free to move.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        self._link = Client(os.environ["TURNS_ADDRESS"])
        self._link.recv()
        self._start, self._waited = time.perf_counter(), 0.0

    def end_with(self, mark: Callable[[], None]) -> None:
        try:
            mark()
        finally:  # Our `training` leaves the loop with an exception.
            end = time.perf_counter()
            self._link.send((end - self._start, self._waited))
            self._link.recv()
            self._start = time.perf_counter()
            self._waited = self._start - end


class CleanRl(Trainer):
    algorithm = "ppo"

    def build(self, env: LearnerEnv, iterations: int | None) -> None:
        self.env = env
        self.agent = example.Agent(env.observations(), env.action_space.shape[0])
        self.turns = Turns()

    def step(self, actions: Any) -> Any:
        env = self.env
        env.step(torch.from_numpy(actions))
        return env.raw_observations, env.rewards, env.terminated, env.truncated, env.info

    def train(self, after_update: Callable[[], None]) -> None:
        while True:
            self.agent.update(self.agent.rollout(self))
            self.turns.end_with(after_update)

    def parameters(self) -> Iterable[torch.Tensor]:
        weights: Iterable[torch.Tensor] = self.agent.parameters()
        return weights

    def save(self, path: Path) -> None:
        torch.save(self.agent.state_dict(), path)

    def load(self, checkpoint: Checkpoint) -> None:
        self.agent.load_state_dict(checkpoint.weights)

    def player(self) -> Callable[[], None]:
        return lambda: self.env.step(self.agent.actor(self.env.observations()))


LIBRARY = RlLibrary(CleanRl, {"steps_per_env": example.ROLLOUT})


@contextlib.contextmanager
def _in_turns(is_recorded: bool, env: Any, **options: Any) -> Iterator[Any]:
    """Stands in for `record`. A turn includes the mark of its iteration."""
    unrecorded = contextlib.nullcontext(SimpleNamespace(iteration=lambda: None))
    with record(env, **options) if is_recorded else unrecorded as run:
        yield SimpleNamespace(env=env, iteration=partial(Turns().end_with, run.iteration))


if __name__ == "__main__":
    example.isaaclab_bench = SimpleNamespace(record=partial(_in_turns, sys.argv.pop(1) == "recorded"))
    example.main()
