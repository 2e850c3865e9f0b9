"""What a training or play request asks of the engine, and where its files go."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from isaaclab_bench._text import file_name_part
from isaaclab_bench.envs.options import Extras, SensorCapture, Video
from isaaclab_bench.options.requests import AgentRequest, BenchmarkPlayRequest


def task_folder(root: Path, request: AgentRequest) -> Path:
    """Holds a folder for each training run of this library on this task."""
    return root.absolute() / "logs" / request.backend / file_name_part(request.task)


def run_folder(request: AgentRequest, options: Mapping[str, Any]) -> Path:
    stamp = getattr(request, "run_timestamp", None) or f"{datetime.now():%Y-%m-%d_%H-%M-%S}"
    parts = filter(None, (stamp, options.get("experiment_name"), options.get("run_name")))
    name = f"{file_name_part('_'.join(parts))}_{os.urandom(4).hex()}"
    if isinstance(request, BenchmarkPlayRequest):
        return request.output.path.absolute() / "videos" / "play" / name
    return task_folder(request.output.path, request) / name


def extras_of(request: AgentRequest, folder: Path) -> Extras:
    if isinstance(request, BenchmarkPlayRequest):
        return Extras(Video(folder, request.video_length) if request.video else None, frontend=request.frontend)
    sensors = SensorCapture(
        folder / "sensor_frames" / "train",
        request.capture_env_sensors,
        request.capture_env_sensors_length,
        request.capture_env_sensors_interval,
        request.capture_env_sensors_format,
    )
    return Extras(
        video=Video(folder / "videos", request.video_length, request.video_interval) if request.video else None,
        sensors=sensors if request.capture_env_sensors else None,
        io_descriptors=folder if request.export_io_descriptors else None,
        frontend=request.frontend,
    )
