"""The fields that the configs of Isaac Lab and mjlab have in common."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from isaaclab_bench.envs.options import EnvOptions
from isaaclab_bench.envs.overrides import Override, agreed, agreed_num_envs
from isaaclab_bench.errors import UsageError


def set_count_and_seed(config: Any, options: EnvOptions, overrides: Sequence[Override]) -> None:
    config.seed = agreed(overrides, "env.seed", "seed", options.seed)
    if (num_envs := agreed_num_envs(overrides, "env.scene.num_envs", options.num_envs)) is not None:
        config.scene.num_envs = num_envs
    if not isinstance(config.scene.num_envs, int):
        raise UsageError(f"{options.task} has no count of environments of its own. Give one with --num_envs.")
