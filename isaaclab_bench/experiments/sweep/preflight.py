"""Checks a sweep's requests without running them, and notes the software that they would run on."""

from __future__ import annotations

import contextlib
import importlib.metadata
import os
import pickle
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from isaaclab_bench.envs import pack_task
from isaaclab_bench.machine.versions import git_state
from isaaclab_bench.measure.step_log import StepLogLayout
from isaaclab_bench.options.requests import BenchmarkRequest
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.preparation import prepare
from isaaclab_bench.workflows.worker.work import work

_SECONDS_FOR_ONE = 300
_BOOTSTRAP = (
    "import sys; folder = sys.argv[1]; sys.path[:] = sys.argv[2:]; del sys.argv[1:]; "
    "from isaaclab_bench.experiments.sweep.preflight import check_jobs; check_jobs(folder)"
)


@dataclass(frozen=True)
class Preflight:
    refusal: tuple[int, str] | None
    """The index of the first request that cannot run, and why."""
    packages: dict[str, str]
    commits: dict[str, str]
    """By what the checkout holds."""


class _Accepted(BaseException):
    """Ends the job where the long work would begin."""


@dataclass
class _Answer:
    refusal: str | None = None
    source_file: str | None = None

    def send(self, event: events.Event) -> None:
        if isinstance(event, events.Refused):
            self.refusal = event.message
        elif isinstance(event, events.Configured):
            self.source_file = event.task.source_file
            raise _Accepted


def check_jobs(folder: str) -> None:
    """In a process of its own, which imports each engine once for all jobs."""
    with Path(folder, "answers").open("wb", buffering=0) as answers:
        for job in pickle.loads(Path(folder, "jobs").read_bytes()):
            work(job, answer := _Answer())
            pickle.dump((answer.refusal, answer.source_file), answers)


def _answers(requests: Sequence[BenchmarkRequest]) -> list[tuple[str | None, str | None]]:
    """For as many as were checked. A task that crashes the check is no typo: its runs will record that crash."""
    answers = []
    with tempfile.TemporaryDirectory(prefix="isaaclab_bench_", ignore_cleanup_errors=True) as folder:
        log = StepLogLayout.create(Path(folder, "steps"), ("unused",), 0)
        Path(folder, "jobs").write_bytes(
            pickle.dumps([events.Job(each, log, pack_task(each.task)) for each in requests])
        )
        Path(folder, "answers").touch()
        command = [sys.executable, "-P", "-c", _BOOTSTRAP, folder, *(os.fspath(path) or os.curdir for path in sys.path)]
        seconds = sum(request.timeout or _SECONDS_FOR_ONE for request in requests)
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=min(seconds, 86400),
                check=False,
            )
        with Path(folder, "answers").open("rb") as file, contextlib.suppress(EOFError):
            while True:
                answers.append(pickle.load(file))
    return answers


def commits_of(places: Iterable[tuple[str, str | Path]]) -> dict[str, str]:
    return {name: state.commit for name, path in places if (state := git_state(path))}


def _installed() -> dict[str, str]:
    found = {"python": platform.python_version()}
    # Importing Ray or setuptools puts the copies that they carry on the path. Their own version stands for those.
    own_paths = [
        path for path in map(os.fspath, sys.path) if not (Path(path).absolute().parent / "__init__.py").exists()
    ]
    for distribution in importlib.metadata.distributions(path=own_paths):
        if name := (metadata := distribution.metadata)["Name"]:
            found.setdefault(name.lower().replace("_", "-"), metadata["Version"])
    return dict(sorted(found.items()))


def survey(requests: Sequence[BenchmarkRequest], *, ignoring: str) -> Preflight:
    """A refusal that holds the text `ignoring` is none."""
    prepared = [prepare(request) for request in requests]
    answers: list[tuple[str | None, str | None]] = []
    while len(answers) < len(prepared):
        answers += _answers(prepared[len(answers) :])
        if len(answers) < len(prepared):
            answers.append((None, None))
    refusals = ((index, text) for index, (text, _) in enumerate(answers) if text and ignoring not in text)
    sources = {
        source: request.task for request, (_, source) in reversed([*zip(prepared, answers, strict=True)]) if source
    }
    return Preflight(
        next(refusals, None), _installed(), commits_of((f"task {task}", file) for file, task in sources.items())
    )
