"""gymnax's tasks, as `gymnax:Pendulum-v1`."""

from __future__ import annotations

import dataclasses
import importlib
import inspect
from operator import itemgetter
from typing import Any

from isaaclab_bench._installed import Requirement, extra_advice
from isaaclab_bench.envs.engine import EngineDescriptor, TaskInfo
from isaaclab_bench.envs.engines.jax_adapter import JaxEngine, Simulation, count_gpus
from isaaclab_bench.errors import UsageError


class GymnaxEngine(JaxEngine):
    """The overrides set the fields of the task's `EnvParams`."""

    def describe(self, num_envs: int) -> TaskInfo:
        import gymnax

        self._env, params = gymnax.make(self.task)
        if not hasattr(self._env, "is_truncated"):
            raise UsageError("This gymnax does not tell a time limit from a failure. Run: pip install -U gymnax")
        fields = {each.name: getattr(params, each.name) for each in dataclasses.fields(params)}
        self.config = self.options.apply_overrides(fields)
        self._params = dataclasses.replace(params, **self.config)
        return TaskInfo(num_envs, source_file=inspect.getfile(type(self._env)))

    def simulation(self) -> Simulation:
        import jax
        from gymnax.environments.spaces import gymnax_space_to_gym_space

        env, params = self._env, self._params

        def reset(key: Any) -> Any:
            key, drawn = jax.random.split(key)
            return key, *env.reset(drawn, params)

        def step(carried: Any, action: Any) -> tuple[Any, tuple[Any, ...]]:
            key, drawn = jax.random.split(carried[0])
            observations, state, reward, terminated, truncated, info = env.step(drawn, carried[2], action, params)
            return (key, observations, state), (reward, terminated, truncated, info)

        space = gymnax_space_to_gym_space(env.action_space(params))
        frame: dict[str, Any] = {name: self.config[name] for name in ("dt", "tau") if name in self.config}
        return Simulation(jax.vmap(reset), jax.vmap(step), itemgetter(1), space, "new_in_every_step", frame)


ENGINE = EngineDescriptor(
    GymnaxEngine,
    lambda: {name: name for name in importlib.import_module("gymnax").registered_envs},
    requires=Requirement("gymnax", "gymnax", extra_advice("gymnax")),
    devices=("cpu", "cuda"),
    takes_overrides=True,
    count_gpus=count_gpus,
)
