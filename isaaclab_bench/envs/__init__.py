"""One env protocol, and an adapter for each engine.

Importing this loads nothing heavy, because the worker times the imports of the task itself.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from isaaclab_bench.envs.loading import load_engine
from isaaclab_bench.envs.options import EnvOptions
from isaaclab_bench.envs.packing import pack_task
from isaaclab_bench.envs.protocol import Engine, EngineName, Env, Method, ProfileScope, TaskInfo
from isaaclab_bench.options.requests import BenchmarkLauncherConfig, BenchmarkVisualizer

if TYPE_CHECKING:
    from isaaclab_bench.envs.actions import draw_actions

__all__ = [
    "BenchmarkLauncherConfig",
    "BenchmarkVisualizer",
    "Engine",
    "EngineName",
    "Env",
    "EnvOptions",
    "Method",
    "ProfileScope",
    "TaskInfo",
    "draw_actions",
    "load_engine",
    "pack_task",
]


def __getattr__(name: str) -> object:
    if name == "draw_actions":
        from isaaclab_bench.envs.actions import draw_actions

        return draw_actions
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
