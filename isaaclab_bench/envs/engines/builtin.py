"""The built-in task, which is a factory that this package knows more about."""

from __future__ import annotations

from dataclasses import replace

from isaaclab_bench._version import __version__
from isaaclab_bench.envs.cartpole import Cartpole
from isaaclab_bench.envs.engines.factory import FactoryEngine
from isaaclab_bench.envs.options import EnvOptions
from isaaclab_bench.envs.protocol import TaskInfo
from isaaclab_bench.errors import UsageError


class BuiltinEngine(FactoryEngine):
    title = "the built-in task"
    default_num_envs = 4096

    def __init__(self, options: EnvOptions) -> None:
        super().__init__(options, Cartpole)

    def configure(self) -> TaskInfo:
        if self._options.extras.video:
            raise UsageError("--video cannot be recorded: the built-in task has no renderer.")
        return replace(super().configure(), engine="builtin", engine_version=__version__, physics_backend="torch")
