"""The two contracts that every engine meets. Workflows are written against these alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol, runtime_checkable

if TYPE_CHECKING:
    from gymnasium import Space

    from isaaclab_bench.schema import PhysicsBackend, RenderingBackend

EngineName = Literal["isaaclab", "mjlab", "gymnasium", "builtin", "factory"]
ProfileScope = Literal["physics", "render"]

Method = tuple[object, str]
"""An object and the name of one of its methods, which a timer may wrap for a while."""


@dataclass(frozen=True)
class TaskInfo:
    """What is really going to run, known before anything is launched. Plain data only."""

    engine: EngineName
    engine_version: str | None
    device: str
    """`cpu`, or a device with its index, such as `cuda:0`."""
    num_envs: int
    physics_backend: PhysicsBackend
    rendering_backend: RenderingBackend = "none"
    presets: tuple[str, ...] = ()
    """The presets in effect, the task's defaults included."""
    settings: Mapping[str, str] = field(default_factory=dict)
    """Choices of the engine that change what is measured, such as Gymnasium's vectorization mode."""
    source_file: str | None = None
    """The file that defines the task, to find the commit of its repository."""
    notices: tuple[str, ...] = ()
    """Things that the user should be told, one line each."""


class Env(Protocol):
    """A batch of environments that resets finished episodes by itself."""

    native: Any
    """The engine's own object."""
    num_envs: int
    observation_space: Space[Any]
    """Of one environment. With several agents, a Dict keyed by agent."""
    action_space: Space[Any]
    """Of one environment. With several agents, a Dict keyed by agent."""
    agents: tuple[str, ...]
    """Empty for a single agent."""
    asynchronous: bool
    """Whether `step` can return with work still queued. Final after the first `reset`."""
    device: str
    """`TaskInfo.device`, unless the first `reset` showed that the env works on another accelerator."""
    notices: tuple[str, ...]
    """What the first `reset` showed that the user should be told, one line each."""
    step: Callable[[Any], tuple[Any, Any, Any, Any, Any]]
    """The engine's own bound method, so that the timed loop pays for no layer of ours."""

    def reset(self, *, seed: int | None = None) -> Any:
        """Start new episodes and return the observations."""

    def synchronize(self) -> None:
        """Wait until all queued work is done."""

    def stepping(self) -> AbstractContextManager[object]:
        """The context to step in when no gradient is needed."""

    def simulation_step(self) -> Method | None:
        """The call that advances the physics inside `step`, where the engine has one."""

    def profile_scopes(self) -> Mapping[ProfileScope, Sequence[Method]]:
        """The calls that this task allows to be profiled."""

    def finish_recording(self) -> None:
        """Write the video clip that is under way, if there is one."""

    def close(self) -> None: ...


@runtime_checkable
class AgentSource(Protocol):
    """An engine whose tasks bring agents. Both methods come after `configure`."""

    def agent_config(self) -> dict[str, Any] | None:
        """The config that `EnvOptions.agent` chose, as the library takes it. None if the task has none."""

    def published_checkpoint(self) -> str | None:
        """A local copy of the trained policy that the engine's makers publish for this task."""


class Engine(Protocol):
    """One task on its way to an `Env`. Each method is a startup phase, and they run in this order."""

    def configure(self) -> TaskInfo:
        """Resolve and check the configuration. Whatever can be refused is refused here, before long work."""

    def launch(self) -> AbstractContextManager[object]:
        """Start the simulator. Leaving the context may end the process, so report results inside it."""

    def create(self) -> Env:
        """Build the environment, without resetting it."""
