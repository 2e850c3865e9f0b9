"""Any task in mjlab's registry."""

from __future__ import annotations

import dataclasses
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from mjlab.envs import ManagerBasedRlEnv
from mjlab.sensor import CameraSensorCfg
from mjlab.tasks.registry import load_env_cfg, load_rl_cfg

from isaaclab_bench._installed import installed_version
from isaaclab_bench.envs.adapter import AdaptedEnv
from isaaclab_bench.envs.devices import CPU_OR_CUDA, choose_device
from isaaclab_bench.envs.modules import module_file
from isaaclab_bench.envs.options import EnvOptions
from isaaclab_bench.envs.overrides import apply_override, parse_overrides
from isaaclab_bench.envs.protocol import Env, TaskInfo
from isaaclab_bench.envs.refusals import refuse_isaac_lab_options, refusing
from isaaclab_bench.envs.scene_config import set_count_and_seed
from isaaclab_bench.envs.seeding import seed_globals
from isaaclab_bench.envs.video import FilmedEnv, require_encoder
from isaaclab_bench.errors import UsageError

_TITLE = "mjlab"
_ONE_ENV_NOTICE = "This task's own count is 1 environment. Set --num_envs to measure a batch."


class MjlabEngine:
    def __init__(self, options: EnvOptions, id_or_config: Any) -> None:
        self._options = options
        self._id_or_config = id_or_config

    def configure(self) -> TaskInfo:
        options, task = self._options, self._id_or_config
        refuse_isaac_lab_options(options, engine=_TITLE)
        overrides = parse_overrides(options.overrides, engine=_TITLE)
        self._device = choose_device(options.launcher.device, kinds=CPU_OR_CUDA, engine=_TITLE)
        config = self._config = load_env_cfg(task) if isinstance(task, str) else task
        own_count = config.scene.num_envs
        for override in overrides:
            apply_override(config, override)
        set_count_and_seed(config, options, overrides)
        if not config.auto_reset:
            raise UsageError(
                f"{options.task} has env.auto_reset off, but a benchmark needs finished episodes to restart."
            )
        if options.extras.video:
            require_encoder()
            _require_opengl()
        has_camera = any(isinstance(sensor, CameraSensorCfg) for sensor in config.scene.sensors)
        return TaskInfo(
            engine="mjlab",
            engine_version=installed_version("mjlab"),
            device=self._device,
            num_envs=config.scene.num_envs,
            physics_backend="mujoco_warp",
            # The bundle's rendering backends do not include this one.
            settings={"renderer": "mujoco_warp"} if has_camera else {},
            source_file=_task_file(options),
            notices=(_ONE_ENV_NOTICE,) if options.num_envs is None and own_count == config.scene.num_envs == 1 else (),
        )

    def agent_config(self) -> dict[str, Any] | None:
        choice, task = self._options.agent, self._id_or_config
        if choice is None or choice.entry != "rsl_rl_cfg_entry_point" or not isinstance(task, str):
            return None
        config = dataclasses.asdict(load_rl_cfg(task))
        for model in ("actor", "critic"):
            config[model] = _without_unused_parts(config[model])
        return config | {"init_at_random_ep_len": True}  # As mjlab's own training script runs it.

    def published_checkpoint(self) -> str | None:
        return None

    def launch(self) -> AbstractContextManager[object]:
        return nullcontext()

    def create(self) -> Env:
        seed_globals(self._options.seed)
        video = self._options.extras.video
        native = ManagerBasedRlEnv(self._config, self._device, render_mode="rgb_array" if video else None)
        described: dict[str, Any] = {"task": self._options.task, "device": self._device, "convert_space": _as_gymnasium}
        if video:
            return FilmedEnv(native, video, native.render, warp=True, **described)
        return AdaptedEnv(native, warp=True, **described)


def _require_opengl() -> None:
    """mjlab would find out only after it has built the env and compiled its kernels."""
    import mujoco  # After mjlab, which chooses the OpenGL platform.

    with refusing(
        Exception, prefix="--video needs OpenGL, which MuJoCo cannot start (MUJOCO_GL chooses egl or osmesa)"
    ):
        mujoco.Renderer(mujoco.MjModel.from_xml_string("<mujoco/>"), height=2, width=2).close()


def _without_unused_parts(model: dict[str, Any]) -> dict[str, Any]:
    """mjlab has one config class for all kinds of model, and rsl_rl refuses the keys of another kind."""
    is_recurrent = model.get("rnn_type") is not None
    return {key: value for key, value in model.items() if value is not None and (is_recurrent or key[:4] != "rnn_")}


def _task_file(options: EnvOptions) -> str | None:
    """Known only if the task names its module: every config is of mjlab's own class, whoever wrote it."""
    module = options.task.rpartition(":")[0]
    return module_file(module) if module else None


def _as_gymnasium(space: Any) -> Space[Any]:
    if hasattr(space, "spaces"):
        return spaces.Dict([(key, _as_gymnasium(child)) for key, child in space.spaces.items()])
    low, high = (np.full(space.shape, bound, space.dtype) for bound in (space.low, space.high))
    return spaces.Box(low, high, dtype=low.dtype.type)
