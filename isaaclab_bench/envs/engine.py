"""The contract that every engine meets, and the descriptor by which it is found."""

from __future__ import annotations

import numbers
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from isaaclab_bench._entry_points import require_types
from isaaclab_bench._installed import Requirement
from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.requests import PhysicsBackend, RenderingBackend

if TYPE_CHECKING:
    from isaaclab_bench.envs.modules import Script
    from isaaclab_bench.measure.parts import Part

_Config = TypeVar("_Config")

_BACKENDS = {"physics_backend": get_args(PhysicsBackend), "rendering_backend": get_args(RenderingBackend)}


def _are_texts(values: object) -> bool:
    return isinstance(values, tuple | list) and all(isinstance(value, str) for value in values)


@dataclass(frozen=True)
class TaskOptions:
    """What the user asks of an engine. `num_envs` is None where the task's own count should hold."""

    task: str
    seed: int
    num_envs: int | None = None
    overrides: tuple[str, ...] = ()
    """These are `key=value` tokens. An engine that takes any must apply or refuse each one."""

    def apply_overrides(self, config: _Config) -> _Config:
        """Set each `env.<path>=VALUE` in a dict or a dataclass, and return it. What does not fit is a `UsageError`."""
        from isaaclab_bench.envs.overrides import apply_override, parse_overrides  # It imports this module.

        for override in parse_overrides(self.overrides, engine=self.task):
            apply_override(config, override)
        return config


@dataclass(frozen=True)
class TaskInfo:
    """What is really going to run, as far as it is known before anything is launched."""

    num_envs: int
    _: KW_ONLY
    physics_backend: PhysicsBackend = "other"
    rendering_backend: RenderingBackend = "none"
    presets: tuple[str, ...] = ()
    """These are the presets in effect, the task's defaults included."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """These choices change what is measured, so runs that differ in one are never pooled."""
    source_file: str | None = None
    """This file defines the task. The commit of its repository is recorded."""
    notices: tuple[str, ...] = ()
    """The user is told each of these lines."""

    def __post_init__(self) -> None:
        """Check here, in the worker, what would otherwise spoil the bundle after the run."""
        is_mapping = isinstance(self.settings, Mapping)
        for name, is_sound, wanted in (
            ("num_envs", isinstance(self.num_envs, numbers.Integral) and self.num_envs > 0, "a positive integer"),
            ("settings", is_mapping and _are_texts([*self.settings, *self.settings.values()]), "a mapping of strings"),
            ("presets", _are_texts(self.presets), "a tuple of strings"),
            ("notices", _are_texts(self.notices), "a tuple of strings"),
            ("source_file", isinstance(self.source_file, str | os.PathLike | None), "a path"),
            *((name, getattr(self, name) in known, f"one of {', '.join(known)}") for name, known in _BACKENDS.items()),
        ):
            if not is_sound:
                raise UsageError(f"The engine's TaskInfo.{name} must be {wanted}, not {getattr(self, name)!r}.")


class Engine(ABC):
    """Takes one task to its env. Construction, `configure`, `launch` and `make` are timed as the startup phases."""

    def __init__(self, options: TaskOptions, task: Any) -> None:
        self.options = options
        self.task = task
        """This is the value that the descriptor's `tasks` holds for the task's id."""

    @abstractmethod
    def configure(self, device: str) -> TaskInfo:
        """Settle the configuration. Raise `UsageError` here for what cannot run, before any long work."""

    def launch(self) -> AbstractContextManager[object]:
        """Start the simulator. The results are on disk before the context is left, which may end the process."""
        return nullcontext()

    @abstractmethod
    def make(self) -> Any:
        """Build the vector env, without resetting it. It has the interface that a factory's result has."""

    def parts(self, env: Any) -> Iterable[Part]:
        """Return the parts of a step of the env that `make` built, for `explain`. Without any it names functions."""
        return ()


@dataclass(frozen=True)
class EngineDescriptor:
    """Describes an engine. An entry point in `isaaclab_bench.engines` names it, and `NAME:ID` then names its tasks."""

    engine: type[Engine] | str
    """With `module:Class`, the adapter is imported only when a task of its own runs."""
    tasks: Callable[[], Mapping[str, Any]]
    """It returns whatever the engine needs to know of each task, by id."""
    _: KW_ONLY
    requires: Requirement | None = None
    """Its version is recorded as the engine's. Without one, that of the plug-in's own distribution is."""
    devices: Sequence[str] = ("cpu",)
    takes_overrides: bool = False
    count_gpus: Callable[[], int] | None = None
    """An engine that does without torch says here how many CUDA devices it can use."""

    def __post_init__(self) -> None:
        require_types(self, count_gpus=Callable | None)
        require_types(self, engine=type | str, tasks=Callable, requires=Requirement | None, devices=tuple | list)


@dataclass(frozen=True, kw_only=True)
class UnprefixedEngine(EngineDescriptor):
    """Describes one of our engines whose tasks go by their bare ids. Its `tasks` imports nothing."""

    title: str
    versioned_by: str | None
    """This distribution's version is recorded as the engine's."""
    registrations: Sequence[Callable[[], object]] = ()
    """These imports fill its registry. They run in this order, until the task is found."""
    problem: Callable[[], str | None] = lambda: None
    """It says why the installed version cannot be used, without importing it."""
    stock_of: Callable[[str], str | None] = lambda task_id: None
    """It names the package that brings this task, if the task is there without any module's registration."""
    id_prefix: str | None = None
    """Its own tasks start with this, so it is asked first, and its absence is the likely fault."""
    pack: Callable[[Any, Script], Any] | None = None
    """It turns a task that the calling script may have registered into something that can travel to the worker."""
    device_key: str | None = None
    """This override names the device too."""
    takes_isaac_lab_options: bool = False
    is_shared_registry: bool = False
    """Other engines list their tasks in its registry too, and keep them."""
