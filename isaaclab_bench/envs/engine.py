"""The contract that every engine meets, and the descriptor by which it is found."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

from isaaclab_bench._installed import Requirement

if TYPE_CHECKING:
    from isaaclab_bench.envs.modules import Script
    from isaaclab_bench.schema import PhysicsBackend, RenderingBackend


@dataclass(frozen=True)
class TaskOptions:
    """What the user asks of an engine. `num_envs` is None where the task's own count should hold."""

    task: str
    seed: int
    num_envs: int | None = None
    overrides: tuple[str, ...] = ()
    """These are `key=value` tokens. An engine that takes any must apply or refuse each one."""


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


@dataclass(frozen=True, kw_only=True)
class UnprefixedEngine(EngineDescriptor):
    """Describes one of our engines whose tasks go by their bare ids. Its `tasks` imports nothing."""

    title: str
    versioned_by: str | None
    """This distribution's version is recorded as the engine's."""
    registrations: Sequence[Callable[[], object]] = ()
    """These imports fill its registry. They run in this order, until the task is found."""
    id_prefix: str | None = None
    """Its own tasks start with this, so it is asked first, and its absence is the likely fault."""
    pack: Callable[[Any, Script], Any] | None = None
    """It turns a task that the calling script may have registered into something that can travel to the worker."""
    device_key: str | None = None
    """This override names the device too."""
    takes_isaac_lab_options: bool = False
