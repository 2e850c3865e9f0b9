"""A task on its way to an env: the steps that are the same for every engine."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from isaaclab_bench._entry_points import Plugin
from isaaclab_bench._installed import installed_version
from isaaclab_bench.envs.devices import (
    canonical_device,
    choose_device,
    has_visible_gpu,
    idle_gpu,
    make_current,
    seed_globals,
)
from isaaclab_bench.envs.engine import Engine, EngineDescriptor, TaskInfo, UnprefixedEngine
from isaaclab_bench.envs.hosting import hosting
from isaaclab_bench.envs.options import EnvOptions, refuse_isaac_lab_options
from isaaclab_bench.envs.overrides import Override, agreed
from isaaclab_bench.errors import UsageError, blaming

if TYPE_CHECKING:
    from isaaclab_bench.envs.env import Env


@dataclass(frozen=True, kw_only=True)
class ConfiguredTask(TaskInfo):
    """Adds the engine and the device to what the engine says of its task."""

    engine: str
    engine_version: str | None
    device: str
    packages: dict[str, str]
    """These are the versions of a plug-in from another package, and of what it needs."""


@runtime_checkable
class AgentSource(Protocol):
    """An engine whose tasks bring agents. Both methods come after `configure`."""

    def agent_config(self) -> dict[str, Any] | None:
        """Return the config that `EnvOptions.agent` chose, as the library takes it, or None if the task has none."""

    def published_checkpoint(self) -> str | None:
        """Return a local copy of the trained policy that the engine's makers publish for this task."""


def engine_version(plugin: Plugin, descriptor: EngineDescriptor) -> str | None:
    if isinstance(descriptor, UnprefixedEngine):
        return descriptor.versioned_by and installed_version(descriptor.versioned_by)
    return plugin.version_with(descriptor.requires)


class LoadedTask:
    """Checks the options against the engine's descriptor, so that no engine ignores one in silence."""

    def __init__(self, plugin: Plugin, descriptor: EngineDescriptor, engine: Engine, options: EnvOptions) -> None:
        self.engine = engine
        self._plugin = plugin
        self._descriptor = descriptor
        self._options = options
        self._own = descriptor if isinstance(descriptor, UnprefixedEngine) else None
        self._title = self._own.title if self._own else f"the engine {plugin.name}"

    def _choose_device(self, overrides: list[Override]) -> str:
        named = self._options.launcher.device
        if self._own and self._own.device_key:
            named = agreed(overrides, self._own.device_key, "device", named, canonical=canonical_device)
        self._could_use_cuda = named is None and "cuda" in self._descriptor.devices
        with blaming("device"):
            return choose_device(
                named, kinds=self._descriptor.devices, engine=self._title, count_gpus=self._descriptor.count_gpus
            )

    @hosting()
    def configure(self) -> ConfiguredTask:
        options, descriptor = self._options, self._descriptor
        is_isaac_lab = self._own is not None and self._own.takes_isaac_lab_options
        if not is_isaac_lab:
            refuse_isaac_lab_options(options, engine=self._title)
        overrides = list(map(Override.of, options.overrides))
        if overrides and not descriptor.takes_overrides:
            raise overrides[0].error(f"cannot be applied: {self._title} takes none.")
        self._device = self._choose_device(overrides)
        for override in overrides:
            override.require_for_env()
        if not isinstance(info := self.engine.configure(self._device), TaskInfo):
            raise UsageError(f"configure() of {self._title} must return a TaskInfo, not {info!r}.", field="task")
        if options.extras.video and not is_isaac_lab:
            from isaaclab_bench.envs.video import require_encoder

            with blaming("video"):
                require_encoder()
        return ConfiguredTask(
            **vars(info),
            engine=self._plugin.name,
            engine_version=engine_version(self._plugin, descriptor),
            device=self._device,
            packages=self._plugin.packages(descriptor.requires),
        )

    def device_notices(self) -> tuple[str, ...]:
        """Say if the default device is the CPU by mishap. Asking the driver takes time, so no phase may hold this."""
        if not self._could_use_cuda:
            return ()
        if self._descriptor.count_gpus is None:
            cause = idle_gpu()
        else:
            is_idle = self._device == "cpu" and has_visible_gpu()
            cause = f"This machine has a GPU, but {self._title} is installed without CUDA." if is_idle else None
        return (f"The run is on the CPU. {cause}",) if cause else ()

    @contextmanager
    def launch(self) -> Iterator[None]:
        with ExitStack() as stack:
            with hosting():
                stack.enter_context(self.engine.launch())
            yield

    @hosting()
    def create(self) -> Env:
        from isaaclab_bench.envs.env import Env, require_interface
        from isaaclab_bench.envs.video import FilmedEnv

        task, video = self._options.task, self._options.extras.video
        if is_on_torch := self._descriptor.count_gpus is None:
            make_current(self._device)  # After the launch, in which Kit settles the cards that CUDA sees.
        seed_globals(self._options.seed)
        if isinstance(native := self.engine.make(), Env):
            return native  # Our own engines know more about theirs.
        seed_globals(self._options.seed)  # The call may have been the first to import torch.
        require_interface(native, task, is_filmed=video is not None)
        if video:
            return FilmedEnv(native, video, native.render, task=task, device=self._device, torch=is_on_torch)
        return Env(native, task=task, device=self._device, torch=is_on_torch)
