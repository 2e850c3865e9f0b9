"""Registers `Leaking-Cartpole-Direct`: Isaac-Cartpole-Direct that keeps 2 kB in every step."""

from __future__ import annotations

from typing import Any

import gymnasium
import isaaclab_tasks  # noqa: F401 - it registers the original

from benchmarks.known_envs import LEAK_BYTES
from isaaclab_bench.envs.modules import load_entry_point

_ORIGINAL = gymnasium.spec("Isaac-Cartpole-Direct")


def make(**arguments: Any) -> Any:
    env = load_entry_point(_ORIGINAL.entry_point)(**arguments)
    own_step, history = env.step, []

    def step(actions: Any) -> Any:
        history.append(bytearray(LEAK_BYTES))
        return own_step(actions)

    env.step = step
    return env


gymnasium.register("Leaking-Cartpole-Direct", make, disable_env_checker=True, kwargs=_ORIGINAL.kwargs)
