"""ManiSkill's ids. Gymnasium's registry lists them too, but only ManiSkill's own vector env batches them."""

from __future__ import annotations

import importlib
import inspect
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from isaaclab_bench._installed import Requirement, extra_advice
from isaaclab_bench.envs.engine import Engine, TaskInfo, UnprefixedEngine
from isaaclab_bench.errors import UsageError
from isaaclab_bench.measure.parts import Part

_REGISTRY = "mani_skill.utils.registration"
_DEFAULT_ON_A_GPU = 1024
_ARGUMENTS = ("obs_mode", "reward_mode", "control_mode", "robot_uids", "render_backend", "max_episode_steps")
_WITHOUT_CAMERAS = (None, "state", "state_dict", "none")
_PARTS = {
    "observations": "get_obs",
    "rewards": "get_reward",
    "terminations": "get_info",
}


def _registered_tasks() -> Mapping[str, Any]:
    tasks: Mapping[str, Any] = getattr(sys.modules.get(_REGISTRY), "REGISTERED_ENVS", {})
    return tasks


def _require_vulkan() -> None:
    """Even a task without cameras makes its materials on a Vulkan device."""
    import sapien

    try:
        sapien.render.get_device_summary()
    except RuntimeError as error:
        raise UsageError(
            f"ManiSkill needs a Vulkan device, and SAPIEN says: {error}. Without a GPU, a recent Mesa has one "
            "(lavapipe), whose file VK_ICD_FILENAMES can name."
        ) from None


class ManiSkillEngine(Engine):
    """The overrides set arguments of the env, and `+env.sim_config.KEY` its simulation."""

    def configure(self, device: str) -> TaskInfo:
        is_on_cpu = device == "cpu"
        num_envs = self.options.num_envs or (1 if is_on_cpu else _DEFAULT_ON_A_GPU)
        if is_on_cpu and num_envs > 1:
            raise UsageError(f"On the CPU, ManiSkill simulates 1 environment, not {num_envs:,}.", field="num_envs")
        config: dict[str, Any] = self.options.apply_overrides({**dict.fromkeys(_ARGUMENTS), "sim_config": {}})
        if config["render_backend"] != "none":
            _require_vulkan()
        self._arguments = {name: value for name, value in config.items() if value}
        self._arguments |= {"num_envs": num_envs, "sim_backend": "physx_cpu" if is_on_cpu else f"physx_{device}"}
        return TaskInfo(
            num_envs,
            physics_backend="physx",
            # The bundle's rendering backends do not include this one.
            settings={} if config["obs_mode"] in _WITHOUT_CAMERAS else {"renderer": "sapien"},
            source_file=inspect.getfile(self.task.cls),
        )

    def make(self) -> Any:
        from mani_skill.vector.wrappers.gymnasium import ManiSkillVectorEnv

        try:
            env = ManiSkillVectorEnv(self.task.uid, **self._arguments)
        except (AssertionError, NotImplementedError, RuntimeError) as error:  # Only the built env knows its modes.
            for name in _ARGUMENTS:
                if isinstance(value := self._arguments.get(name), str) and value in str(error):
                    raise UsageError(f"ManiSkill refuses env.{name}={value}: {error}", field=f"env.{name}") from None
            raise
        env.metadata = {**env.metadata, "reset_state": "new"}
        env.frame_skip = env.base_env.sim_freq // env.base_env.control_freq
        return env

    def parts(self, env: Any) -> Iterator[Part]:
        inner = env.base_env
        yield Part("physics", inner.scene, "step")
        yield Part("actions", inner.agent, "set_action")
        yield from (Part(name, inner, method) for name, method in _PARTS.items())
        yield Part("resets", env, "reset", is_rare=True)


ENGINE = UnprefixedEngine(
    ManiSkillEngine,
    _registered_tasks,
    title="ManiSkill",
    requires=Requirement("mani_skill", "mani_skill", extra_advice("mani-skill")),
    versioned_by="mani_skill",
    devices=("cpu", "cuda"),
    takes_overrides=True,
    registrations=(lambda: importlib.import_module("mani_skill.envs"),),
)
