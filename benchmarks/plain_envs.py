"""Environments without torch, whose processes start quickly and stay small."""

from __future__ import annotations

from typing import Any

import numpy as np
from gymnasium import spaces


class Idle:
    single_observation_space = single_action_space = spaces.Box(-1.0, 1.0, (2,))

    def __init__(self, num_envs: int, device: str, seed: int) -> None:
        self.num_envs, never = num_envs, np.zeros(num_envs, bool)
        self._result: Any = (np.zeros((num_envs, 2), np.float32), np.ones(num_envs), never, never, {})

    def reset(self, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        return self._result[0], {}

    def step(self, actions: Any) -> Any:
        return self._result

    def close(self) -> None:
        pass
