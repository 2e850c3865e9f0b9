"""Any task in mjlab's registry."""

from __future__ import annotations

import importlib
import sys

from isaaclab_bench._installed import Requirement
from isaaclab_bench.envs.devices import CPU_OR_CUDA
from isaaclab_bench.envs.engine import UnprefixedEngine

_REGISTRY = "mjlab.tasks.registry"


def _registered_tasks() -> dict[str, str]:
    return {task_id: task_id for task_id in sys.modules[_REGISTRY].list_tasks()} if _REGISTRY in sys.modules else {}


ENGINE = UnprefixedEngine(
    f"{__name__}.engine:MjlabEngine",
    _registered_tasks,
    title="mjlab",
    requires=Requirement("mjlab", "mjlab"),
    versioned_by="mjlab",
    devices=CPU_OR_CUDA,
    takes_overrides=True,
    registrations=(lambda: importlib.import_module("mjlab.tasks"),),
    id_prefix="mjlab",
    pack=lambda task_id, script: sys.modules[_REGISTRY].load_env_cfg(task_id),
)
