"""Runs a request as one side of an A/B test: here, or under another interpreter or checkout."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from isaaclab_bench._processes import communicate
from isaaclab_bench._version import __version__
from isaaclab_bench.envs import TaskInfo
from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.requests import BenchmarkRequest
from isaaclab_bench.schema import BenchmarkBundle, parse_bundle
from isaaclab_bench.schema.storage.writing import bundle_json
from isaaclab_bench.workflows.listener import Listener
from isaaclab_bench.workflows.request_data import request_data, request_from
from isaaclab_bench.workflows.results import BenchmarkError
from isaaclab_bench.workflows.run import execute

_SERVE = f"""
import sys
try:
    import isaaclab_bench
except ImportError:
    sys.exit(77)
if isaaclab_bench.__version__ != {__version__!r}:
    sys.exit(77)
serve()
"""
_NOT_INSTALLED = 77

Listeners = Callable[[str], AbstractContextManager[Listener]]
"""Gives a listener for the run of that title."""


@dataclass(frozen=True)
class Variant:
    """One side of an A/B test."""

    request: BenchmarkRequest
    python: str | os.PathLike[str] | None = None
    """Another interpreter, which has this version of isaaclab_bench."""
    directory: str | os.PathLike[str] | None = None
    """A checkout. The run works in it and imports from it first."""


class _SourceListener(Listener):
    source_file: str | None = None

    def configured(self, task: TaskInfo) -> None:
        self.source_file = task.source_file


def bundle_of(request: BenchmarkRequest, listener: Listener) -> BenchmarkBundle:
    """Of a run that completed or crashed. A completed one whose files could not be written still raises."""
    try:
        bundle: BenchmarkBundle = execute(request, listener).bundle
    except BenchmarkError as error:
        if (bundle := error.result.bundle).run.status == "completed":
            raise
    return bundle


def serve() -> None:
    """In the other interpreter: a request on standard input, and its outcome as the last line of the output."""
    listener = _SourceListener()
    try:
        answer = {
            "bundle": bundle_json(bundle_of(request_from(json.load(sys.stdin)), listener)),
            "source": listener.source_file,
        }
    except UsageError as error:
        answer = {"refusal": str(error)}
    except KeyboardInterrupt:
        answer = {"interrupted": "yes"}
    print(f"\n{json.dumps(answer)}")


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


def run_elsewhere(variant: Variant, request: BenchmarkRequest) -> tuple[BenchmarkBundle, str | None]:
    """The bundle, and the file that defined the task. The supervisor runs there too, to record those versions."""
    python = Path(shutil.which(variant.python or sys.executable) or sys.executable).absolute()
    directory = None if variant.directory is None else Path(variant.directory).resolve()
    process = subprocess.Popen(
        [python, "-c", _SERVE],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=directory,
        env=_environment(directory) if directory else None,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    )
    output, was_interrupted = communicate(process, json.dumps(request_data(request)))
    if process.returncode == _NOT_INSTALLED:
        raise UsageError(f"{python} needs isaaclab-bench {__version__} installed, to measure with the same tool.")
    answer = {} if process.returncode else json.loads(output.splitlines()[-1])
    if was_interrupted or "interrupted" in answer:
        raise KeyboardInterrupt
    if "bundle" not in answer:
        raise UsageError(answer.get("refusal", f"{python} exited with status {process.returncode} without a result."))
    return parse_bundle(answer["bundle"]), answer["source"]
