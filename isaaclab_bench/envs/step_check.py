"""Refuses an env whose steps are not the batches that it would be credited with."""

from __future__ import annotations

from typing import Any

from isaaclab_bench.envs.arrays import leaves
from isaaclab_bench.errors import UsageError


def check_step(task: str, num_envs: int, result: Any) -> None:
    """Looks at shapes alone, so it reads nothing back from a device."""
    if not (isinstance(result, tuple | list) and len(result) == 5):
        found = f"{len(result)} values" if isinstance(result, tuple | list) else f"a {type(result).__name__}"
        raise UsageError(
            f"step() of {task} returned {found}, not (observations, rewards, terminated, truncated, info)."
        )
    rewards = result[1]
    for reward in () if isinstance(rewards, list) else leaves(rewards):
        if (shape := tuple(getattr(reward, "shape", ()))) and shape[0] != num_envs:
            raise UsageError(f"{task} has {num_envs} environments, but step() returned rewards of shape {shape}.")
