"""From a task's name to its engine, also for a task that exists only in the calling script."""

from __future__ import annotations

import contextlib
import importlib
import pickle
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from isaaclab_bench._entry_points import Plugin, Registry
from isaaclab_bench._installed import is_installed, require
from isaaclab_bench.envs.devices import canonical_device
from isaaclab_bench.envs.engine import Engine, EngineDescriptor, UnprefixedEngine
from isaaclab_bench.envs.hosting import hosting
from isaaclab_bench.envs.modules import Script, import_named, load_entry_point
from isaaclab_bench.envs.options import EnvOptions
from isaaclab_bench.envs.task import LoadedTask
from isaaclab_bench.errors import UsageError, blaming, did_you_mean, format_error

ENGINES = Registry("isaaclab_bench.engines", EngineDescriptor, "engine", "task")

_FACTORY = "factory"
_seen_to_register: set[tuple[str, str]] = set()
"""These are the modules and ids, since a module that is imported again does nothing."""


@dataclass(frozen=True)
class _Found:
    """A task's definition, with the name of its engine."""

    engine: str
    task: Any


def _unprefixed() -> dict[str, UnprefixedEngine]:
    """Other packages' engines go by their prefix alone, so that installing one cannot change what an id means."""
    return {plugin.name: each for plugin, each in ENGINES.usable(only_ours=True) if isinstance(each, UnprefixedEngine)}


def _registered(task_id: str) -> _Found | None:
    for name, descriptor in sorted(_unprefixed().items(), key=lambda item: item[1].is_shared_registry):
        if task_id in (tasks := descriptor.tasks()):
            return _Found(name, tasks[task_id])
    return None


def _registered_ids() -> list[str]:
    return [task_id for descriptor in _unprefixed().values() for task_id in descriptor.tasks()]


def tasks_of(plugin: Plugin, descriptor: EngineDescriptor) -> Mapping[str, Any]:
    with ENGINES.guarding(plugin, "listing its tasks"):
        if not isinstance(tasks := descriptor.tasks(), Mapping):
            raise TypeError(f"tasks() must return a mapping by id, not a {type(tasks).__name__}")
    return tasks


def _prefixed_ids() -> Iterator[str]:
    for plugin, descriptor in ENGINES.usable():
        if not isinstance(descriptor, UnprefixedEngine):
            with contextlib.suppress(Exception):  # These are only a hint, which a missing simulator must not spoil.
                yield from [f"{plugin.name}:{task_id}" for task_id in tasks_of(plugin, descriptor)]


def engine_problem(descriptor: object) -> str | None:
    return descriptor.problem() if isinstance(descriptor, UnprefixedEngine) else None


def _require_engine(descriptor: EngineDescriptor, task: str) -> None:
    if problem := engine_problem(descriptor):
        raise UsageError(f"The task {task} cannot run. {problem}")
    require(descriptor.requires, f"The task {task}")


def _by_bare_id(task: str) -> _Found:
    if found := _registered(task):
        return found
    engines = [each for each in _unprefixed().values() if each.registrations]
    likely = [each for each in engines if each.id_prefix and task.casefold().startswith(each.id_prefix)]
    for descriptor in [*likely, *(each for each in engines if each not in likely)]:
        if descriptor in likely:
            _require_engine(descriptor, task)
        elif descriptor.problem() or (descriptor.requires and not is_installed(descriptor.requires.module)):
            continue
        for register in descriptor.registrations:
            register()
            if found := _registered(task):
                return found
    prefixed = list(_prefixed_ids())
    lacking_prefix = [each for each in prefixed if each.partition(":")[2] == task]
    hint = (
        f" Did you mean {lacking_prefix[0]}?" if lacking_prefix else did_you_mean(task, [*_registered_ids(), *prefixed])
    )
    hint = hint or " Write a task of your own as pkg.module:name."
    unasked = "".join(f" {problem}" for each in engines if (problem := each.problem()))
    raise UsageError(f"There is no task {task!r}.{hint}{unasked}")


def _in_engine(plugin: Plugin, task_id: str) -> _Found:
    descriptor = ENGINES.load(plugin)
    require(descriptor.requires, f"The engine {plugin.name}")
    if task_id not in (tasks := tasks_of(plugin, descriptor)):
        hint = did_you_mean(task_id, tasks) or (f" It has {', '.join(tasks)}." if 0 < len(tasks) <= 10 else "")
        raise UsageError(f"The engine {plugin.name} has no task {task_id!r}.{hint}")
    return _Found(plugin.name, tasks[task_id])


def _is_of_module(found: _Found, module_name: str, name: str) -> bool:
    """An id that is there whatever is imported must not pass for the env of a library that uses the same name."""
    if (module_name, name) in _seen_to_register:
        return True
    return _unprefixed()[found.engine].stock_of(name) in (None, module_name.partition(".")[0])


def _not_of_module(found: _Found, module_name: str, name: str) -> UsageError:
    return UsageError(
        f"The module {module_name} does not register {name!r}. Write {name} alone for the one of "
        f"{_unprefixed()[found.engine].title}. For the module's own env, write a factory that builds it, and name "
        "that as pkg.module:name.",
        field="task",
    )


def _in_module(module_name: str, name: str) -> _Found:
    before = _registered(name)
    module = import_named(module_name, others=[each.name for each in ENGINES.plugins() if not each.is_ours])
    if found := _registered(name):
        if before is None or found.task is not before.task:
            _seen_to_register.add((module_name, name))
        if _is_of_module(found, module_name, name):
            return found
        if not hasattr(module, name):
            raise _not_of_module(found, module_name, name)
    if not hasattr(module, name):
        known = [*_registered_ids(), *(key for key, value in vars(module).items() if callable(value))]
        raise UsageError(f"The module {module_name} neither defines nor registers {name!r}.{did_you_mean(name, known)}")
    return _Found(_FACTORY, getattr(module, name))


def _find(task: str) -> _Found:
    prefix, colon, name = task.partition(":")
    if not colon:
        return _by_bare_id(task)
    if prefix not in _unprefixed() and any(each.name == prefix for each in ENGINES.plugins()):
        return _in_engine(ENGINES.find(prefix), name)
    for descriptor in _unprefixed().values():
        if descriptor.requires and descriptor.requires.module == prefix:
            _require_engine(descriptor, task)
    return _in_module(prefix, name)


def load_task(options: EnvOptions) -> LoadedTask:
    """Pick the engine of `options.task`, and import it and the task."""
    if options.launcher.device is not None:
        canonical_device(options.launcher.device)
    with blaming("task"), hosting():
        importlib.import_module("gymnasium")
        found = _find(options.task) if options.packed_task is None else _unpack(options.task, options.packed_task)
        descriptor = ENGINES.load(plugin := ENGINES.find(found.engine))
        _require_engine(descriptor, options.task)
        engine = ENGINES.adapter(plugin, descriptor.engine, Engine)(options, found.task)
        return LoadedTask(plugin, descriptor, engine, options)


def _cannot_travel(task: str, error: Exception) -> UsageError:
    return UsageError(
        f"The task {task} cannot be sent to the worker process ({format_error(error)}). "
        "Move it to a module and name it as pkg.module:name, or run with --in_process.",
        field="task",
    )


def pack_task(task: str) -> bytes | None:
    """Return the definition of `task` if this process holds one, for `EnvOptions.packed_task`.

    A registry does not say who filled it, so an id that is registered here always travels, even a stock one.
    """
    module, _, name = task.rpartition(":")
    if module not in ("", "__main__"):
        return None
    script = Script()
    found = _registered(name)
    if module and found and not _is_of_module(found, module, name):
        if not hasattr(import_named(module), name):
            raise _not_of_module(found, module, name)
        found = None
    if found and (pack := _unprefixed()[found.engine].pack):
        found = _Found(found.engine, pack(found.task, script))
    elif module:
        found = _Found(_FACTORY, load_entry_point(task))
    else:
        return None
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps((found.engine, found.task, script)))
    except Exception as error:  # An object's own pickling code can raise anything.
        raise _cannot_travel(task, error) from error


def _unpack(task: str, packed: bytes) -> _Found:
    """Undo `pack_task`, in a new interpreter that has the caller's `sys.path`."""
    try:
        engine, definition, script = pickle.loads(packed)
    except (ModuleNotFoundError, AttributeError, pickle.UnpicklingError) as error:
        raise _cannot_travel(task, error) from error
    script.restore()
    return _Found(engine, definition)
