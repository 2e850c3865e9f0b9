"""One pass of a worker over a request, from its start to the facts."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from isaaclab_bench.envs import pack_task
from isaaclab_bench.machine.watch import ResourceUsage, ResourceWatch
from isaaclab_bench.measure.step_log import StepLogLayout
from isaaclab_bench.measure.window import ELAPSED, IN_STEP, SIMULATION
from isaaclab_bench.options.requests import AgentRequest, BenchmarkRequest, asks_for_diagnostic
from isaaclab_bench.workflows.events import Job, ProfilePlan
from isaaclab_bench.workflows.facts import RunFacts
from isaaclab_bench.workflows.listener import Listener
from isaaclab_bench.workflows.supervisor.in_process import run_in_process
from isaaclab_bench.workflows.supervisor.observer import Observer
from isaaclab_bench.workflows.supervisor.process import WorkerProcess
from isaaclab_bench.workflows.supervisor.supervision import Halt, Supervision

Publish = Callable[[RunFacts, ResourceUsage], None]


@dataclass(frozen=True)
class Outcome:
    facts: RunFacts
    refusal: str | None
    own_signal: str | None
    """The first stop signal that this process received."""


def _job(request: BenchmarkRequest, scratch: Path, profile: ProfilePlan | None) -> Job:
    columns = (ELAPSED, *[IN_STEP] * isinstance(request, AgentRequest), *[SIMULATION] * asks_for_diagnostic(request))
    steps = None if request.workflow == "training" else getattr(request, "num_steps", 0)
    step_log = StepLogLayout.create(scratch / "steps", columns, steps)
    return Job(request, step_log, None if request.in_process else pack_task(request.task), profile)


def observe(
    request: BenchmarkRequest, listener: Listener, publish: Publish, halt: Halt, profile: ProfilePlan | None = None
) -> Outcome:
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="isaaclab_bench_", ignore_cleanup_errors=True))
        job = _job(request, Path(scratch), profile)
        worker = None if request.in_process else stack.enter_context(closing(WorkerProcess()))
        watch = stack.enter_context(ResourceWatch(worker.pid if worker else os.getpid()))
        observer = stack.enter_context(closing(Observer(job, watch, listener, publish)))
        own_signal = (
            Supervision(worker, job, observer, listener, halt).run() if worker else run_in_process(job, observer)
        )
        return Outcome(observer.facts, observer.refusal, own_signal)
