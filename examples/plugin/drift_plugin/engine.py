"""A toy engine: the wind pushes each boat off its spot, and the action steers it back."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from isaaclab_bench.plugins import Engine, Part, TaskInfo

EPISODE_STEPS = 50


class Boats:
    single_observation_space = Box(-np.inf, np.inf, (1,))
    single_action_space = Box(-1.0, 1.0, (1,))

    def __init__(self, num_envs: int, wind: float) -> None:
        self.num_envs, self.wind = num_envs, wind

    def reset(self, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        self.steps, self.offsets = 0, np.zeros((self.num_envs, 1), np.float32)
        return self.offsets, {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        self.steps, self.offsets = self.steps + 1, self.offsets + self.wind + 0.1 * actions
        rewards, truncated = -np.abs(self.offsets[:, 0]), np.full(self.num_envs, self.steps == EPISODE_STEPS)
        if truncated[0]:
            self.reset()
        return self.offsets, rewards, np.zeros(self.num_envs, bool), truncated, {}

    def close(self) -> None:
        """There is nothing to release."""


class DriftEngine(Engine):
    def configure(self, device: str) -> TaskInfo:
        self.num_envs = self.options.num_envs or 256
        return TaskInfo(self.num_envs, settings={"wind": str(self.task)}, source_file=__file__)

    def make(self) -> Boats:
        return Boats(self.num_envs, wind=self.task)

    def parts(self, env: Boats) -> list[Part]:
        return [Part("resets", env, "reset", is_rare=True)]
