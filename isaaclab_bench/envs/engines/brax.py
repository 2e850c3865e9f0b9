"""Brax's tasks, as `brax:ant`."""

from __future__ import annotations

import importlib
import inspect

from isaaclab_bench._installed import Requirement, extra_advice
from isaaclab_bench.envs.engine import EngineDescriptor, TaskInfo, TaskOptions
from isaaclab_bench.envs.engines.jax_adapter import JaxEngine, Simulation, count_gpus, wrapped_for_brax
from isaaclab_bench.errors import UsageError

# Brax has no public list of them.
_TASKS = (
    *("ant", "halfcheetah", "hopper", "humanoid", "humanoidstandup", "inverted_double_pendulum", "inverted_pendulum"),
    *("pusher", "reacher", "swimmer", "walker2d"),
)
_BACKENDS = ("generalized", "spring", "positional", "mjx")
_OF_THE_WRAPPERS = {"episode_length": 1000, "action_repeat": 1}


class BraxEngine(JaxEngine):
    """The overrides set the arguments of the task's class, and of Brax's training wrappers."""

    def __init__(self, options: TaskOptions, task: str) -> None:
        super().__init__(options, task)
        self._envs = importlib.import_module("brax.envs")

    def describe(self, num_envs: int) -> TaskInfo:
        import mujoco

        self._kind = type(self._envs.get_environment(self.task))
        parameters = inspect.signature(self._kind).parameters.values()
        own = {each.name: each.default for each in parameters if each.default is not each.empty}
        self.config = self.options.apply_overrides(own | _OF_THE_WRAPPERS)
        if (backend := self.config["backend"]) not in _BACKENDS:
            raise UsageError(f"Brax has no backend {backend!r}. It has {', '.join(_BACKENDS)}.", field="env.backend")
        if backend != "mjx" and not hasattr(mujoco.MjModel, "geom_solmix"):
            raise UsageError(
                f"Brax's backend {backend} does not work with MuJoCo {mujoco.__version__}. "
                'Add env.backend=mjx, or run: pip install "mujoco<4" "mujoco-mjx<4"'
            )
        return TaskInfo(num_envs, settings={"backend": backend}, source_file=inspect.getfile(self._kind))

    def simulation(self) -> Simulation:
        from brax.envs.wrappers.training import wrap

        env = self._kind(**{name: value for name, value in self.config.items() if name not in _OF_THE_WRAPPERS})
        repeats = self.config["action_repeat"]
        return wrapped_for_brax(
            wrap(env, self.config["episode_length"], repeats),
            reset_state="cached",
            dt=float(env.dt) * repeats,
            physics_dt=float(env.sys.opt.timestep),
        )


ENGINE = EngineDescriptor(
    BraxEngine,
    lambda: {name: name for name in _TASKS},
    requires=Requirement("brax", "brax", extra_advice("brax")),
    devices=("cpu", "cuda"),
    takes_overrides=True,
    count_gpus=count_gpus,
)
