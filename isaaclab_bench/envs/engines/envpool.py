"""EnvPool's tasks, as `envpool:HalfCheetah-v4`. Every step waits for the whole batch."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from isaaclab_bench._installed import Requirement, extra_advice
from isaaclab_bench.envs.engine import Engine, EngineDescriptor, TaskInfo
from isaaclab_bench.errors import UsageError
from isaaclab_bench.measure.parts import Part

_DEFAULT_NUM_ENVS = 64
_SEED_LIMIT = 2**31
# With a smaller batch_size, a step would hold fewer frames than it is credited with.
_SET_BY_THE_RUN = ("num_envs", "batch_size", "seed", "env_seed")


def _physics_step_s(config: Mapping[str, Any]) -> float | None:
    """EnvPool does not state it. For the MuJoCo tasks that it shares with Gymnasium, it stands in the model's file."""
    from xml.etree import ElementTree

    named = Path(config["base_path"], "mujoco", "assets_gym", config.get("xml_file") or "no model")
    model = next(filter(Path.is_file, (named.with_stem(f"{named.stem}_envpool"), named)), None)
    option = ElementTree.parse(model).find("option[@timestep]") if model else None
    return None if option is None else float(option.attrib["timestep"])


class Pool:
    def __init__(self, pool: Any, cfg: Mapping[str, Any]) -> None:
        self._pool, self.cfg = pool, cfg
        self.step, self.close, self.num_envs = pool.step, pool.close, pool.num_envs
        self.single_observation_space, self.single_action_space = pool.observation_space, pool.action_space
        self.metadata = {"autoreset_mode": "NextStep", "reset_state": "new"}
        self.frame_skip, self.physics_dt = cfg.get("frame_skip"), _physics_step_s(cfg)
        self.dt = self.physics_dt and self.physics_dt * cfg["frame_skip"]

    def reset(self, *, seed: int | None = None) -> Any:
        return self._pool.reset()  # A pool is seeded when it is made.


class EnvPoolEngine(Engine):
    """The overrides set the keys of the task's config."""

    def configure(self, device: str) -> TaskInfo:
        import envpool

        spec = envpool.make_spec(self.task)
        self._own = {key: value for key, value in spec.config._asdict().items() if key not in _SET_BY_THE_RUN}
        self._config = self.options.apply_overrides(dict(self._own))
        if self._config["max_num_players"] > 1:
            raise UsageError(f"{self.options.task} has several players, whose steps are no batch of one size.")
        self._num_envs = self.options.num_envs or _DEFAULT_NUM_ENVS
        is_mujoco = any("mujoco" in base.__module__ for base in type(spec).__mro__)
        return TaskInfo(
            self._num_envs, physics_backend="mujoco" if is_mujoco else "other", source_file=envpool.__file__
        )

    def make(self) -> Pool:
        import envpool

        changed = {key: value for key, value in self._config.items() if value != self._own[key]}
        seed = self.options.seed % (_SEED_LIMIT - self._num_envs)  # Each env adds its number to it.
        return Pool(envpool.make_gymnasium(self.task, num_envs=self._num_envs, seed=seed, **changed), self._config)

    def parts(self, env: Any) -> Iterator[Part]:
        pool = env.step.__self__
        yield Part("send", pool, "send")
        yield Part("receive", pool, "recv")


ENGINE = EngineDescriptor(
    EnvPoolEngine,
    lambda: {name: name for name in importlib.import_module("envpool").list_all_envs()},
    requires=Requirement("envpool", "envpool", extra_advice("envpool")),
    takes_overrides=True,
)
