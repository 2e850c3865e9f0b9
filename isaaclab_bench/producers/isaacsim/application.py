"""What a benchmark needs of the program that it measures, and that program where Kit does not run."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
from collections.abc import Callable
from typing import Any, Protocol

from isaaclab_bench._text import printable
from isaaclab_bench.errors import UsageError, import_extra

Update = Callable[[], object]


class Application(Protocol):
    settings: Any
    """Kit's settings, or None."""
    own_update: Update | None
    """Runs one frame, where the application knows how."""
    own_update_async: Update | None
    kit_version: str

    def version_facts(self) -> dict[str, Any]:
        """The `App Info` and `Kit` of a KPI file, as far as they are known."""

    def assets_root(self) -> str | None: ...

    async def assets_root_async(self) -> str | None: ...

    async def new_stage(self) -> None: ...

    def open_stage(self, usd_path: str) -> Any:
        """The opened `Usd.Stage`. Raises `UsageError` if there is none."""

    def is_loading(self) -> bool: ...

    def recorder_class(self, name: str) -> Any:
        """The application's own recorder of that name, or None."""


def run_frame(update: Update) -> None:
    if inspect.iscoroutine(frame := update()):
        frame.close()
        raise UsageError("The update function is async, which only BaseIsaacBenchmarkAsync can await.")


async def run_frame_async(update: Update) -> None:
    frame = update()
    # Other tasks get a turn in each frame, as they do in Kit.
    await (frame if inspect.isawaitable(frame) else asyncio.sleep(0))


def missing_parts(stage: Any) -> str | None:
    """USD opens a stage even if its payloads, references or sublayers are not to be found."""
    if not (errors := stage.GetCompositionErrors()):
        return None
    return printable(errors[0]) + (f" ({len(errors) - 1} more errors follow.)" if len(errors) > 1 else "")


def _usd() -> Any:
    return import_extra("pxr.Usd", extra="usd", needed_for="Opening a stage without Kit")


class PlainApplication:
    """USD alone. It has no frames of its own."""

    settings: Any = None
    own_update: Update | None = None
    own_update_async: Update | None = None
    kit_version = ""

    def __init__(self) -> None:
        # USD takes longer to start than a small stage takes to load, so it must not start inside a phase.
        with contextlib.suppress(UsageError):  # `open_stage` says so, to those who need it.
            _usd().Stage.CreateInMemory()

    def version_facts(self) -> dict[str, Any]:
        return {}

    def assets_root(self) -> str | None:
        return None

    async def assets_root_async(self) -> str | None:
        return None

    async def new_stage(self) -> None:
        """There is no shared stage to clear."""

    def open_stage(self, usd_path: str) -> Any:
        usd = _usd()
        refusal = f"Cannot load the stage {printable(usd_path)}"
        try:
            stage = usd.Stage.Open(usd_path, usd.Stage.LoadAll)
        except RuntimeError as error:  # USD's `Tf.ErrorException` holds one argument for each fault.
            cause = getattr(error.args[0], "commentary", error) if error.args else error
            raise UsageError(f"{refusal}: {printable(str(cause).strip())}") from None
        if missing := missing_parts(stage):
            raise UsageError(f"{refusal} in full: {missing}")
        return stage

    def is_loading(self) -> bool:
        return False

    def recorder_class(self, name: str) -> Any:
        return None
