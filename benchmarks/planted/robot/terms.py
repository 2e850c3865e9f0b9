"""Terms that suit the managers of Isaac Lab and of mjlab alike."""

from typing import Any

import geometry
import torch


class Probe:
    def __init__(self, env: Any) -> None:
        self._env = env

    @property
    def age(self) -> Any:
        # plant: property
        return self._env.episode_length_buf.float()


def effort(env: Any) -> Any:
    # plant: reward
    return geometry.distance(Probe(env).age)


def clock(env: Any) -> Any:
    # plant: observation
    return Probe(env).age.unsqueeze(1)


def stuck(env: Any) -> Any:
    # plant: termination
    return Probe(env).age < 0


def push(env: Any, env_ids: Any) -> None:
    # plant: interval event
    return None


def place(env: Any, env_ids: Any) -> None:
    # plant: reset
    return None


class Smoothness:
    def __init__(self, cfg: Any, env: Any) -> None:
        self._zeros = torch.zeros(env.num_envs, device=env.device)

    def reset(self, env_ids: Any = None) -> None:
        self._zeros[env_ids] = 0

    def __call__(self, env: Any) -> Any:
        # plant: class
        return self._zeros


# plant: module
