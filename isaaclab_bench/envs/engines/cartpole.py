"""`Bench-Cartpole-v0`: the cart-pole of Barto, Sutton and Anderson (1983), batched in torch.

No step reads a value back or branches on one, so the host never waits for the device.
"""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import spaces

_MAX_EPISODE_STEPS = 200

_GRAVITY_M_S2 = 9.8
_POLE_KG = 0.1
_TOTAL_KG = 1.1
_HALF_POLE_M = 0.5
_FULL_FORCE_N = 10.0
_TIME_STEP_S = 0.02
_HALF_TRACK_M = 2.4
_FALLEN_RAD = math.radians(12)
_START_SPREAD = 0.05


class CartpolePhysics:
    """Each row of `state` holds a cart's position and speed, then its pole's angle and angular speed."""

    def __init__(self, state: torch.Tensor) -> None:
        self.state = state

    def step(self, force: torch.Tensor) -> None:
        _, speed, angle, spin = self.state.unbind(dim=1)
        sin, cos = angle.sin(), angle.cos()
        push = (force + _POLE_KG * _HALF_POLE_M * spin.square() * sin) / _TOTAL_KG
        spin_rate = (_GRAVITY_M_S2 * sin - cos * push) / (_HALF_POLE_M * (4 / 3 - _POLE_KG / _TOTAL_KG * cos.square()))
        acceleration = push - _POLE_KG * _HALF_POLE_M / _TOTAL_KG * spin_rate * cos
        self.state = self.state + _TIME_STEP_S * torch.stack((speed, acceleration, spin, spin_rate), dim=1)


class Cartpole:
    """An episode succeeds when it reaches the time limit. A finished one restarts within the same step."""

    dt = _TIME_STEP_S
    metadata: ClassVar = {"reset_state": "new_in_every_step"}

    def __init__(self, *, num_envs: int, device: str, seed: int) -> None:
        self.num_envs = num_envs
        self.device = torch.device(device)
        self.single_observation_space = spaces.Box(-np.inf, np.inf, (4,), np.float32)
        self.single_action_space = spaces.Box(-1.0, 1.0, (1,), np.float32)
        # The meta device has no generator, and takes the CPU's.
        self._generator = torch.Generator("cpu" if self.device.type == "meta" else self.device).manual_seed(seed)
        self.sim = CartpolePhysics(self._start_states())
        self._episode_steps = torch.zeros(num_envs, dtype=torch.int64, device=self.device)
        self._success_rate = torch.zeros((), device=self.device)

    def reset(self, *, seed: int | None = None) -> tuple[torch.Tensor, dict[str, Any]]:
        if seed is not None:
            self._generator.manual_seed(seed)
        self.sim.state = self._start_states()
        self._episode_steps = torch.zeros_like(self._episode_steps)
        self._success_rate = torch.zeros_like(self._success_rate)
        return self.sim.state, {}

    def step(
        self, actions: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor, dict[str, Any]]:
        self.sim.step(_FULL_FORCE_N * actions.detach().reshape(self.num_envs).clamp(-1.0, 1.0))
        state, steps = self.sim.state, self._episode_steps + 1
        terminated = (state[:, 0].abs() > _HALF_TRACK_M) | (state[:, 2].abs() > _FALLEN_RAD)
        truncated = steps >= _MAX_EPISODE_STEPS
        done = terminated | truncated
        finished = done.sum()
        self._success_rate = torch.where(finished > 0, truncated.sum() / finished.clamp(min=1), self._success_rate)
        self.sim.state = torch.where(done.unsqueeze(1), self._start_states(), state)
        self._episode_steps = steps.masked_fill(done, 0)
        reward = torch.ones(self.num_envs, device=self.device)
        return self.sim.state, reward, terminated, truncated, {"log": {"Metrics/success_rate": self._success_rate}}

    def close(self) -> None:
        """There is nothing to release."""

    def _start_states(self) -> torch.Tensor:
        states = torch.empty(self.num_envs, 4, device=self.device)
        return states.uniform_(-_START_SPREAD, _START_SPREAD, generator=self._generator)
