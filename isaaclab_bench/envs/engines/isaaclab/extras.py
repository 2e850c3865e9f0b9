"""What only training and play ask of Isaac Lab: video, sensor capture, IO descriptors and the Warp frontend."""

from __future__ import annotations

import contextlib
import importlib
from typing import Any

import gymnasium
from isaaclab.envs import ManagerBasedRLEnvCfg
from isaaclab.envs.utils.video_recorder_cfg import VideoRecorderCfg

from isaaclab_bench._installed import import_extra
from isaaclab_bench.envs.engines.isaaclab.backends import cameras
from isaaclab_bench.envs.engines.isaaclab.launcher import has_kit
from isaaclab_bench.envs.env import Env
from isaaclab_bench.envs.options import EnvOptions, SensorCapture, Video
from isaaclab_bench.errors import UsageError, as_usage_error, blaming
from isaaclab_bench.options.requests import DEFAULT_VIDEO_INTERVAL

_ONLY_STREAMING = (None, "rerun", "viser")
_CHANNELS = ("rgb", "depth", "segmentation", "normals")


class RecordedEnv(Env):
    def finish_recording(self) -> None:
        for recorder in self.native.unwrapped.video_recorders:
            recorder.close()


def _prepare_video(config: Any, options: EnvOptions, video: Video) -> None:
    """Give the config its recorders, unless a camera will be the source: only the built scene knows its name."""
    if options.extras.frontend == "warp":
        raise UsageError("--video cannot be recorded with --frontend warp, whose envs have no recorders.")
    if not config.video_recorders and (visualizer := _visualizer(config, options)):
        config.video_recorders = [
            VideoRecorderCfg(source=f"visualizer:{visualizer}", video_interval=DEFAULT_VIDEO_INTERVAL)
        ]
    for number, recorder in enumerate(config.video_recorders):
        _direct(recorder, video)
        if number:  # They share one folder now.
            recorder.output_filename_prefix += f"_{number}"
    try:
        importlib.import_module("moviepy.editor")
    except ImportError:
        raise UsageError('Isaac Lab\'s video recorder needs moviepy 1. Run: pip install "moviepy<2"') from None


def _visualizer(config: Any, options: EnvOptions) -> str | None:
    """Return a visualizer that runs anyway. Kit is added only for a task that has no camera either."""
    named = options.launcher.visualizers
    own = config.sim.visualizer_cfgs or []
    own = own if isinstance(own, list) else [own]
    running = [each.visualizer_type for each in own] if named is None else named
    if capable := [kind for kind in running if kind not in _ONLY_STREAMING]:
        return str(capable[0])
    if any(_channel(camera) for camera in cameras(config)):
        return None
    if named is not None or not has_kit():
        raise UsageError(
            f"--video has nothing to record from: {options.task} has no camera with a colour, depth, segmentation or "
            "normals image, and no visualizer that gives frames is on. Add --visualizer newton or kit."
        )
    config.sim.visualizer_cfgs = [
        *own,
        importlib.import_module("isaaclab_visualizers.kit").KitVisualizerCfg(headless=True),
    ]
    return "kit"


def _channel(camera: Any) -> str | None:
    from isaaclab.envs.utils.camera_colorizer import sensor_key_for_gt_type

    outputs = frozenset(getattr(camera, "data_types", ()))
    for channel in _CHANNELS:
        with contextlib.suppress(KeyError):
            sensor_key_for_gt_type(channel, outputs)
            return channel
    return None


def _direct(recorder: Any, video: Video) -> Any:
    recorder.output_dir = str(video.folder)
    if video.length is not None:
        recorder.video_length = video.length
    if video.interval is not None:
        recorder.video_interval = video.interval
    return recorder


def _record_from_camera(env: Any, video: Video) -> None:
    from isaaclab.envs.utils.video_recorder import VideoRecorder

    for name, sensor in env.scene.sensors.items():
        if channel := _channel(sensor.cfg):
            recorder = VideoRecorderCfg(source=f"sensor:{name}:{channel}", video_interval=DEFAULT_VIDEO_INTERVAL)
            env.video_recorders.append(VideoRecorder(_direct(recorder, video), env))
            return
    raise UsageError("--video has nothing to record from: the task's camera is not among its scene's sensors.")


def _check_sensor_capture(config: Any, task: str, capture: SensorCapture) -> None:
    if not any(cameras(config)):
        raise UsageError(f"--capture_env_sensors saves the images of cameras, and {task} has none.")
    if capture.num_envs > config.scene.num_envs:
        raise UsageError(f"--capture_env_sensors is {capture.num_envs}, but the env count is {config.scene.num_envs}.")
    for package in ("torchvision", "tensorboard") if capture.format == "tensorboard" else ("torchvision",):
        import_extra(package, extra=package, needed_for="--capture_env_sensors", is_ours=False)


def _capturing_sensors(env: Any, capture: SensorCapture) -> Any:
    from isaaclab_rl.entrypoints.common import CaptureEnvSensors

    return CaptureEnvSensors(
        env, str(capture.folder), capture.length, capture.num_envs, capture.interval, capture.format
    )


def prepare_extras(config: Any, options: EnvOptions) -> None:
    extras = options.extras
    if extras.video:
        with blaming("video"):
            _prepare_video(config, options, extras.video)
    if extras.sensors:
        with blaming("capture_env_sensors"):
            _check_sensor_capture(config, options.task, extras.sensors)
    if extras.io_descriptors:
        if not isinstance(config, ManagerBasedRLEnvCfg):
            raise UsageError(
                f"--export_io_descriptors needs a manager-based task, and {options.task} is a direct one.",
                field="export_io_descriptors",
            )
        if extras.frontend == "warp":
            raise UsageError(
                "--export_io_descriptors fails with --frontend warp. Export them with --frontend torch.",
                field="export_io_descriptors",
            )
        config.export_io_descriptors, config.log_dir = True, str(extras.io_descriptors)


def make_env(task_id: str, config: Any, options: EnvOptions) -> Any:
    extras = options.extras
    env = _on_warp(task_id, config) if extras.frontend == "warp" else gymnasium.make(task_id, cfg=config)
    try:
        if extras.video and not config.video_recorders:
            _record_from_camera(env.unwrapped, extras.video)
        return _capturing_sensors(env, extras.sensors) if extras.sensors else env
    except BaseException:
        env.close()
        raise


def _on_warp(task_id: str, config: Any) -> Any:
    """The frontend loads simulation modules, so its verdict on a task can only be had after the launch."""
    frontend = import_extra(
        "isaaclab_experimental.envs.frontend", extra="isaaclab", needed_for="--frontend warp", is_ours=False
    )
    with as_usage_error(frontend.FrontendIncompatibleError, prefix=f"--frontend warp cannot run {task_id}"):
        return frontend.WarpFrontend.build_env(config, task_id)
