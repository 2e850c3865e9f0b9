"""Builds an mjlab env, and offers its agent config."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from mjlab.envs import ManagerBasedRlEnv
from mjlab.sensor import CameraSensorCfg
from mjlab.tasks.registry import load_env_cfg, load_rl_cfg

from isaaclab_bench.envs.engine import Engine, TaskInfo
from isaaclab_bench.envs.env import Env
from isaaclab_bench.envs.managers import parts_of, scene_and_manager_parts
from isaaclab_bench.envs.modules import module_file
from isaaclab_bench.envs.options import EnvOptions
from isaaclab_bench.envs.overrides import apply_override, parse_overrides, set_count_and_seed
from isaaclab_bench.envs.video import FilmedEnv
from isaaclab_bench.errors import UsageError, as_usage_error
from isaaclab_bench.measure.parts import Part

_TITLE = "mjlab"
_ONE_ENV_NOTICE = "This task's own count is 1 environment. Set --num_envs to measure a batch."


class MjlabEngine(Engine):
    """Its task is an id, or a config that has travelled from the calling script."""

    options: EnvOptions

    def configure(self, device: str) -> TaskInfo:
        options, task, self._device = self.options, self.task, device
        overrides = parse_overrides(options.overrides, engine=_TITLE)
        config = self._config = load_env_cfg(task) if isinstance(task, str) else task
        own_count = config.scene.num_envs
        for override in overrides:
            apply_override(config, override)
        set_count_and_seed(config, options, overrides)
        if not config.auto_reset:
            raise UsageError(
                f"{options.task} has env.auto_reset off, but a benchmark needs finished episodes to restart.",
                field="env.auto_reset",
            )
        if options.extras.video:
            _require_opengl()
        has_camera = any(isinstance(sensor, CameraSensorCfg) for sensor in config.scene.sensors)
        return TaskInfo(
            num_envs=config.scene.num_envs,
            physics_backend="mujoco_warp",
            # The bundle's rendering backends do not include this one.
            settings={"renderer": "mujoco_warp"} if has_camera else {},
            source_file=_task_file(options),
            notices=(_ONE_ENV_NOTICE,) if options.num_envs is None and own_count == config.scene.num_envs == 1 else (),
        )

    def agent_config(self) -> dict[str, Any] | None:
        choice, task = self.options.agent, self.task
        if choice is None or choice.entry != "rsl_rl_cfg_entry_point" or not isinstance(task, str):
            return None
        config = dataclasses.asdict(load_rl_cfg(task))
        for model in ("actor", "critic"):
            config[model] = _without_unused_parts(config[model])
        return config | {"init_at_random_ep_len": True}  # As mjlab's own training script runs it.

    def published_checkpoint(self) -> str | None:
        return None

    def make(self) -> Env:
        video = self.options.extras.video
        native = ManagerBasedRlEnv(self._config, self._device, render_mode="rgb_array" if video else None)
        described: dict[str, Any] = {"task": self.options.task, "device": self._device, "convert_space": _as_gymnasium}
        if video:
            return FilmedEnv(native, video, native.render, warp=True, resets_anew=True, **described)
        return Env(native, warp=True, resets_anew=True, **described)

    def parts(self, env: Any) -> Iterator[Part]:
        yield from scene_and_manager_parts(env)
        yield from parts_of("physics.forward", env.sim, "forward")
        yield from parts_of("rendering", env.sim, "sense") if env.scene.sensor_context else ()
        # A subclass overrides the hook. Should a version lack it, the other two still hold most of a reset.
        for owner, method in ((env, "_reset_idx"), (env.sim, "reset"), (env.scene, "reset")):
            yield from parts_of("resets", owner, method, is_rare=True)


def _require_opengl() -> None:
    """mjlab would find out only after it has built the env and compiled its kernels."""
    import mujoco  # After mjlab, which chooses the OpenGL platform.

    with as_usage_error(
        Exception,
        prefix="--video needs OpenGL, which MuJoCo cannot start (MUJOCO_GL chooses egl or osmesa)",
        field="video",
    ):
        mujoco.Renderer(mujoco.MjModel.from_xml_string("<mujoco/>"), height=2, width=2).close()


def _without_unused_parts(model: dict[str, Any]) -> dict[str, Any]:
    """mjlab has one config class for all kinds of model, and rsl_rl refuses the keys of another kind."""
    is_recurrent = model.get("rnn_type") is not None
    return {key: value for key, value in model.items() if value is not None and (is_recurrent or key[:4] != "rnn_")}


def _task_file(options: EnvOptions) -> str | None:
    """It is known only if the task names its module: every config is of mjlab's own class, whoever wrote it."""
    module = options.task.rpartition(":")[0]
    return module_file(module) if module else None


def _as_gymnasium(space: Any) -> Space[Any]:
    if hasattr(space, "spaces"):
        return spaces.Dict([(key, _as_gymnasium(child)) for key, child in space.spaces.items()])
    low, high = (np.full(space.shape, bound, space.dtype) for bound in (space.low, space.high))
    return spaces.Box(low, high, dtype=low.dtype.type)
