"""Check and build an env with what only training and play ask for."""

from __future__ import annotations

from typing import Any

import gymnasium
from isaaclab.envs import ManagerBasedRLEnvCfg

from isaaclab_bench.envs.engines.isaaclab import recording
from isaaclab_bench.envs.options import EnvOptions
from isaaclab_bench.envs.refusals import refusing
from isaaclab_bench.errors import UsageError, import_extra


def prepare_extras(config: Any, options: EnvOptions) -> None:
    extras = options.extras
    if extras.video:
        recording.prepare_video(config, options, extras.video)
    if extras.sensors:
        recording.check_sensor_capture(config, options.task, extras.sensors)
    if extras.io_descriptors:
        if not isinstance(config, ManagerBasedRLEnvCfg):
            raise UsageError(f"--export_io_descriptors needs a manager-based task, and {options.task} is a direct one.")
        if extras.frontend == "warp":
            raise UsageError("--export_io_descriptors fails with --frontend warp. Export them with --frontend torch.")
        config.export_io_descriptors, config.log_dir = True, str(extras.io_descriptors)


def make_env(task_id: str, config: Any, options: EnvOptions) -> Any:
    extras = options.extras
    env = _on_warp(task_id, config) if extras.frontend == "warp" else gymnasium.make(task_id, cfg=config)
    try:
        if extras.video and not config.video_recorders:
            recording.record_from_camera(env.unwrapped, extras.video)
        return recording.capturing_sensors(env, extras.sensors) if extras.sensors else env
    except BaseException:
        env.close()
        raise


def _on_warp(task_id: str, config: Any) -> Any:
    """The frontend loads simulation modules, so its verdict on a task can only be had after the launch."""
    frontend = import_extra(
        "isaaclab_experimental.envs.frontend", extra="isaaclab", needed_for="--frontend warp", is_ours=False
    )
    with refusing(frontend.FrontendIncompatibleError, prefix=f"--frontend warp cannot run {task_id}"):
        return frontend.WarpFrontend.build_env(config, task_id)
