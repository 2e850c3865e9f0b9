"""The contracts by which another package adds an engine or an RL library. Importing this loads nothing heavy."""

from typing import TYPE_CHECKING

from isaaclab_bench._installed import Requirement
from isaaclab_bench.envs.engine import Engine, EngineDescriptor, TaskInfo, TaskOptions
from isaaclab_bench.measure.parts import Part
from isaaclab_bench.options.option import Option
from isaaclab_bench.rl.checkpoints import Checkpoint
from isaaclab_bench.rl.library import RlLibrary
from isaaclab_bench.rl.trainer import Trainer

if TYPE_CHECKING:
    from isaaclab_bench.rl.env import LearnerEnv

__all__ = [
    "Checkpoint",
    "Engine",
    "EngineDescriptor",
    "LearnerEnv",
    "Option",
    "Part",
    "Requirement",
    "RlLibrary",
    "TaskInfo",
    "TaskOptions",
    "Trainer",
]


def __getattr__(name: str) -> object:
    if name == "LearnerEnv":  # It needs torch, which an engine may do without.
        from isaaclab_bench.rl.env import LearnerEnv

        return LearnerEnv
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
