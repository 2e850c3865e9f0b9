"""The parts of a step in Isaac Lab and in mjlab, which share their scene, their managers and the names in them."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from isaaclab_bench.measure.parts import Part

# Each section of a config has its manager, and the manager's calls in a step.
_MANAGERS = {
    "actions": ("action_manager", "process_action", "apply_action"),
    "terminations": ("termination_manager", "compute"),
    "rewards": ("reward_manager", "compute"),
    "metrics": ("metrics_manager", "compute", "compute_substep"),
    "curriculum": ("curriculum_manager", "compute"),
    "events": ("event_manager", "apply"),
    "commands": ("command_manager", "compute"),
    "observations": ("observation_manager", "compute"),
    "recorders": (
        "recorder_manager",
        *(f"record_{when}" for when in ("pre_step", "post_step", "post_physics_decimation_step")),
        *(f"record_{when}" for when in ("pre_reset", "post_reset")),
    ),
}
_CALLS_OF_TERM_OBJECTS = {"actions": ("process_actions", "apply_actions"), "commands": ("compute",)}
_EVENTS_BEFORE_STEPPING = ("prestartup", "startup")


def parts_of(name: str, owner: object, *attributes: str, is_rare: bool = False) -> Iterator[Part]:
    """Yield those that this version of the engine has."""
    for attribute in attributes:
        if inspect.getattr_static(owner, attribute, None) is not None:
            yield Part(name, owner, attribute, is_rare=is_rare)


def _term_paths(section: str, manager: Any) -> list[tuple[str, ...]]:
    active = manager.active_terms
    if section == "events":
        return [(name,) for mode, names in active.items() if mode not in _EVENTS_BEFORE_STEPPING for name in names]
    if isinstance(active, Mapping):
        return [(group, name) for group, names in active.items() for name in names]
    return [] if section == "recorders" else [(name,) for name in active]


def _term_config(manager: Any, path: tuple[str, ...]) -> Any:
    """A manager calls the terms of its own copy of the config."""
    if hasattr(manager, "get_term_cfg"):
        return manager.get_term_cfg(*path)
    config = manager.cfg
    for key in path:
        config = config[key] if isinstance(config, Mapping) else getattr(config, key)
    return config


def _terms(section: str, manager: Any) -> Iterator[Part]:
    for path in _term_paths(section, manager):
        name = ".".join((section, *path))
        if section in _CALLS_OF_TERM_OBJECTS:
            yield from parts_of(name, manager.get_term(*path), *_CALLS_OF_TERM_OBJECTS[section], "reset")
        elif not inspect.isclass((config := _term_config(manager, path)).func):
            yield Part(name, config, "func", is_rare=section == "events")
            yield from parts_of(name, config.func, "reset")


def scene_and_manager_parts(env: Any) -> Iterator[Part]:
    yield from parts_of("physics", env.sim, "step")
    yield from parts_of("scene.write", env.scene, "write_data_to_sim")
    yield from parts_of("scene.read", env.scene, "update")
    for name, sensor in env.scene.sensors.items():
        yield from parts_of(f"sensors.{name}", sensor, "data", "update")  # Most compute only when they are read.
    for section, (attribute, *calls) in _MANAGERS.items():
        if (manager := getattr(env, attribute, None)) is not None and manager.active_terms:
            yield from parts_of(section, manager, *calls)
            yield from _terms(section, manager)
