"""Runs a request as one side of an A/B test: here, or under another interpreter or checkout."""

from __future__ import annotations

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from isaaclab_bench._version import __version__
from isaaclab_bench.envs.task import ConfiguredTask
from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.requests import BenchmarkRequest
from isaaclab_bench.options.values import request_data, request_from
from isaaclab_bench.processes.child import Parent
from isaaclab_bench.processes.parent import NOT_INSTALLED, ChildProcess, Interpreter, Printed
from isaaclab_bench.processes.signals import describe_exit, on_stop_signal
from isaaclab_bench.schema import BenchmarkBundle, parse_bundle
from isaaclab_bench.schema.storage.writing import bundle_json
from isaaclab_bench.workflows.listener import Listener
from isaaclab_bench.workflows.run import run_to_end


@dataclass(frozen=True)
class Variant:
    """One side of an A/B test."""

    request: BenchmarkRequest
    python: str | os.PathLike[str] | None = None
    """This is another interpreter, which has this version of isaaclab_bench."""
    directory: str | os.PathLike[str] | None = None
    """The run works in this checkout, and imports from it first."""


class _SourceListener(Listener):
    source_file: str | None = None

    def configured(self, task: ConfiguredTask) -> None:
        self.source_file = task.source_file

    def summary(self, text: str) -> None:
        pass


def _serve(parent: Parent) -> None:
    """Run one request in the other interpreter. Only plain data passes, since that may be another Python version."""
    listener = _SourceListener()
    try:
        bundle = run_to_end(request_from(parent.receive()), listener).bundle
        parent.send((bundle_json(bundle), listener.source_file))
    except (UsageError, KeyboardInterrupt) as error:
        parent.send(error if isinstance(error, UsageError) else KeyboardInterrupt())


def _environment(directory: Path) -> dict[str, str]:
    """Packages lie at a checkout's top, in `src`, or as in Isaac Lab's in each folder of `source`."""
    folders = [directory, *directory.glob("src"), *sorted(directory.glob("source/*/"))]
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, [*map(str, folders), os.environ.get("PYTHONPATH")]))
    }


def require_usable(variant: Variant) -> None:
    if variant.python is not None and not shutil.which(variant.python):
        raise UsageError(f"There is no interpreter {variant.python}.")
    if variant.directory is not None and not Path(variant.directory).is_dir():
        raise UsageError(f"There is no folder {variant.directory}.")


def run_elsewhere(
    variant: Variant, request: BenchmarkRequest, listener: Listener
) -> tuple[BenchmarkBundle, str | None]:
    """Return the bundle, and the file that defined the task. The supervisor runs there too, for those versions."""
    python = Path(shutil.which(variant.python or sys.executable) or sys.executable).absolute()
    directory = None if variant.directory is None else Path(variant.directory).resolve()
    interpreter = Interpreter(python, directory, _environment(directory) if directory else None)
    signals: list[str] = []
    answer = None
    with on_stop_signal(signals.append), ChildProcess(_serve, interpreter=interpreter) as child:
        for message in child.communicate(request_data(request), signals=signals):
            if isinstance(message, Printed):
                listener.log(message.text)
            else:
                answer = message
    if signals:
        raise KeyboardInterrupt
    if isinstance(answer, BaseException):
        raise answer
    if child.exit_status == NOT_INSTALLED:
        raise UsageError(f"{python} needs isaaclab-bench {__version__} installed, to measure with the same tool.")
    if answer is None:
        raise UsageError(f"{python} {describe_exit(child.exit_status or 0)} without a result.")
    return parse_bundle(answer[0]), answer[1]
