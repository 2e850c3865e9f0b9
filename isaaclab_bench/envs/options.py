"""What a caller asks of an engine."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from isaaclab_bench.options.requests import BenchmarkLauncherConfig


@dataclass(frozen=True)
class Video:
    """Clips of the first environment. None leaves the task's own choice, or else the default."""

    folder: Path
    length: int | None = None
    interval: int | None = None


@dataclass(frozen=True)
class SensorCapture:
    folder: Path
    num_envs: int
    length: int
    interval: int
    format: Literal["tensorboard", "file"]


@dataclass(frozen=True)
class Extras:
    """What only training and play ask of an engine. It refuses what it cannot honour."""

    video: Video | None = None
    sensors: SensorCapture | None = None
    io_descriptors: Path | None = None
    """The folder to export them to."""
    frontend: Literal["torch", "warp"] = "torch"


@dataclass(frozen=True)
class AgentChoice:
    """Which of the task's own agent configs to load."""

    library: str
    entry: str
    """The key in Isaac Lab's registry."""
    is_required: bool
    """The user named it, so no default may stand in for it."""


@dataclass(frozen=True)
class EnvOptions:
    """One environment to build."""

    task: str
    seed: int
    num_envs: int | None = None
    """None leaves the task's own count, or the engine's default where the task has none."""
    presets: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    """Hydra-style `key=value` tokens."""
    launcher: BenchmarkLauncherConfig = field(default_factory=BenchmarkLauncherConfig)
    agent: AgentChoice | None = None
    extras: Extras = Extras()
    distributed: bool = False
    packed_task: bytes | None = None
    """A task that the calling script defined itself, from `pack_task`."""
