"""The registries that hold task ids, and the imports that fill them."""

from __future__ import annotations

import importlib
import importlib.metadata
import sys
from typing import Any

from isaaclab_bench.envs.modules import is_installed

BUILTIN_TASK = "Bench-Cartpole-v0"
ISAAC_LAB_CONFIG_KEY = "env_cfg_entry_point"


def gymnasium_specs() -> dict[str, Any]:
    """Gymnasium's registry as it stands, with any Isaac Lab tasks in it. Imports nothing."""
    return getattr(sys.modules.get("gymnasium"), "registry", {})


def mjlab_ids() -> list[str]:
    """mjlab's registry as it stands. Imports nothing."""
    registry = sys.modules.get("mjlab.tasks.registry")
    return [] if registry is None else list(registry.list_tasks())


def register_isaac_lab_tasks() -> None:
    importlib.import_module("isaaclab_tasks")


def register_further_isaac_lab_tasks() -> None:
    """The experimental tasks and those of other packages, whose imports a stock task should not pay for."""
    if is_installed("isaaclab_tasks_experimental"):
        importlib.import_module("isaaclab_tasks_experimental")
    for entry_point in importlib.metadata.entry_points(group="isaaclab.tasks"):
        entry_point.load()


def register_mjlab_tasks() -> None:
    importlib.import_module("mjlab.tasks")
