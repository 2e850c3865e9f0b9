"""The PPO of `examples/python/cleanrl_style.py` as an RL library of our `training`, and as a script in turns."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

from isaaclab_bench import record
from isaaclab_bench.plugins import Checkpoint, LearnerEnv, RlLibrary, Trainer

example: Any = importlib.import_module("examples.python.cleanrl_style")


class CleanRl(Trainer):
    algorithm = "ppo"

    def build(self, env: LearnerEnv, iterations: int | None) -> None:
        self.env = env
        self.agent = example.Agent(env.observations(), env.action_space.shape[0])

    def step(self, actions: Any) -> Any:
        env = self.env
        env.step(torch.from_numpy(actions))
        return env.raw_observations, env.rewards, env.terminated, env.truncated, env.info

    def train(self, after_update: Callable[[], None]) -> None:
        while True:
            self.agent.update(self.agent.rollout(self))
            after_update()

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
    """Stands in for `record`. An iteration starts when a line comes, and answers with its seconds, mark included."""
    unrecorded = contextlib.nullcontext(SimpleNamespace(iteration=lambda: None))
    with record(env, **options) if is_recorded else unrecorded as run:
        # Cores differ by more than the bound, so both loops use the same. Our sampler's thread stays free to move.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

        def next_turn(answer: float) -> float:
            print(answer, flush=True)
            sys.stdin.readline()
            return time.perf_counter()

        start = next_turn(0.0)

        def iteration() -> None:
            nonlocal start
            run.iteration()
            start = next_turn(time.perf_counter() - start)

        yield SimpleNamespace(env=env, iteration=iteration)


if __name__ == "__main__":
    example.isaaclab_bench = SimpleNamespace(record=partial(_in_turns, sys.argv.pop(1) == "recorded"))
    example.main()
