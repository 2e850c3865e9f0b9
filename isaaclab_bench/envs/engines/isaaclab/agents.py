"""A task's own agent configs."""

from __future__ import annotations

import copy
from typing import Any

import gymnasium
from isaaclab.utils import to_dict
from isaaclab_tasks.utils import load_cfg_from_registry

from isaaclab_bench._installed import installed_version
from isaaclab_bench.envs.options import AgentChoice
from isaaclab_bench.envs.registries import ISAAC_LAB_CONFIG_KEY
from isaaclab_bench.errors import UsageError, did_you_mean


def declared_agent(task_id: str, choice: AgentChoice | None) -> Any:
    """The config with its presets still open, or None if the task has none and a default may stand in."""
    if choice is None:
        return None
    keys = gymnasium.registry[task_id].kwargs
    entries = sorted(key for key in keys if key.endswith("_entry_point") and key != ISAAC_LAB_CONFIG_KEY)
    if choice.entry in entries:
        return load_cfg_from_registry(task_id, choice.entry)
    if choice.is_required:
        hint = did_you_mean(choice.entry, entries) or f" It has {', '.join(entries) or 'none'}."
        raise UsageError(f"{task_id} has no agent config {choice.entry!r}.{hint}")
    return None


def as_library_config(config: Any, choice: AgentChoice) -> dict[str, Any]:
    if choice.library == "rsl_rl" and hasattr(config, "num_steps_per_env"):
        from isaaclab_rl.rsl_rl import handle_deprecated_rsl_rl_cfg

        config = handle_deprecated_rsl_rl_cfg(copy.deepcopy(config), installed_version("rsl-rl-lib"))
    return copy.deepcopy(config) if isinstance(config, dict) else dict(to_dict(config))
