"""An env with no engine."""

from typing import Any

import geometry
import gymnasium

from robot import cost


class Balance(gymnasium.vector.VectorWrapper):
    def __init__(self, num_envs: int, device: str, seed: int) -> None:
        super().__init__(gymnasium.make_vec("CartPole-v1", num_envs))
        self._steps = 0

    @property
    def angle(self) -> Any:
        # plant: property
        return self._states[:, 2]

    def _drive(self) -> None:
        cost.compute(100_000)  # Beside this, the 20 microseconds of keeping an account are small.
        # plant: costly function

    def _rewards(self, rewards: Any) -> Any:
        # plant: reward
        return rewards - 0.01 * geometry.distance(self.angle)

    def _restart(self) -> None:
        # plant: reset
        self._steps = 0

    def step(self, actions: Any) -> Any:
        self._drive()
        self._states, rewards, terminated, truncated, info = self.env.step(actions)
        self._steps += 1
        # plant: step
        if self._steps == cost.EPISODE_STEPS:
            self._restart()
        return self._states, self._rewards(rewards), terminated | (self.angle > 1), truncated, info


# plant: module
