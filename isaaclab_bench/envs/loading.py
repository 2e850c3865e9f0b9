"""From a task's name to its engine."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from isaaclab_bench.envs import registries
from isaaclab_bench.envs.devices import canonical_device
from isaaclab_bench.envs.modules import import_named, is_installed
from isaaclab_bench.envs.options import EnvOptions
from isaaclab_bench.envs.packing import unpack_task
from isaaclab_bench.envs.protocol import Engine
from isaaclab_bench.errors import UsageError, did_you_mean, import_extra

_LARGEST_SEED = 2**32 - 1


@dataclass(frozen=True)
class _TaskPackage:
    """An engine that registers its tasks only when it is imported."""

    title: str
    id_prefix: str
    module: str
    advice: str
    registrations: tuple[Callable[[], None], ...]


_ISAAC_LAB = _TaskPackage(
    "Isaac Lab",
    "isaac",
    "isaaclab_tasks",
    "Set it up by its own guide, and install isaaclab-bench in that environment.",
    (registries.register_isaac_lab_tasks, registries.register_further_isaac_lab_tasks),
)
_MJLAB = _TaskPackage("mjlab", "mjlab", "mjlab", "Run: pip install mjlab", (registries.register_mjlab_tasks,))


def load_engine(options: EnvOptions) -> Engine:
    """Pick the engine of `options.task`, and import it and the task."""
    _check_options(options)
    importlib.import_module("gymnasium")
    if options.packed_task is not None:
        kind, definition = unpack_task(options.task, options.packed_task)
        return {"spec": _from_spec, "mjlab": _from_mjlab, "factory": _from_factory}[kind](options, definition)
    if ":" in options.task:
        return _from_module(options)
    return _from_registries(options, options.task) or _from_task_packages(options)


def _check_options(options: EnvOptions) -> None:
    if not 0 <= options.seed <= _LARGEST_SEED:
        raise UsageError(f"The seed must be from 0 to {_LARGEST_SEED}, not {options.seed}.")
    if options.num_envs is not None and options.num_envs < 1:
        raise UsageError(f"num_envs must be at least 1, not {options.num_envs}.")
    if options.launcher.device is not None:
        canonical_device(options.launcher.device)


def _from_registries(options: EnvOptions, task_id: str) -> Engine | None:
    if task_id in registries.gymnasium_specs():
        return _from_spec(options, registries.gymnasium_specs()[task_id])
    if task_id in registries.mjlab_ids():
        return _from_mjlab(options, task_id)
    if task_id == registries.BUILTIN_TASK:
        import_extra("torch", extra="torch", needed_for=task_id)
        from isaaclab_bench.envs.engines.builtin import BuiltinEngine

        return BuiltinEngine(options)
    return None


def _from_task_packages(options: EnvOptions) -> Engine:
    task = options.task
    likely = [package for package in (_ISAAC_LAB, _MJLAB) if task.casefold().startswith(package.id_prefix)]
    for package in dict.fromkeys([*likely, _ISAAC_LAB, _MJLAB]):
        if not is_installed(package.module):
            if package in likely:
                raise _not_installed(package, task)
            continue
        for register in package.registrations:
            register()
            if engine := _from_registries(options, task):
                return engine
    hint = did_you_mean(task, _known_ids()) or " Write a task of your own as pkg.module:name."
    raise UsageError(f"There is no task {task!r}.{hint}")


def _from_module(options: EnvOptions) -> Engine:
    module_name, _, name = options.task.partition(":")
    module = import_named(module_name)
    if engine := _from_registries(options, name):
        return engine
    if not hasattr(module, name):
        known = [*_known_ids(), *(key for key, value in vars(module).items() if callable(value))]
        raise UsageError(f"The module {module_name} neither defines nor registers {name!r}.{did_you_mean(name, known)}")
    return _from_factory(options, getattr(module, name))


def _from_spec(options: EnvOptions, spec: Any) -> Engine:
    if registries.ISAAC_LAB_CONFIG_KEY not in spec.kwargs:
        from isaaclab_bench.envs.engines.gymnasium import GymnasiumEngine

        return GymnasiumEngine(options, spec)
    if not is_installed(_ISAAC_LAB.module):
        raise _not_installed(_ISAAC_LAB, options.task)
    from isaaclab_bench.envs.engines.isaaclab import IsaacLabEngine

    return IsaacLabEngine(options, spec)


def _from_mjlab(options: EnvOptions, id_or_config: Any) -> Engine:
    from isaaclab_bench.envs.engines.mjlab import MjlabEngine

    return MjlabEngine(options, id_or_config)


def _from_factory(options: EnvOptions, factory: Any) -> Engine:
    from isaaclab_bench.envs.engines.factory import FactoryEngine

    return FactoryEngine(options, factory)


def _known_ids() -> list[str]:
    return [*registries.gymnasium_specs(), *registries.mjlab_ids(), registries.BUILTIN_TASK]


def _not_installed(package: _TaskPackage, task: str) -> UsageError:
    return UsageError(f"The task {task} needs {package.title}, which is not installed. {package.advice}")
