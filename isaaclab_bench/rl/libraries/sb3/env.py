"""An env as Stable-Baselines3 takes it: in NumPy, with a dict of facts for each env."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from gymnasium import Space, spaces
from stable_baselines3.common.vec_env import VecEnv

from isaaclab_bench.rl.env import POLICY, LearnerEnv, map_leaves
from isaaclab_bench.rl.spaces import with_finite_bounds


def _is_float_image(space: Space[Any]) -> bool:
    """Channels come last in it. sb3 moves them to the front by itself only in images of bytes."""
    shape = space.shape or ()
    return len(shape) == 3 and space.dtype != np.uint8 and shape[2] < min(shape[:2])


def _channels_first(space: Space[Any]) -> Space[Any]:
    if isinstance(space, spaces.Dict):
        return spaces.Dict({key: _channels_first(part) for key, part in space.items()})
    if isinstance(space, spaces.Box) and _is_float_image(space):
        return spaces.Box(space.low.transpose(2, 0, 1), space.high.transpose(2, 0, 1))
    return space


def _to_numpy(space: Space[Any], batch: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _to_numpy(part, batch[key]) for key, part in space.items()}
    return (batch.permute(0, 3, 1, 2) if _is_float_image(space) else batch).cpu().numpy()


class Sb3Env(VecEnv):
    def __init__(self, env: LearnerEnv, *, keep_all_info: bool) -> None:
        self._env = env
        self._keep_all_info = keep_all_info
        self._choices = env.choice_space
        action_space = self._choices or with_finite_bounds(env.action_space)
        super().__init__(env.num_envs, _channels_first(env.group_spaces[POLICY]), action_space)

    def observations(self, raw: Any = None) -> Any:
        return _to_numpy(self._env.group_spaces[POLICY], self._env.groups(raw)[POLICY])

    def reset(self) -> Any:
        """The env was reset when it was made."""
        return self.observations()

    def apply(self, actions: Any) -> None:
        (self._env.step_choices if self._choices else self._env.step_flat)(torch.as_tensor(actions))

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Any, Any, list[dict[str, Any]]]:
        env = self._env
        self.apply(self._actions)
        observations, done = self.observations(), env.done.cpu().numpy()
        infos = [dict(env.info) if self._keep_all_info else {} for _ in range(self.num_envs)]
        if done.any():
            timed_out = (env.truncated & ~env.terminated).cpu().numpy() & env.bootstraps_time_limits
            has_final = env.keeps_groups and "final_obs" in env.info
            final = self.observations(env.info["final_obs"]) if has_final else observations
            for index in np.flatnonzero(done).tolist():
                infos[index]["TimeLimit.truncated"] = timed_out[index]
                infos[index]["terminal_observation"] = map_leaves(lambda batch, row=index: batch[row], final)  # type: ignore[misc]
        # sb3 changes the rewards in place, and they may be the env's own buffer.
        return observations, env.rewards.cpu().numpy().copy(), done, infos

    def close(self) -> None:
        """The run closes the env."""

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [None if attr_name == "render_mode" else getattr(self._env.unwrapped, attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise NotImplementedError("A batched env has no attributes for single envs.")

    def env_method(self, method_name: str, *method_args: Any, indices: Any = None, **method_kwargs: Any) -> list[Any]:
        raise NotImplementedError("A batched env has no methods for single envs.")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs
