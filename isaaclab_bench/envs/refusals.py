"""Refuse the options that an engine has no way to honour."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields

from isaaclab_bench.envs.options import EnvOptions
from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.requests import BenchmarkLauncherConfig

_HONOURED_EVERYWHERE = ("device", "verbose", "info")


@contextmanager
def refusing(*kinds: type[Exception], prefix: str) -> Iterator[None]:
    """Turn the verdict of an engine's own check into a refusal: its first paragraph, on one line."""
    try:
        yield
    except kinds as error:
        verdict = " ".join(str(error).strip().partition("\n\n")[0].split())
        raise UsageError(f"{prefix}: {verdict}") from error


def launcher_options_set(launcher: BenchmarkLauncherConfig) -> list[str]:
    """The launcher options that ask for something. Turning the visualizers or the stream off does not."""
    asked = {field.name: getattr(launcher, field.name) for field in fields(launcher)}
    return [
        name
        for name, value in asked.items()
        if name not in _HONOURED_EVERYWHERE
        and value is not None
        and value is not False
        and value not in ((), [], "")
        and (name, value) != ("livestream", 0)
    ]


def refuse_isaac_lab_options(options: EnvOptions, *, engine: str) -> None:
    """For every engine but Isaac Lab, which alone has presets and a launcher."""
    if options.presets:
        raise UsageError(f"The preset {', '.join(options.presets)} cannot be applied: {engine} has no presets.")
    if names := launcher_options_set(options.launcher):
        raise UsageError(f"The launcher option {', '.join(names)} is for Isaac Lab tasks; {engine} cannot honour it.")
    extras = options.extras
    asked = {
        "--capture_env_sensors": extras.sensors,
        "--export_io_descriptors": extras.io_descriptors,
        "--frontend warp": extras.frontend == "warp",
    }
    if flags := [flag for flag, value in asked.items() if value]:
        raise UsageError(f"The option {', '.join(flags)} is for Isaac Lab tasks; {engine} cannot honour it.")
