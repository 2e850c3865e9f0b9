"""Translate the launcher options, and refuse a launch that would fail or would ignore one."""

from __future__ import annotations

import importlib
from argparse import Namespace
from typing import Any

from isaaclab.app import validate_launch

from isaaclab_bench.envs.modules import is_installed
from isaaclab_bench.envs.refusals import launcher_options_set, refusing
from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.requests import BenchmarkLauncherConfig

_ANIMATION_TIMES = ("animation_recording_start_time", "animation_recording_stop_time")
_READ_ONLY_BY_KIT = ("kit_args", "xr", "animation_recording", *_ANIMATION_TIMES)
_VISUALIZER_PACKAGES = {"newton": ("pyglet", "pyglet"), "rerun": ("rerun", "rerun-sdk"), "viser": ("viser", "viser")}
"""The module that each needs, and the distribution that has it."""


def launcher_arguments(launcher: BenchmarkLauncherConfig, device: str) -> dict[str, Any]:
    """The options under the names that `launch_simulation` reads."""
    arguments = {
        "device": device,
        "device_explicit": True,  # Without it, XR moves the simulation to the CPU.
        "enable_cameras": launcher.enable_cameras,
        "visualizer": None if launcher.visualizers is None else list(launcher.visualizers),
        "max_visible_envs": launcher.max_visible_envs,
        "experience": launcher.experience,
        "deterministic": launcher.deterministic,
        "anim_recording_enabled": launcher.animation_recording,
        "anim_recording_start_time": launcher.animation_recording_start_time,
        "anim_recording_stop_time": launcher.animation_recording_stop_time,
        "kit_args": launcher.kit_args,
        "livestream": launcher.livestream,
        "xr": launcher.xr,
        "verbose": launcher.verbose,
        "info": launcher.info,
    }
    return {name: value for name, value in arguments.items() if value is not None}


def check_launch(config: Any, launcher: BenchmarkLauncherConfig, arguments: dict[str, Any]) -> None:
    """Refuse what cannot launch. This also settles the config's automatic backends, in place."""
    asked = launcher_options_set(launcher)
    if (launcher.max_visible_envs or 0) < 0:
        raise UsageError(f"max_visible_envs must be 0 or more, not {launcher.max_visible_envs}.")
    if not launcher.animation_recording and (times := [name for name in asked if name in _ANIMATION_TIMES]):
        raise UsageError(f"The launcher option {', '.join(times)} has no effect without animation_recording.")
    with refusing(ValueError, prefix="Isaac Lab cannot launch this"):
        scan, kit_reasons = validate_launch(config, arguments)
    if kit_reasons:
        _require_kit(kit_reasons)
    elif ignored := [name for name in asked if name in _READ_ONLY_BY_KIT]:
        raise UsageError(
            f"The launcher option {', '.join(ignored)} needs Isaac Sim's Kit, which this run does not use."
        )
    needed = dict(_VISUALIZER_PACKAGES[name] for name in launcher.visualizers or () if name in _VISUALIZER_PACKAGES)
    needed |= {name: name for name, used in (("ovphysx", scan.has_ovphysx_physics), ("ovrtx", scan.has_ovrtx)) if used}
    for module, distribution in needed.items():
        if not is_installed(module):
            raise UsageError(f"This run needs {module}, which is not installed. Run: pip install {distribution}")
    if launcher.deterministic:
        # The launcher passes the flag to Kit alone. The physics has to be told separately.
        from isaaclab_rl.entrypoints.common import request_determinism

        request_determinism(Namespace(deterministic=True), config)


def has_kit() -> bool:
    return bool(importlib.import_module("isaaclab_physx.app").KitLauncher.is_available())


def _require_kit(reasons: tuple[str, ...]) -> None:
    if not has_kit():
        plain = ", ".join(reason.partition(" (")[0] for reason in reasons)
        raise UsageError(
            f"Isaac Sim is not installed, and this run needs it for {plain}. "
            "Install the isaacsim package, or choose Newton presets and no Kit option."
        )
