"""Environments whose costs and leaks are known, because they are planted."""

from __future__ import annotations

import time
from typing import Any

import numpy as np
from gymnasium import spaces

FIXED_S, PER_ENV_S, PER_ENV_BYTES = 1e-3, 2e-5, 2**18
LEAK_BYTES, CACHE_BYTES, CACHE_STEPS = 2000, 40_000_000, 4000


class Plain:
    single_observation_space = spaces.Box(-1, 1, (4,))
    single_action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, num_envs: int, device: str, seed: int) -> None:
        self.num_envs, self.steps = num_envs, 0
        self.kept: list[Any] = []
        never = np.zeros(num_envs, bool)
        self._result: Any = (np.zeros((num_envs, 4), np.float32), np.ones(num_envs), never, never, {})

    def reset(self, seed: int | None = None) -> Any:
        return self._result[0], {}

    def work(self) -> None:
        pass

    def step(self, actions: Any) -> Any:
        self.steps += 1
        self.work()
        return self._result

    def close(self) -> None:
        pass


def spin(seconds: float) -> None:
    until = time.perf_counter() + seconds
    while time.perf_counter() < until:
        pass


class Linear(Plain):
    def __init__(self, num_envs: int, device: str, seed: int) -> None:
        super().__init__(num_envs, device, seed)
        self.kept.append(np.ones(num_envs * PER_ENV_BYTES, np.uint8))

    def work(self) -> None:
        spin(FIXED_S + PER_ENV_S * self.num_envs)


class Leaking(Plain):
    def work(self) -> None:
        self.kept.append(bytearray(LEAK_BYTES))


class Caching(Plain):
    def work(self) -> None:
        if self.steps <= CACHE_STEPS:
            self.kept.append(np.ones(CACHE_BYTES // CACHE_STEPS, np.uint8))
