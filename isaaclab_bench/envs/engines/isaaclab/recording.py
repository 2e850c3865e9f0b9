"""Video and sensor capture, both by Isaac Lab's own recorders."""

from __future__ import annotations

import contextlib
import importlib
from typing import Any

from isaaclab.envs.utils.video_recorder_cfg import VideoRecorderCfg

from isaaclab_bench.envs.adapter import AdaptedEnv
from isaaclab_bench.envs.engines.isaaclab.backends import cameras
from isaaclab_bench.envs.engines.isaaclab.launcher import has_kit
from isaaclab_bench.envs.options import EnvOptions, SensorCapture, Video
from isaaclab_bench.errors import UsageError, import_extra

_DEFAULT_INTERVAL = 2000
_ONLY_STREAMING = (None, "rerun", "viser")
_CHANNELS = ("rgb", "depth", "segmentation", "normals")


class RecordedEnv(AdaptedEnv):
    def finish_recording(self) -> None:
        for recorder in self.native.unwrapped.video_recorders:
            recorder.close()


def prepare_video(config: Any, options: EnvOptions, video: Video) -> None:
    """Give the config its recorders, unless a camera will be the source: only the built scene knows its name."""
    if options.extras.frontend == "warp":
        raise UsageError("--video cannot be recorded with --frontend warp, whose envs have no recorders.")
    if not config.video_recorders and (visualizer := _visualizer(config, options)):
        config.video_recorders = [VideoRecorderCfg(source=f"visualizer:{visualizer}", video_interval=_DEFAULT_INTERVAL)]
    for number, recorder in enumerate(config.video_recorders):
        _direct(recorder, video)
        if number:  # They share one folder now.
            recorder.output_filename_prefix += f"_{number}"
    try:
        importlib.import_module("moviepy.editor")
    except ImportError:
        raise UsageError('Isaac Lab\'s video recorder needs moviepy 1. Run: pip install "moviepy<2"') from None


def _visualizer(config: Any, options: EnvOptions) -> str | None:
    """One that runs anyway. Kit is added only for a task that has no camera either."""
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


def record_from_camera(env: Any, video: Video) -> None:
    from isaaclab.envs.utils.video_recorder import VideoRecorder

    for name, sensor in env.scene.sensors.items():
        if channel := _channel(sensor.cfg):
            recorder = VideoRecorderCfg(source=f"sensor:{name}:{channel}", video_interval=_DEFAULT_INTERVAL)
            env.video_recorders.append(VideoRecorder(_direct(recorder, video), env))
            return
    raise UsageError("--video has nothing to record from: the task's camera is not among its scene's sensors.")


def check_sensor_capture(config: Any, task: str, capture: SensorCapture) -> None:
    if not any(cameras(config)):
        raise UsageError(f"--capture_env_sensors saves the images of cameras, and {task} has none.")
    if capture.num_envs > config.scene.num_envs:
        raise UsageError(f"--capture_env_sensors is {capture.num_envs}, but the env count is {config.scene.num_envs}.")
    for package in ("torchvision", "tensorboard") if capture.format == "tensorboard" else ("torchvision",):
        import_extra(package, extra=package, needed_for="--capture_env_sensors", is_ours=False)


def capturing_sensors(env: Any, capture: SensorCapture) -> Any:
    from isaaclab_rl.entrypoints.common import CaptureEnvSensors

    return CaptureEnvSensors(
        env, str(capture.folder), capture.length, capture.num_envs, capture.interval, capture.format
    )
