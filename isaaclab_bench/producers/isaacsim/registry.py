"""Recorders by name: the way in for a recorder of the user's own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, TypeVar

from isaaclab_bench.errors import UsageError, did_you_mean
from isaaclab_bench.producers.isaacsim import recorders
from isaaclab_bench.recorders import base

DEFAULT_RECORDERS = ["app_frametime", "physics_frametime", "runtime", "memory", "cpu_continuous", "hardware"]
FRAMETIME_RECORDERS = (
    "app_frametime",
    "physics_frametime",
    "gpu_frametime",
    "render_frametime",
    "physics_step_interval",
    "rtf_stability",
)

_Class = TypeVar("_Class", bound=type)


@dataclass
class InputContext:
    """Given to each recorder when it is built. `phase` follows the benchmark."""

    artifact_prefix: str = ""
    kit_version: str = ""
    phase: str = ""


class MeasurementDataRecorder(base.MeasurementDataRecorder):
    """Override `get_data`. A `start_collecting` and a `stop_collecting` method, if present, enclose each phase."""

    def __init__(self, context: InputContext | None = None, root_dir: Path | None = None) -> None:
        self.context = context
        self.root_dir = root_dir


class MeasurementDataRecorderRegistry:
    name_to_class: ClassVar[dict[str, type]] = {
        "app_frametime": recorders.AppFrametimeRecorder,
        "runtime": recorders.RuntimeRecorder,
        "memory": recorders.MemoryRecorder,
        "cpu_continuous": recorders.CPUContinuousRecorder,
        "hardware": recorders.HardwareSpecRecorder,
    }

    @classmethod
    def add(cls, name: str, recorder: type) -> None:
        """A name that is taken goes to the newcomer."""
        if not callable(getattr(recorder, "get_data", None)):
            raise UsageError(f"The recorder {name!r} needs a get_data method.")
        cls.name_to_class[name] = recorder

    @classmethod
    def register(cls, name: str) -> Callable[[_Class], _Class]:
        """`add` as a class decorator."""

        def added(recorder: _Class) -> _Class:
            cls.add(name, recorder)
            return recorder

        return added

    @classmethod
    def get(cls, name: str) -> type | None:
        return cls.name_to_class.get(name)

    @classmethod
    def get_many(cls, names: list[str]) -> list[type]:
        """Raises `UsageError` for a name that is not registered."""
        for name in names:
            if name not in cls.name_to_class:
                raise unknown_recorder(name, cls.list_available())
        return [cls.name_to_class[name] for name in names]

    @classmethod
    def list_available(cls) -> list[str]:
        return list(cls.name_to_class)


def unknown_recorder(name: str, known: list[str]) -> UsageError:
    return UsageError(f"Unknown recorder {name!r}.{did_you_mean(str(name), known)} Choose from {', '.join(known)}.")
