"""Checks a request and makes it plain, before any process starts."""

from __future__ import annotations

import dataclasses
import math
import numbers
import os
import random
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

from isaaclab_bench.envs import BenchmarkLauncherConfig
from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.requests import (
    DEFAULT_SEED,
    AgentRequest,
    BenchmarkOutputConfig,
    BenchmarkRequest,
    BenchmarkTrainingRequest,
    parse_formatters,
)
from isaaclab_bench.rl.arguments import LIBRARIES, as_tokens, parse_backend_args

_Request = TypeVar("_Request", bound=BenchmarkRequest)
_Check = Callable[[str, Any], Any]

SEED_LIMIT = 2**32  # NumPy's global generator takes no more.


def _refuse(name: str, wanted: str, value: object) -> UsageError:
    return UsageError(f"{name} must be {wanted}, not {value!r}.")


def _optional(check: _Check) -> _Check:
    return lambda name, value: None if value is None else check(name, value)


def whole(least: int, below: int = 2**53) -> _Check:
    def check(name: str, value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
            raise _refuse(name, f"a whole number of at least {least}", value)
        if int(value) >= below:
            raise _refuse(name, f"below {below}", value)
        return int(value)

    return check


def _real(wanted: str, accept: Callable[[float], bool]) -> _Check:
    def check(name: str, value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise _refuse(name, wanted, value)
        if not (math.isfinite(value) and accept(float(value))):
            raise _refuse(name, wanted, value)
        return float(value)

    return check


def _flag(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise _refuse(name, "True or False", value)
    return bool(value)


def _text(name: str, value: Any) -> str:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text.strip():
        raise _refuse(name, "a non-empty string", value)
    return text


def _path(name: str, value: Any) -> Path:
    return Path(_text(name, value)).expanduser()


def _texts(name: str, value: Any) -> tuple[str, ...]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise _refuse(name, "a tuple of strings", value)
    return tuple(_text(f"Each of {name}", item) for item in value)


def _labels(name: str, value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise _refuse(name, "a mapping of strings to strings", value)
    return {_text("A label's key", key): str(text) for key, text in value.items()}


def _seed(name: str, value: Any) -> int:
    seed: int = DEFAULT_SEED if value is None else whole(-1, SEED_LIMIT)(name, value)
    return random.SystemRandom().randrange(2**31) if seed == -1 else seed


def _formatters(name: str, value: Any) -> tuple[str, ...]:
    return parse_formatters(value if isinstance(value, str) else _texts(name, value))


def _config(kind: type) -> _Check:
    def check(name: str, value: Any) -> Any:
        if not isinstance(value, kind):
            raise _refuse(name, f"a {kind.__name__}", value)
        return _checked(value)

    return check


def _one_of(*choices: str) -> _Check:
    def check(name: str, value: Any) -> str:
        if value not in choices:
            raise _refuse(name, f"one of {', '.join(choices)}", value)
        return str(value)

    return check


_seconds = _real("a number of seconds", lambda seconds: seconds >= 0)
_CHECKS: dict[str, _Check] = {
    "task": _text,
    "num_envs": _optional(whole(1)),
    "num_steps": whole(1),
    "warmup_steps": whole(0),
    "seed": _seed,
    "presets": _texts,
    "hydra_args": _texts,
    "timeout": _optional(_real("a number of seconds above 0", lambda seconds: seconds > 0)),
    "labels": _labels,
    "run_id": _optional(_text),
    "output": _config(BenchmarkOutputConfig),
    "path": _path,
    "schema_v1_output": _optional(_path),
    "formatters": _formatters,
    "launcher": _config(BenchmarkLauncherConfig),
    "device": _optional(lambda name, value: str(value)),
    "visualizers": _optional(_texts),
    "max_visible_envs": _optional(whole(0)),
    "experience": _optional(lambda name, value: _text(name, value) if value else None),
    "kit_args": _optional(lambda name, value: _text(name, value) if value else None),
    "livestream": _optional(whole(0, 3)),
    "top_n": _optional(whole(0)),
    "whitelist_config": _optional(_path),
    "backend": _one_of(*LIBRARIES),
    "backend_args": _texts,
    "agent": _optional(_text),
    "checkpoint": _optional(_text),
    "frontend": _one_of("torch", "warp"),
    "run_timestamp": _optional(_text),
    "max_iterations": _optional(whole(1)),
    "ray_proc_id": _optional(whole(0)),
    "video_length": _optional(whole(1)),
    "video_interval": _optional(whole(0)),
    "capture_env_sensors": whole(0),
    "capture_env_sensors_length": whole(1),
    "capture_env_sensors_interval": whole(1),
    "capture_env_sensors_format": _one_of("tensorboard", "file"),
    "ema_alpha": _real("a number from 0 to 1", lambda weight: 0 <= weight <= 1),
    "success_threshold": _optional(_real("a number", math.isfinite)),
    "success_window": _optional(whole(1)),
    "animation_recording_start_time": _optional(_seconds),
    "animation_recording_stop_time": _optional(_seconds),
}


def _checked(config: Any) -> Any:
    values = {
        field.name: (_flag if field.type == "bool" else _CHECKS[field.name])(field.name, getattr(config, field.name))
        for field in dataclasses.fields(config)
    }
    return dataclasses.replace(config, **values)


def _with_backend_args_sorted(request: AgentRequest) -> AgentRequest:
    """`backend_args` keeps the library's own flags. Whatever has a field of its own moves there."""
    parsed = parse_backend_args(request.backend, request.backend_args, for_play=request.workflow == "play")
    if request.workflow == "play" and "run_timestamp" in parsed.request_fields:
        raise UsageError("--run_timestamp is an option of training, not of play.")
    moved = {**parsed.request_fields, "hydra_args": (*parsed.overrides, *request.hydra_args)}
    checked: AgentRequest = _checked(dataclasses.replace(request, backend_args=as_tokens(parsed.options), **moved))
    return checked


def _require_distributable(request: BenchmarkRequest) -> None:
    if request.workflow == "play":
        raise UsageError("Play has no multi-GPU mode.")
    if isinstance(request, BenchmarkTrainingRequest):
        if request.backend == "sb3":
            raise UsageError("sb3 has no multi-GPU mode. Use rsl_rl, rl_games or skrl.")
        if request.video or request.capture_env_sensors:
            raise UsageError("Several ranks cannot record a video or sensors.")
    if request.in_process:
        raise UsageError("Each rank needs a worker process, so distributed cannot go with in_process.")
    if request.launcher.device not in (None, "cpu", "cuda"):
        raise UsageError("Each rank takes its own GPU. Leave --device out, and choose GPUs with CUDA_VISIBLE_DEVICES.")


def prepare(request: _Request) -> _Request:
    """The same request with plain values and a definite seed. Raises `UsageError` for one that cannot run."""
    if not isinstance(request, BenchmarkRequest):
        raise _refuse("The request", "one of the Benchmark*Request classes", request)
    checked = _checked(request)
    prepared = cast("_Request", _with_backend_args_sorted(checked) if isinstance(checked, AgentRequest) else checked)
    if prepared.in_process and prepared.timeout is not None:
        raise UsageError("A timeout needs a worker process that can be ended, so it cannot go with in_process.")
    if prepared.in_process and prepared.workflow == "startup":
        raise UsageError("Startup is measured in a process that has imported nothing, so it cannot go with in_process.")
    if prepared.distributed:
        _require_distributable(prepared)
    return prepared
