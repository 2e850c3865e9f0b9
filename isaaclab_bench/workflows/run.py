"""Runs one request, and gives its caller the result or an error that carries it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from isaaclab_bench._streams import flush_log
from isaaclab_bench._text import printable
from isaaclab_bench.errors import UsageError
from isaaclab_bench.machine.watch import ResourceWatch
from isaaclab_bench.options.requests import (
    BenchmarkPlayRequest,
    BenchmarkRequest,
    BenchmarkRuntimeRequest,
    BenchmarkStartupRequest,
    BenchmarkTrainingRequest,
)
from isaaclab_bench.processes.signals import describe_interrupt, on_stop_signal
from isaaclab_bench.schema import BenchmarkBundle, PlayBundle, RuntimeBundle, StartupBundle, TrainingBundle
from isaaclab_bench.workflows.events import RunFailure
from isaaclab_bench.workflows.facts import RunFacts
from isaaclab_bench.workflows.listener import Listener, QuietListener
from isaaclab_bench.workflows.preparation import prepare, with_seed_offset
from isaaclab_bench.workflows.ranks import Rank
from isaaclab_bench.workflows.startup import run_startup
from isaaclab_bench.workflows.supervisor import Cancel, run_in_process, supervise
from isaaclab_bench.workflows.writer import Writer, Written

_Bundle = TypeVar("_Bundle", bound=BenchmarkBundle, covariant=True)


@dataclass(frozen=True)
class BenchmarkResult(Generic[_Bundle]):
    bundle: _Bundle
    output_paths: tuple[Path, ...]
    """These are exactly the files that the formatters wrote."""


class _CarriesResult(BaseException):
    def __init__(self, message: str, result: BenchmarkResult[Any]) -> None:
        super().__init__(message, result)
        self.result = result

    def __str__(self) -> str:
        return str(self.args[0])


class BenchmarkError(_CarriesResult, RuntimeError):
    """The run failed, or its files could not be written. `result` holds the bundle all the same."""


class BenchmarkInterrupted(_CarriesResult, KeyboardInterrupt):
    """This process got Ctrl-C or SIGTERM during a run. `result` holds the interrupted bundle.

    It is no `RuntimeError`, so a loop that goes on after failed runs still stops.
    """


@contextmanager
def measure(
    request: BenchmarkRequest, listener: Listener, signals: list[str], writer: Writer, cancel: Cancel | None = None
) -> Iterator[RunFacts]:
    """Yield the facts while the environment is still open, since closing it may hang or end the process."""
    if isinstance(request, BenchmarkStartupRequest):
        with run_startup(request, listener, signals, cancel, writer.file_stem) as facts:
            yield facts
    elif request.in_process:
        with run_in_process(request, listener, signals) as facts:
            yield facts
    else:
        with supervise(request, listener, signals, cancel=cancel) as supervisor:
            yield supervisor.finish()


def _run_alone(
    request: BenchmarkRequest, listener: Listener, signals: list[str], writer: Writer, cancel: Cancel | None
) -> Written:
    with measure(request, listener, signals, writer, cancel) as facts:
        written = facts.usage_error or writer.write(facts)
    if isinstance(written, UsageError):
        raise written
    return writer.add_notices(written, facts)


def _run_as_rank(request: BenchmarkRequest, listener: Listener, signals: list[str], writer: Writer) -> Written:
    """Every rank gets the joined bundle, and rank 0 writes it."""
    rank = Rank(signals)
    with on_stop_signal(signals.append):
        with measure(with_seed_offset(request, rank.number), listener, signals, writer, rank.cancel) as facts:
            rank.post_result(facts)  # Closing the env can take long, and the others need not wait for that.
        if rank.number:
            written = Written(rank.wait_for_bundle())
        else:
            rank.join(facts)
            written = writer.write(facts)
            rank.post_bundle(written.bundle)
    if written.bundle.run.status == "crashed":
        signals.clear()  # torchrun signals the other ranks when one dies. That is a crash, and no interruption.
    return written


def execute(request: BenchmarkRequest, listener: Listener, cancel: Cancel | None = None) -> BenchmarkResult[Any]:
    request = prepare(request)
    writer = Writer(request, listener)
    writer.require_writable()
    signals: list[str] = []
    try:
        if request.distributed:
            written = _run_as_rank(request, listener, signals, writer)
        else:
            written = _run_alone(request, listener, signals, writer, cancel)
    except UsageError:
        if signals:
            raise KeyboardInterrupt from None
        raise
    result = BenchmarkResult(writer.as_stored(written.bundle), written.paths)
    if signals:
        raise BenchmarkInterrupted(f"{request.task} was {describe_interrupt(signals[0])}", result)
    failure = written.bundle.evidence.failure if written.bundle.evidence else None
    lines = [printable(f"{request.task} failed during {failure.phase}: {failure.message}")] if failure else []
    if lines or written.errors:
        error = BenchmarkError("\n".join(filter(None, [*lines, " ".join(written.errors)])), result)
        if failure and failure.cause == "exception" and failure.details:
            error.add_note(failure.details.rstrip())
        raise error
    return result


def run_to_end(request: BenchmarkRequest, listener: Listener) -> BenchmarkResult[Any]:
    """Return the result of a crashed run too. A run whose files could not be written still raises."""
    try:
        return execute(request, listener)
    except BenchmarkError as error:
        if error.result.bundle.run.status == "completed" or not error.result.output_paths:
            raise
        return error.result


def record_failure(request: BenchmarkRequest, phase: str, message: str) -> tuple[Path, ...]:
    """Write a crashed bundle for a run that could leave none itself. Its machine and versions are this process's."""
    request = prepare(request)
    with ResourceWatch(os.getpid()) as watch:
        facts = RunFacts(request, phase=phase, failure=RunFailure("exit", message), resources=watch.usage())
    written = Writer(request, QuietListener()).write(facts)
    if not written.paths:
        raise OSError(" ".join(written.errors))
    return written.paths


def run_benchmark(request: BenchmarkRequest) -> BenchmarkResult[Any]:
    """Run any request in a worker process, write its files, and return the bundle with their paths.

    Raises `UsageError` (a `ValueError`) for a request that cannot run, `BenchmarkError` (a `RuntimeError`) for a run
    that fails, and `BenchmarkInterrupted` on Ctrl-C or SIGTERM. The last two carry the result.
    """
    try:
        return execute(request, Listener())
    finally:
        flush_log()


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
