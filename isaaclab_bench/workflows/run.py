"""Runs one request."""

from __future__ import annotations

import dataclasses
import os
from typing import Any

from isaaclab_bench._files import require_writable_file, require_writable_folder
from isaaclab_bench._text import printable
from isaaclab_bench.errors import UsageError
from isaaclab_bench.machine.watch import ResourceWatch
from isaaclab_bench.options.requests import (
    BenchmarkOutputConfig,
    BenchmarkPlayRequest,
    BenchmarkRequest,
    BenchmarkRuntimeRequest,
    BenchmarkStartupRequest,
    BenchmarkTrainingRequest,
)
from isaaclab_bench.schema import PlayBundle, RuntimeBundle, StartupBundle, TrainingBundle
from isaaclab_bench.workflows.assembly.draft import failure_of
from isaaclab_bench.workflows.events import Ending
from isaaclab_bench.workflows.facts import RunFacts
from isaaclab_bench.workflows.listener import Listener, QuietListener
from isaaclab_bench.workflows.observation import Outcome, Publish, observe
from isaaclab_bench.workflows.preparation import prepare
from isaaclab_bench.workflows.publication import Publication
from isaaclab_bench.workflows.results import BenchmarkError, BenchmarkInterrupted, BenchmarkResult
from isaaclab_bench.workflows.signals import interruption
from isaaclab_bench.workflows.startup_passes import observe_startup
from isaaclab_bench.workflows.supervisor.supervision import Halt


def _observe(request: BenchmarkRequest, listener: Listener, publication: Publication) -> Outcome:
    def on_this_rank(request: BenchmarkRequest, publish: Publish, halt: Halt = lambda: None) -> Outcome:
        if isinstance(request, BenchmarkStartupRequest):
            return observe_startup(request, listener, publish, halt, publication.file_stem)
        return observe(request, listener, publish, halt)

    if request.distributed:
        from isaaclab_bench.workflows.ranks.gathering import observe_ranks

        return observe_ranks(request, on_this_rank, publication)
    return on_this_rank(request, publication.publish)


def _failure_line(facts: RunFacts) -> str | None:
    failure = failure_of(facts)
    return printable(f"{facts.request.task} failed during {failure.phase}: {failure.message}") if failure else None


def _require_writable(output: BenchmarkOutputConfig) -> None:
    require_writable_folder(output.path)
    if output.schema_v1_output is not None:
        require_writable_file(output.schema_v1_output)


def execute(request: BenchmarkRequest, listener: Listener) -> BenchmarkResult[Any]:
    request = prepare(request)
    _require_writable(request.output)
    # An environment that runs in this process may change the working directory.
    named = request.output.schema_v1_output
    output = dataclasses.replace(
        request.output, path=request.output.path.absolute(), schema_v1_output=named and named.absolute()
    )
    publication = Publication(dataclasses.replace(request, output=output) if request.in_process else request, listener)
    outcome = _observe(request, listener, publication)
    own_signal = outcome.own_signal
    if publication.result is None:
        raise KeyboardInterrupt if own_signal else UsageError(outcome.refusal)
    if own_signal:
        raise BenchmarkInterrupted(f"{request.task} was {interruption(own_signal)}", publication.result)
    if problems := [line for line in (_failure_line(outcome.facts), *publication.failures) if line]:
        error = BenchmarkError("\n".join(problems), publication.result)
        if outcome.facts.ending and outcome.facts.ending.cause == "exception" and outcome.facts.ending.details:
            error.add_note(outcome.facts.ending.details.rstrip())
        raise error
    return publication.result


def record_failure(request: BenchmarkRequest, phase: str, message: str) -> BenchmarkResult[Any]:
    """Write a crashed bundle for a run that could leave none itself. Its machine and versions are this process's."""
    request = prepare(request)
    publication = Publication(request, QuietListener())
    with ResourceWatch(os.getpid()) as watch:
        publication.publish(RunFacts(request, phase=phase, ending=Ending("exit", message)), watch.usage())
    assert publication.result is not None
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


def run_startup_benchmark(request: BenchmarkStartupRequest) -> BenchmarkResult[StartupBundle]:
    """Measure and profile each phase of an environment's launch. See `run_benchmark`."""
    return run_benchmark(request)


def run_training_benchmark(request: BenchmarkTrainingRequest) -> BenchmarkResult[TrainingBundle]:
    """Train a policy, and measure how fast it runs and learns. See `run_benchmark`."""
    return run_benchmark(request)


def run_play_benchmark(request: BenchmarkPlayRequest) -> BenchmarkResult[PlayBundle]:
    """Measure the throughput and the episodes of a trained policy. See `run_benchmark`."""
    return run_benchmark(request)
