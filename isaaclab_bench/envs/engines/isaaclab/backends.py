"""Reads the physics and rendering backends off a config whose automatic choices are resolved."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from isaaclab_bench.envs.overrides import children
from isaaclab_bench.errors import UsageError

if TYPE_CHECKING:
    from isaaclab_bench.schema import PhysicsBackend, RenderingBackend

_PHYSICS_BY_CLASS_NAME: dict[str, PhysicsBackend] = {
    "OvPhysx": "ovphysx",
    "Physx": "physx",
    "MJWarp": "newton_mjwarp",
    "Kamino": "newton_kamino",
}
_RENDERING_BY_TYPE: dict[str, RenderingBackend] = {
    "default": "isaacsim_rtx",
    "isaac_rtx": "isaacsim_rtx",
    "ovrtx": "ovrtx",
    "newton_warp": "newton",
}


def physics_backend(config: Any) -> PhysicsBackend:
    if config.sim.physics is None:
        return "physx"
    names = " ".join(base.__name__ for base in type(_solver(config)).__mro__)
    return next((backend for marker, backend in _PHYSICS_BY_CLASS_NAME.items() if marker in names), "other")


def physics_settings(config: Any) -> dict[str, str]:
    """Return the solver's name, where the bundle has no word for it."""
    return {"physics_solver": type(_solver(config)).__name__} if physics_backend(config) == "other" else {}


def rendering_backend(config: Any) -> RenderingBackend:
    """Return the renderer of the first camera."""
    for camera in cameras(config):
        kind = "default" if camera.renderer_cfg is None else camera.renderer_cfg.renderer_type
        if kind not in _RENDERING_BY_TYPE:
            raise UsageError(f"A bundle has no name for the renderer {kind!r}, so it could not say what ran.")
        return _RENDERING_BY_TYPE[kind]
    return "none"


def _solver(config: Any) -> object:
    return getattr(config.sim.physics, "solver_cfg", None) or config.sim.physics


def cameras(node: object) -> Iterator[Any]:
    below = children(node)
    if "renderer_cfg" in below and "data_types" in below:
        yield node
    for child in below.values():
        yield from cameras(child)
