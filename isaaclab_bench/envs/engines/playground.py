"""MuJoCo Playground's tasks, as `playground:CartpoleBalance`."""

from __future__ import annotations

import importlib

from isaaclab_bench._installed import Requirement, extra_advice
from isaaclab_bench.envs.engine import EngineDescriptor, TaskInfo
from isaaclab_bench.envs.engines.jax_adapter import JaxEngine, Simulation, count_gpus, wrapped_for_brax
from isaaclab_bench.errors import UsageError

_FULL_RESET = "full_reset"
_IMPLEMENTATIONS = ("jax", "warp")


class PlaygroundEngine(JaxEngine):
    """The overrides set the task's config, and the `full_reset` of Playground's training wrapper."""

    def describe(self, num_envs: int) -> TaskInfo:
        from mujoco_playground import registry

        own = registry.get_default_config(self.task).to_dict()
        self.config = self.options.apply_overrides(own | {_FULL_RESET: False})
        if (impl := self.config["impl"]) not in _IMPLEMENTATIONS:
            raise UsageError(f"env.impl must be {' or '.join(_IMPLEMENTATIONS)}, not {impl!r}.", field="env.impl")
        settings = {"impl": impl} | ({"renderer": "mujoco_warp"} if self.config.get("vision") else {})
        backend = "mujoco_warp" if impl == "warp" else "other"
        return TaskInfo(num_envs, physics_backend=backend, settings=settings, source_file=registry.__file__)  # type: ignore[arg-type]

    def simulation(self) -> Simulation:
        from ml_collections import ConfigDict
        from mujoco_playground import registry, wrapper

        config = dict(self.config)
        is_full, repeats = config.pop(_FULL_RESET), config["action_repeat"]
        env = registry.load(self.task, ConfigDict(config))
        return wrapped_for_brax(
            wrapper.wrap_for_brax_training(env, config["episode_length"], repeats, full_reset=is_full),
            reset_state="new_in_every_step" if is_full else "cached",
            dt=env.n_substeps * env.sim_dt * repeats,
            physics_dt=env.sim_dt,
        )


ENGINE = EngineDescriptor(
    PlaygroundEngine,
    lambda: {name: name for name in importlib.import_module("mujoco_playground").registry.ALL_ENVS},
    requires=Requirement("mujoco_playground", "playground", extra_advice("playground")),
    devices=("cpu", "cuda"),
    takes_overrides=True,
    count_gpus=count_gpus,
)
