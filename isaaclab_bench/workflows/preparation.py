"""Checks a request and makes it plain, before any process starts."""

from __future__ import annotations

import dataclasses
import random
from typing import NoReturn, TypeVar, cast

from isaaclab_bench._installed import require
from isaaclab_bench.envs.loading import pack_task
from isaaclab_bench.errors import UsageError, blaming, did_you_mean
from isaaclab_bench.measure.step_log import StepLogLayout
from isaaclab_bench.options.flags import Parser, given_values
from isaaclab_bench.options.option import flag_of, options_of
from isaaclab_bench.options.requests import (
    DEFAULT_SEED,
    SEED_LIMIT,
    AgentRequest,
    BenchmarkRequest,
    BenchmarkTrainingRequest,
    SteppedRequest,
    asks_for_diagnostic,
    asks_for_profile,
    is_instrumented,
    sets_its_length,
    traces_memory,
)
from isaaclab_bench.options.values import check_request
from isaaclab_bench.rl.library import check_library_options, load_library, options_by_library, with_defaults
from isaaclab_bench.rl.loading import agent_choice
from isaaclab_bench.workflows.events import Job, ProfilePlan

_Request = TypeVar("_Request", bound=BenchmarkRequest)

_STEPS_TO_SHOW_A_LEAK = 10_000


class _BackendArgsParser(Parser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"In backend_args: {message}.")


def _without_backend_args(request: AgentRequest) -> AgentRequest:
    """Move each token of `backend_args` to the field that it belongs to."""
    fields = {name: each for name, each in options_of(BenchmarkTrainingRequest).items() if each.in_backend_args}
    own = {
        name: each for found in options_by_library("training", request.backend).values() for name, each in found.items()
    }
    parser = _BackendArgsParser("", "", add_help=False)
    parser.add_options(fields | own)
    args, overrides = parser.split(request.backend_args)
    if unknown := next((token for token in overrides if token.startswith("-")), None):
        hint = did_you_mean(unknown, parser.flags)
        raise UsageError(f"{request.backend} has no option {unknown}.{hint} Set its config with agent.<path>=VALUE.")
    moved = given_values(args, fields)
    for name in moved.keys() - options_of(type(request)).keys():
        raise UsageError(f"--{name} is an option of training, not of {request.workflow}.")
    return dataclasses.replace(
        request,
        backend_args=(),
        hydra_args=(*overrides, *request.hydra_args),
        library_options={**given_values(args, own), **request.library_options},
        **moved,
    )


def _with_library_checked(request: AgentRequest) -> AgentRequest:
    if request.backend_args:
        with blaming("backend_args"):
            request = cast("AgentRequest", check_request(_without_backend_args(request)))
    options = check_library_options(request.backend, request.workflow, request.library_options)
    return dataclasses.replace(request, library_options=options)


def _require_distributable(request: BenchmarkRequest) -> None:
    if request.workflow == "play":
        raise UsageError("Play has no multi-GPU mode.", field="distributed")
    if isinstance(request, BenchmarkTrainingRequest):
        if not load_library(request.backend).multi_gpu:
            raise UsageError(f"{request.backend} has no multi-GPU mode. Use rsl_rl, rl_games or skrl.", field="backend")
        if request.video or request.capture_env_sensors:
            field = "video" if request.video else "capture_env_sensors"
            raise UsageError("Several ranks cannot record a video or sensors.", field=field)
    if request.launcher.device not in (None, "cpu", "cuda"):
        message = "Each rank takes its own GPU. Leave --device out, and choose GPUs with CUDA_VISIBLE_DEVICES."
        raise UsageError(message, field="device")


def _require_one_length(request: SteppedRequest) -> None:
    if request.duration is None:
        return
    if sets_its_length(dataclasses.replace(request, duration=None)):
        raise UsageError("num_steps and duration both set the length of the run. Give one of them.", field="duration")
    if request.timeout is not None and request.timeout <= request.duration:
        raise UsageError("The timeout would end the run before its duration is over.", field="timeout")


def _require_profilable(request: BenchmarkRequest) -> None:
    for applies, field, why in (
        (asks_for_diagnostic(request), "measure_synchronized_step_breakdown", "splits the step itself"),
        (not request.output.evidence, "evidence", "is kept in the bundle's evidence"),
        (request.distributed, "distributed", "is of one process"),
        (getattr(request, "check_success", False), "check_success", "needs all of its iterations"),
        (traces_memory(request) and getattr(request, "duration", None), "duration", "of memory counts its steps"),
    ):
        if applies:
            flag = flag_of(field, options_of(type(request))[field])
            raise UsageError(f"A profile {why}, so it cannot go with --{flag}.", field=field)


def _require_no_worker_needed(request: BenchmarkRequest) -> None:
    for applies, why in (
        (request.timeout is not None, "A timeout needs a worker process that can be ended"),
        (request.workflow == "startup", "Startup is measured in a process that has imported nothing"),
        (request.distributed, "Each rank of a distributed run needs a worker process"),
    ):
        if applies:
            raise UsageError(f"{why}, so it cannot go with in_process.", field="in_process")


def prepare(request: _Request) -> _Request:
    """Return the same request with plain values and a definite seed. Raise `UsageError` for one that cannot run."""
    prepared = check_request(request)
    if isinstance(prepared, AgentRequest):
        prepared = _with_library_checked(prepared)
    if isinstance(prepared, SteppedRequest):
        _require_one_length(prepared)
    if asks_for_profile(prepared) and traces_memory(prepared):
        raise UsageError("Tracing memory would distort a profile. Give each a run of its own.", field="trace_memory")
    if is_instrumented(prepared):
        _require_profilable(prepared)
    if getattr(prepared, "count_syncs", False) and not prepared.output.evidence:
        raise UsageError("Synchronizations are kept in the evidence, which --no_evidence leaves out.", field="evidence")
    if prepared.distributed:
        _require_distributable(prepared)
    if prepared.in_process:
        _require_no_worker_needed(prepared)
    seed = DEFAULT_SEED if prepared.seed is None else prepared.seed
    return cast(
        "_Request", dataclasses.replace(prepared, seed=random.SystemRandom().randrange(2**31) if seed == -1 else seed)
    )


def with_seed_offset(request: _Request, offset: int) -> _Request:
    """Return a prepared request with a later seed, for another repeat, pair or rank."""
    assert request.seed is not None, "a prepared request has a seed"
    return dataclasses.replace(request, seed=(request.seed + offset) % SEED_LIMIT)


def with_steps_to_tell(request: _Request) -> _Request:
    """Return a request that is long enough to show a leak, unless it has a length of its own."""
    if isinstance(request, SteppedRequest) and not sets_its_length(request):
        return cast("_Request", dataclasses.replace(request, num_steps=_STEPS_TO_SHOW_A_LEAK))
    return request


def make_job(request: BenchmarkRequest, step_log: StepLogLayout, profile: ProfilePlan | None = None) -> Job:
    """Gather what a worker needs beside a prepared request, on the machine that will run it."""
    job = Job(request, step_log, None if request.in_process else pack_task(request.task), profile)
    if not isinstance(request, AgentRequest):
        return job
    library = load_library(request.backend)
    with blaming("backend"):
        require(library.requires, f"--rl_library {request.backend}")
    options = with_defaults(library, request.workflow, request.library_options)
    return dataclasses.replace(
        job, agent=agent_choice(request.backend, request.agent, options), library_options=options
    )
