"""An env as the RL libraries see it: torch tensors, and the probe around every step."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import Space, spaces

from isaaclab_bench.envs.arrays import library_of, representative
from isaaclab_bench.envs.env import Env, attribute
from isaaclab_bench.envs.outcomes import Outcomes
from isaaclab_bench.measure.probe import EpisodeProbe
from isaaclab_bench.rl.spaces import action_decoder, flat_action_space, flat_size, flatten, unbounded


def map_leaves(function: Callable[[Any], Any], nested: Any) -> Any:
    if isinstance(nested, torch.Tensor):
        return function(nested)
    if isinstance(nested, Mapping):
        return {key: map_leaves(function, child) for key, child in nested.items()}
    return tuple(map_leaves(function, child) for child in nested) if isinstance(nested, tuple) else function(nested)


class Tensors:
    def __init__(self, observations: Any, device: torch.device) -> None:
        self._example = representative(observations)
        self._library = library_of(self._example)
        self._device = device

    def to_torch(self, values: Any) -> torch.Tensor:
        if not isinstance(values, torch.Tensor):
            is_shared = not isinstance(values, np.ndarray) and library_of(values) not in (None, "numpy")
            values = torch.from_dlpack(values) if is_shared else torch.from_numpy(np.array(values))  # type: ignore[attr-defined]
        tensor: torch.Tensor = values if values.device == self._device else values.to(self._device)
        return tensor

    def without_gradient(self, values: Any) -> torch.Tensor:
        tensor = self.to_torch(values)
        return tensor.detach() if tensor.requires_grad else tensor

    def to_env(self, actions: Any) -> Any:
        """Return the actions in the array type, and on the device, of the env's observations."""
        return map_leaves(self._leaf_to_env, actions)

    def _leaf_to_env(self, tensor: torch.Tensor) -> Any:
        tensor = tensor.detach() if tensor.requires_grad else tensor
        if self._library == "torch":
            return tensor if tensor.device == self._example.device else tensor.to(self._example.device)
        if self._library is None:
            return tensor.cpu().numpy()
        module = sys.modules[self._library]
        tensor = tensor.contiguous()
        if self._library == "warp":
            return module.from_torch(tensor)
        return (module.dlpack if self._library == "jax" else module).from_dlpack(tensor)


POLICY = "policy"


class LearnerEnv:
    """Holds the outcome of the latest step. Several agents are joined into one, unless an adapter asks for each.

    With `keeps_groups`, which a task's own agent config expects, observations stay as the env groups them. Otherwise
    there is one flat group, and actions are clamped to their bounds.
    """

    def __init__(
        self, env: Env, observations: Any, step: Callable[[Any], Any], *, keeps_groups: bool, is_play: bool
    ) -> None:
        self.env = env
        self.num_envs = env.num_envs
        self.device = torch.device(env.device)
        self.unwrapped = getattr(env.native, "unwrapped", env.native)
        self.tensors = Tensors(observations, self.device)
        self.bootstraps_time_limits = not getattr(attribute(env.native, "cfg"), "is_finite_horizon", False)
        self.after_step: Callable[[], None] = lambda: None
        self.probe = EpisodeProbe(
            env.num_envs,
            self.device,
            resets_on_next_step=env.resets_on_next_step,
            spreads=is_play,
        )
        self._step = step
        self._is_play = is_play
        self._outcomes = Outcomes(self.probe, env.num_envs, self.tensors.without_gradient, torch.bool)
        self.keeps_groups = keeps_groups and not env.agents
        space = env.observation_space
        names = () if env.agents or not isinstance(space, spaces.Dict) else (POLICY, "actor")
        self._policy_group = next((name for name in names if name in space.keys()), None)  # type: ignore[attr-defined]  # noqa: SIM118
        self._policy_space: Space[Any] = space[self._policy_group] if self._policy_group else space  # type: ignore[index]
        self.group_spaces: Mapping[str, Space[Any]] = (
            space.spaces
            if self.keeps_groups and isinstance(space, spaces.Dict)
            else {POLICY: unbounded(flat_size(self._policy_space))}
        )
        self.action_space = flat_action_space(env.action_space)
        self._decode = action_decoder(env.action_space, self.device, clamp=not keeps_groups)
        self.raw_observations = observations
        self.last_result: Any = None
        self.raw_outcome: tuple[Any, Any, Any] = (None, None, None)
        self.rewards = torch.zeros(env.num_envs, device=self.device)
        self.terminated = self.truncated = self.done = torch.zeros(env.num_envs, dtype=torch.bool, device=self.device)
        self.info: dict[str, Any] = {}

    @property
    def choice_space(self) -> spaces.Discrete[Any] | None:
        """This is the action space counted from 0, if it is one plain choice, which most libraries learn as such."""
        space = self.env.action_space
        if isinstance(space, spaces.MultiDiscrete) and space.shape == (1,):
            return spaces.Discrete(int(space.nvec[0]))
        return spaces.Discrete(int(space.n)) if isinstance(space, spaces.Discrete) else None

    def groups(self, observations: Any = None) -> dict[str, Any]:
        """Return the observations of the latest step, or those given, by group."""
        batch = self.raw_observations if observations is None else observations
        if self.keeps_groups:
            grouped: dict[str, Any] = map_leaves(self.tensors.to_torch, batch)
            return grouped
        return {POLICY: self._flattened(batch)}

    def observations(self) -> torch.Tensor:
        """Return what the policy sees after the latest step, as floats with a row for each env."""
        return self._flattened(self.raw_observations)

    def _flattened(self, batch: Any) -> torch.Tensor:
        batch = batch[self._policy_group] if self._policy_group else batch
        return flatten(self._policy_space, batch, self.tensors.to_torch, copy=not self._is_play)

    def step_flat(self, actions: torch.Tensor) -> None:
        """Step with a batch of `action_space`."""
        self.step(self._decode(self.tensors.to_torch(actions)))

    def step_choices(self, chosen: torch.Tensor) -> None:
        """Step with a batch of `choice_space`."""
        space: Any = self.env.action_space
        self.step(chosen.reshape(self.num_envs, *space.shape).long() + int(space.start.sum()))

    def step(self, actions: Any) -> None:
        """Step with tensors in the layout of the env's own action space."""
        self.last_result = self._step(self.tensors.to_env(actions))
        self.raw_observations, rewards, terminated, truncated, info = self.last_result
        self.raw_outcome = rewards, terminated, truncated
        self.info = dict(info) if isinstance(info, Mapping) else {}
        rewards, self.terminated, self.truncated, self.done = self._outcomes.record(*self.raw_outcome, self.info)
        self.rewards = rewards.float()
        self.after_step()
