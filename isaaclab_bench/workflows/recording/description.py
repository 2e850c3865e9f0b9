"""Reads off an env what its engine would have said of it. It is loaded once the env exists."""

from __future__ import annotations

import contextlib
import numbers
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gymnasium.vector import AsyncVectorEnv

from isaaclab_bench._installed import is_installed_file
from isaaclab_bench.envs.arrays import arrays_in, device_of, representative
from isaaclab_bench.envs.devices import canonical_device
from isaaclab_bench.envs.engines.isaaclab.backends import physics_backend, physics_settings, rendering_backend
from isaaclab_bench.envs.env import SteppedEnv, attribute, autoreset_mode
from isaaclab_bench.envs.frames import first_member
from isaaclab_bench.envs.loading import ENGINES
from isaaclab_bench.envs.modules import source_file
from isaaclab_bench.envs.task import ConfiguredTask, engine_version
from isaaclab_bench.errors import UsageError

_PHYSICS: Mapping[str, Any] = {"isaaclab": "physx", "mjlab": "mujoco_warp", "mani_skill": "physx"}
_LARGEST_SEED = 2**53 - 1


def _inner(native: Any) -> Any:
    member = first_member(native)
    return getattr(native, "unwrapped", native) if member is None else member.unwrapped


def _modules(native: Any) -> list[str]:
    return [base.__module__ for base in type(_inner(native)).__mro__]


def _engine_name(native: Any) -> str | None:
    """Each of our engines is named as its simulator's package is."""
    ours = {plugin.name for plugin in ENGINES.plugins() if plugin.is_ours} - {"factory", "builtin"}
    return next((name for module in _modules(native) if (name := module.partition(".")[0]) in ours), None)


def task_id(native: Any) -> str | None:
    ids = (getattr(attribute(each, "spec"), "id", None) for each in (native, first_member(native)))
    return next((each for each in ids if isinstance(each, str)), None)


def plain_seed(*candidates: Any) -> int | None:
    """Return the first that is a seed. Of a seed for each env, the first stands for all."""
    seeds = (each[0] if isinstance(each, list | tuple) and each else each for each in candidates)
    return next(
        (int(each) for each in seeds if isinstance(each, numbers.Integral) and 0 <= int(each) <= _LARGEST_SEED), None
    )


def configured_seed(native: Any) -> Any:
    return getattr(attribute(native, "cfg"), "seed", None)


def as_five(result: Any) -> Any:
    """Return a step as Gymnasium's five values. The envs of rsl_rl, rl_games and sb3 return four, with one flag."""
    if not (isinstance(result, tuple) and len(result) == 4):
        return result
    observations, rewards, done, info = result
    return observations, rewards, done, info.get("time_outs", done) if isinstance(info, Mapping) else done, info


def rewards_of(result: Any) -> Any:
    """Return the rewards of a step. With several agents, they are those of the first."""
    rewards = result[1] if isinstance(result, tuple | list) and len(result) == 5 else None
    return next((array for _, array in arrays_in(rewards)), None)


def _device(native: Any, result: Any) -> str:
    if (example := representative(result)) is not None and (found := device_of(example)) not in (None, "cpu"):
        return str(found)
    with contextlib.suppress(UsageError):  # The arrays may be copies of work that was done on a device.
        if "torch" in sys.modules and (stated := attribute(native, "device")) is not None:
            return canonical_device(str(stated))
    return "cpu"


def stepped_env(native: Any, task: str, first_result: Any) -> SteppedEnv:
    """An env without `num_envs` has one for each reward."""
    count = attribute(native, "num_envs") or (getattr(rewards_of(first_result), "shape", None) or (1,))[0]
    device, torch = _device(native, first_result), sys.modules.get("torch")
    is_on_torch = torch is not None and (not device.startswith("cuda") or torch.cuda.is_initialized())
    is_known = _engine_name(native) in ("isaaclab", "mjlab") or (
        autoreset_mode(native) is not None
        and (first_member(native) is not None or isinstance(_inner(native), AsyncVectorEnv))
    )
    return SteppedEnv(native, task=task, device=device, num_envs=int(count), torch=is_on_torch, resets_anew=is_known)


def _source_file(native: Any) -> str | None:
    """The run's commit is that of the user's own code: the task's if it is theirs, and else the script's."""
    config = attribute(native, "cfg")
    kinds = [type(config)] * hasattr(config, "scene") + [type(_inner(native))]
    of_task = [source_file(kind) for kind in kinds if not kind.__module__.startswith("isaaclab")]
    files = [*filter(None, (*of_task, getattr(sys.modules["__main__"], "__file__", None)))]
    own = (str(path) for path in map(Path.resolve, map(Path, files)) if not is_installed_file(path))
    return next(own, source_file(kinds[0]))


def describe(env: SteppedEnv) -> tuple[ConfiguredTask, dict[str, str]]:
    """Return the task, and why each value is unknown that could not be seen, by JSON Pointer."""
    native, unknown = env.native, {}
    name = _engine_name(native)
    is_mujoco = any("mujoco" in module for module in _modules(native))
    details: dict[str, Any] = {"physics_backend": _PHYSICS.get(name or "", "mujoco" if is_mujoco else "other")}
    settings = {"ranks": ranks} if (ranks := os.environ.get("WORLD_SIZE", "1")) != "1" else {}
    if name == "isaaclab":
        unknown["/run/config/presets"] = "a built env does not say which presets it came from"
        try:
            config = attribute(native, "cfg")
            details = {"physics_backend": physics_backend(config), "rendering_backend": rendering_backend(config)}
            settings |= physics_settings(config)
        except (AttributeError, UsageError):  # Isaac Lab 2 has PhysX alone, and no renderer's config.
            unknown["/run/config/rendering_backend"] = "the env's config does not name a known renderer"
    plugin = ENGINES.find(name) if name else None
    task = ConfiguredTask(
        env.num_envs,
        **details,
        settings=settings,
        source_file=_source_file(native),
        notices=(f"This is one of {ranks} ranks, and the figures are its own.",) * ("ranks" in settings),
        engine=name or "other",
        engine_version=engine_version(plugin, ENGINES.load(plugin)) if plugin else None,
        device=env.device,
        packages={},
    )
    return task, unknown
