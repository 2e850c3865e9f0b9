"""Runs one request."""

from __future__ import annotations

import dataclasses
import os
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from isaaclab_bench._files import require_writable_folder
from isaaclab_bench._text import printable
from isaaclab_bench.envs import pack_task
from isaaclab_bench.errors import UsageError
from isaaclab_bench.measure.step_log import StepLogLayout
from isaaclab_bench.measure.window import ELAPSED, IN_STEP, SIMULATION
from isaaclab_bench.recorders.watch import ResourceWatch
from isaaclab_bench.schema import PlayBundle, RuntimeBundle, TrainingBundle
from isaaclab_bench.workflows.assembly.draft import failure_of
from isaaclab_bench.workflows.events import Job
from isaaclab_bench.workflows.facts import RunFacts
from isaaclab_bench.workflows.listener import Listener
from isaaclab_bench.workflows.preparation import prepare
from isaaclab_bench.workflows.publication import Publication
from isaaclab_bench.workflows.requests import (
    AgentRequest,
    BenchmarkOutputConfig,
    BenchmarkPlayRequest,
    BenchmarkRequest,
    BenchmarkRuntimeRequest,
    BenchmarkTrainingRequest,
)
from isaaclab_bench.workflows.results import BenchmarkError, BenchmarkInterrupted, BenchmarkResult
from isaaclab_bench.workflows.signals import interruption
from isaaclab_bench.workflows.supervisor.in_process import run_in_process
from isaaclab_bench.workflows.supervisor.observer import Observer
from isaaclab_bench.workflows.supervisor.process import WorkerProcess
from isaaclab_bench.workflows.supervisor.supervision import Supervision


def _job(request: BenchmarkRequest, scratch: Path) -> Job:
    is_diagnostic = getattr(request, "measure_synchronized_step_breakdown", False)
    columns = (ELAPSED, *[IN_STEP] * isinstance(request, AgentRequest), *[SIMULATION] * is_diagnostic)
    step_log = StepLogLayout.create(scratch / "steps", columns, getattr(request, "num_steps", None))
    return Job(request, step_log, None if request.in_process else pack_task(request.task))


def _observe(request: BenchmarkRequest, listener: Listener, publication: Publication) -> tuple[Observer, str | None]:
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="isaaclab_bench_", ignore_cleanup_errors=True))
        job = _job(request, Path(scratch))
        worker = None if request.in_process else stack.enter_context(closing(WorkerProcess()))
        watch = stack.enter_context(ResourceWatch(worker.pid if worker else os.getpid()))
        observer = Observer(job, watch, listener, publication.publish)
        return observer, Supervision(worker, job, observer, listener).run() if worker else run_in_process(job, observer)


def _failure_line(facts: RunFacts) -> str | None:
    failure = failure_of(facts)
    return printable(f"{facts.request.task} failed during {failure.phase}: {failure.message}") if failure else None


def _require_writable(output: BenchmarkOutputConfig) -> None:
    require_writable_folder(output.path)
    if (named := output.schema_v1_output) is not None:
        if named.exists() and not named.is_file():  # Replacing a device such as /dev/null would destroy it.
            raise UsageError(f"schema_v1_output names a file, and {named} is a folder or a device.")
        require_writable_folder(named.parent)


def execute(request: BenchmarkRequest, listener: Listener) -> BenchmarkResult[Any]:
    request = prepare(request)
    _require_writable(request.output)
    # An environment that runs in this process may change the working directory.
    named = request.output.schema_v1_output
    output = dataclasses.replace(
        request.output, path=request.output.path.absolute(), schema_v1_output=named and named.absolute()
    )
    publication = Publication(dataclasses.replace(request, output=output) if request.in_process else request, listener)
    observer, own_signal = _observe(request, listener, publication)
    if publication.result is None:
        raise KeyboardInterrupt if own_signal else UsageError(observer.refusal)
    if own_signal:
        raise BenchmarkInterrupted(f"{request.task} was {interruption(own_signal)}", publication.result)
    if problems := [line for line in (_failure_line(observer.facts), *publication.failures) if line]:
        error = BenchmarkError("\n".join(problems), publication.result)
        if observer.facts.ending and observer.facts.ending.cause == "exception" and observer.facts.ending.details:
            error.add_note(observer.facts.ending.details.rstrip())
        raise error
    return publication.result


def run_benchmark(request: BenchmarkRequest) -> BenchmarkResult[Any]:
    """Run any request in a worker process, write its files, and return the bundle with their paths.

    Raises `UsageError` (a `ValueError`) for a request that cannot run, `BenchmarkError` (a `RuntimeError`) for a run
    that fails, and `BenchmarkInterrupted` on Ctrl-C or SIGTERM. The last two carry the result.
    """
    return execute(request, Listener())


def run_runtime_benchmark(request: BenchmarkRuntimeRequest) -> BenchmarkResult[RuntimeBundle]:
    """Measure the throughput of an environment under random actions. See `run_benchmark`."""
    return run_benchmark(request)


def run_training_benchmark(request: BenchmarkTrainingRequest) -> BenchmarkResult[TrainingBundle]:
    """Train a policy, and measure how fast it runs and learns. See `run_benchmark`."""
    return run_benchmark(request)


def run_play_benchmark(request: BenchmarkPlayRequest) -> BenchmarkResult[PlayBundle]:
    """Measure the throughput and the episodes of a trained policy. See `run_benchmark`."""
    return run_benchmark(request)
