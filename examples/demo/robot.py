"""A small task of one's own: Gymnasium's cart-pole, with a penalty for leaving the upright state."""

from typing import Any

import gymnasium
import numpy as np


class Balance(gymnasium.vector.VectorWrapper):
    def __init__(self, num_envs: int, device: str, seed: int) -> None:
        super().__init__(gymnasium.make_vec("CartPole-v1", num_envs))

    def step(self, actions: Any) -> Any:
        states, rewards, terminated, truncated, info = self.env.step(actions)
        penalty = np.square(states).sum(axis=1)
        return states, rewards - 0.01 * penalty, terminated, truncated, info
