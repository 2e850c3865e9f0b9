"""Registers `Slower-Cartpole-Direct`: Isaac-Cartpole-Direct with every ninth step done twice, a loss of 10%."""

from __future__ import annotations

from typing import Any

import gymnasium
import isaaclab_tasks  # noqa: F401 - it registers the original

from isaaclab_bench.envs.modules import load_entry_point

_ORIGINAL = gymnasium.spec("Isaac-Cartpole-Direct")


def make(**arguments: Any) -> Any:
    env = load_entry_point(_ORIGINAL.entry_point)(**arguments)
    own_step, count = env.step, 0

    def step(actions: Any) -> Any:
        nonlocal count
        count += 1
        if not count % 9:
            own_step(actions)
        return own_step(actions)

    env.step = step
    return env


gymnasium.register("Slower-Cartpole-Direct", make, disable_env_checker=True, kwargs=_ORIGINAL.kwargs)
