"""An env as skrl takes it, for one agent or for several."""

from __future__ import annotations

from typing import Any

import torch
from gymnasium import Space, spaces
from skrl.envs.wrappers.torch import MultiAgentEnvWrapper, Wrapper
from skrl.utils.spaces.torch import flatten_tensorized_space, tensorize_space, unflatten_tensorized_space

from isaaclab_bench.rl.env import POLICY, LearnerEnv
from isaaclab_bench.rl.spaces import action_decoder, flat_action_space, flat_size, flatten, unbounded

_CRITIC = "critic"


class _Shared:
    def __init__(self, env: LearnerEnv) -> None:
        self.learner = env
        super().__init__(env.env.native)  # type: ignore[call-arg]  # skrl forwards unknown attributes to it, as AMP needs.

    @property
    def device(self) -> torch.device:
        return self.learner.device

    @property
    def num_envs(self) -> int:
        return self.learner.num_envs

    def render(self, *args: Any, **kwargs: Any) -> None:
        """A video is recorded inside the env's step."""

    def close(self) -> None:
        """The run closes the env."""


class SingleAgentEnv(_Shared, Wrapper):  # type: ignore[misc]
    num_agents = 1

    def __init__(self, env: LearnerEnv) -> None:
        super().__init__(env)
        self._choices = env.choice_space
        self._groups = env.groups()

    @property
    def observation_space(self) -> Space[Any]:
        return self.learner.group_spaces[POLICY]

    @property
    def state_space(self) -> Space[Any] | None:
        return self.learner.group_spaces.get(_CRITIC)

    @property
    def action_space(self) -> Space[Any]:
        env = self.learner
        return self._choices or (env.env.action_space if env.keeps_groups else env.action_space)

    def _flat(self, group: str) -> Any:
        return flatten_tensorized_space(tensorize_space(self.learner.group_spaces[group], self._groups[group]))

    def reset(self) -> tuple[Any, dict[str, Any]]:
        """The env was reset when it was made, and restarts its episodes by itself."""
        return self._flat(POLICY), self.learner.info

    def state(self) -> Any:
        return self._flat(_CRITIC) if _CRITIC in self._groups else None

    def step(self, actions: torch.Tensor) -> tuple[Any, ...]:
        env = self.learner
        if self._choices:
            env.step_choices(actions)
        elif env.keeps_groups:
            env.step(unflatten_tensorized_space(self.action_space, actions))
        else:
            env.step_flat(actions)
        self._groups = env.groups()
        # skrl changes the rewards in place, and they may be the env's own buffer.
        return (
            self._flat(POLICY),
            env.rewards.clone()[:, None],
            env.terminated[:, None],
            env.truncated[:, None],
            env.info,
        )


class MultiAgentEnv(_Shared, MultiAgentEnvWrapper):  # type: ignore[misc]
    """The state is the env's own where it has one, and else all agents' observations."""

    def __init__(self, env: LearnerEnv, *, clamp: bool) -> None:
        super().__init__(env)
        observed, acted = env.env.observation_space, env.env.action_space
        assert isinstance(observed, spaces.Dict)
        assert isinstance(acted, spaces.Dict)
        self._observed, self._acted = observed, acted
        self._decoders = {name: action_decoder(space, env.device, clamp=clamp) for name, space in acted.items()}
        self._own_state = getattr(env.unwrapped, "state_space", None) if hasattr(env.unwrapped, "state") else None

    @property
    def possible_agents(self) -> list[str]:
        return list(self.learner.env.agents)

    agents = possible_agents

    @property
    def num_agents(self) -> int:
        return len(self.possible_agents)

    @property
    def observation_spaces(self) -> dict[str, Space[Any]]:
        return {name: unbounded(flat_size(space)) for name, space in self._observed.items()}

    @property
    def action_spaces(self) -> dict[str, Space[Any]]:
        return {name: flat_action_space(space) for name, space in self._acted.items()}

    @property
    def state_spaces(self) -> dict[str, Space[Any]]:
        space = self._observed if self._own_state is None else self._own_state
        return dict.fromkeys(self.possible_agents, unbounded(flat_size(space)))

    def reset(self) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
        env = self.learner
        batches = env.raw_observations
        return {
            name: flatten(space, batches[name], env.tensors.to_torch) for name, space in self._observed.items()
        }, env.info

    def state(self) -> dict[str, torch.Tensor]:
        env = self.learner
        if self._own_state is None:
            return dict.fromkeys(self.possible_agents, env.groups()[POLICY])
        return dict.fromkeys(
            self.possible_agents, flatten(self._own_state, env.unwrapped.state(), env.tensors.to_torch)
        )

    def _columns(self, by_agent: Any, dtype: torch.dtype) -> dict[str, torch.Tensor]:
        to_torch = self.learner.tensors.to_torch
        return {name: to_torch(by_agent[name]).to(dtype, copy=True).reshape(-1, 1) for name in self.possible_agents}

    def step(self, actions: dict[str, torch.Tensor]) -> tuple[Any, ...]:
        env = self.learner
        env.step({name: decode(actions[name]) for name, decode in self._decoders.items()})
        rewards, terminated, truncated = env.raw_outcome
        flags = (self._columns(each, torch.bool) for each in (terminated, truncated))
        return self.reset()[0], self._columns(rewards, torch.float32), *flags, env.info
