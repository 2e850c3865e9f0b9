"""Any id in Gymnasium's registry, which also holds Isaac Lab's tasks."""

from __future__ import annotations

import copy
import dataclasses
import importlib
import sys
from typing import Any

from isaaclab_bench._installed import Requirement
from isaaclab_bench.envs.engine import UnprefixedEngine
from isaaclab_bench.envs.modules import Script

ISAAC_LAB_CONFIG_KEY = "env_cfg_entry_point"


def registered_specs(*, of_isaac_lab: bool = False) -> dict[str, Any]:
    registry = getattr(sys.modules.get("gymnasium"), "registry", {})
    return {key: spec for key, spec in registry.items() if (ISAAC_LAB_CONFIG_KEY in spec.kwargs) == of_isaac_lab}


def _stock_specs() -> dict[str, Any]:
    """Have Gymnasium register its envs afresh. Its registry does not say who made an entry, or who replaced one."""
    registry = sys.modules["gymnasium"].registry
    current = dict(registry)
    registry.clear()
    try:
        importlib.reload(sys.modules["gymnasium.envs"])
        return dict(registry)
    finally:
        registry.clear()
        registry.update(current)


def _described(spec: Any) -> str:
    return repr(vars(spec) | {"entry_point": getattr(spec.entry_point, "__qualname__", spec.entry_point)})


def _stock_of(task_id: str) -> str | None:
    stock = _stock_specs().get(task_id)
    return "gymnasium" if stock and _described(stock) == _described(registered_specs()[task_id]) else None


def pack_spec(original: Any, script: Script) -> Any:
    spec = copy.copy(original)
    spec.entry_point = script.redirect(spec.entry_point)
    spec.vector_entry_point = script.redirect(spec.vector_entry_point)
    spec.kwargs = {key: script.redirect(value) for key, value in spec.kwargs.items()}
    spec.additional_wrappers = tuple(
        dataclasses.replace(each, entry_point=script.redirect(each.entry_point)) for each in spec.additional_wrappers
    )
    return spec


ENGINE = UnprefixedEngine(
    f"{__name__}.engine:GymnasiumEngine",
    registered_specs,
    title="Gymnasium",
    requires=Requirement("gymnasium", "gymnasium"),
    versioned_by="gymnasium",
    takes_overrides=True,
    stock_of=_stock_of,
    pack=pack_spec,
    is_shared_registry=True,
)
