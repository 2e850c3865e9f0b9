"""Runs a search's counts as ordinary runs, and sums them up."""

from __future__ import annotations

import dataclasses
import statistics
from collections.abc import Iterator
from pathlib import Path

from isaaclab_bench._streams import flush_log, log
from isaaclab_bench._text import plural, printable, quantity
from isaaclab_bench.analysis.conditions import remarks_on
from isaaclab_bench.analysis.runs import Run, run_of, title_of
from isaaclab_bench.analysis.scaling.result import ScalePoint, Scaling, Status
from isaaclab_bench.analysis.scaling.throughput import Throughput
from isaaclab_bench.analysis.searches import SCALE_LABEL, keep_scaling
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.common import is_out_of_memory, new_folder, plain_listener
from isaaclab_bench.experiments.scale.limit import GPU, RAM, Guard, MemoryLimit, memory_of
from isaaclab_bench.experiments.scale.search import Probe, Search
from isaaclab_bench.options.option import check_int
from isaaclab_bench.options.requests import (
    BenchmarkRequest,
    BenchmarkRuntimeRequest,
    BenchmarkStartupRequest,
    BenchmarkTrainingRequest,
    SteppedRequest,
    asks_for_diagnostic,
    asks_for_length,
    is_instrumented,
)
from isaaclab_bench.schema import BenchmarkBundle
from isaaclab_bench.workflows.listener import Listeners
from isaaclab_bench.workflows.preparation import prepare, with_seed_offset
from isaaclab_bench.workflows.run import BenchmarkError, BenchmarkInterrupted, execute

FIRST_NUM_ENVS = 4
DEFAULT_MAX_ENVS = 2**20

_RUN_S, _WARMUP_S = 2.0, 0.5
_FEWEST_WARMUP_STEPS = 5
_ROUGH_FIT = 1.2
_FEWEST_ITERATIONS, _MOST_ITERATIONS = 3, 50


def _prepared(request: BenchmarkRequest, *, sets_length: bool) -> BenchmarkRequest:
    request = prepare(request)
    if isinstance(request, BenchmarkStartupRequest):
        raise UsageError("scale is about throughput, which a startup run does not measure.")
    for applies, flag in (
        (request.in_process, "--in_process"),
        (request.distributed, "--distributed"),
        (request.output.schema_v1_output, "--schema_v1_output"),
        (not request.output.evidence, "--no_evidence"),
        (asks_for_diagnostic(request), "--measure_sync_step"),
        (is_instrumented(request), "a profile"),
    ):
        if applies:
            raise UsageError(f"scale reads speed and memory from many ordinary runs, so it cannot go with {flag}.")
    if isinstance(request, SteppedRequest) and not sets_length:
        return prepare(dataclasses.replace(request, duration=_RUN_S))
    return request


def _probe(num_envs: int, bundle: BenchmarkBundle, run: Run, guard: Guard) -> Probe:
    memory, failure = (bundle.evidence.memory, bundle.evidence.failure) if bundle.evidence else (None, None)
    assert memory is not None, "a search keeps its evidence"
    series = {RAM: memory.ram, GPU: memory.gpu}
    peaks = {kind: each.peak_bytes for kind, each in series.items() if each and each.peak_bytes}
    if passed := guard.cancel():
        return Probe(num_envs, "out_of_memory", None, peaks, guard.limits, passed.message)
    if failure:  # Native code prints its error and aborts, so that only the last output holds the cause.
        is_full = is_out_of_memory(failure.message + (failure.details or "") * (failure.cause in ("signal", "exit")))
        return Probe(num_envs, "out_of_memory" if is_full else "crashed", None, peaks, guard.limits, failure.message)
    if run.workload.num_envs != num_envs:
        raise UsageError(f"{bundle.run.task} made {run.workload.num_envs} envs when it was asked for {num_envs}.")
    if not (fps := run.value("steady_fps") or run.headline):
        return Probe(num_envs, "crashed", None, peaks, guard.limits, "the run has no rate")
    return Probe(
        num_envs, "completed", fps, peaks, guard.limits, ours={memory_of(guard.device): memory.action_pool_bytes}
    )


class _Runner:
    def __init__(self, request: BenchmarkRequest, limit: MemoryLimit, folder: Path, listeners: Listeners) -> None:
        output = dataclasses.replace(request.output, path=folder)
        self._request = dataclasses.replace(request, output=output, labels={**request.labels, SCALE_LABEL: folder.name})
        self._limit = limit
        self._listeners = listeners
        self._told: set[str] = set()
        self._iterations: dict[int, int] = {}
        self.runs: list[Run] = []
        self.device: str | None = None

    def _filling(self, seconds: float, num_envs: int, least: int, most: int) -> int:
        """Return the iterations that take about that long, by the nearest count that ran. Repeats keep the number."""
        times_s = {run.workload.num_envs or 0: time_s for run in self.runs if (time_s := run.value("iteration_time_s"))}
        nearest = min(times_s, key=lambda count: max(count / num_envs, num_envs / count), default=None)
        wanted = round(seconds / times_s[nearest]) if nearest else 0
        return self._iterations.setdefault(num_envs, min(max(wanted, least), most))

    def _request_for(self, num_envs: int) -> BenchmarkRequest:
        repeats = sum(run.workload.num_envs == num_envs for run in self.runs)
        run_id = self._request.run_id and f"{self._request.run_id}_{len(self.runs) + 1}"
        request = dataclasses.replace(with_seed_offset(self._request, repeats), num_envs=num_envs, run_id=run_id)
        if isinstance(request, BenchmarkTrainingRequest) and request.max_iterations is None:
            return dataclasses.replace(
                request, max_iterations=self._filling(_RUN_S, num_envs, _FEWEST_ITERATIONS, _MOST_ITERATIONS)
            )
        if (
            isinstance(request, BenchmarkRuntimeRequest)
            and (usual := request.warmup_steps) == type(request).warmup_steps
        ):
            return dataclasses.replace(
                request, warmup_steps=self._filling(_WARMUP_S, num_envs, _FEWEST_WARMUP_STEPS, usual)
            )
        return request

    def probe(self, num_envs: int) -> Probe:
        """A first run that crashes raises, since no count is at fault then."""
        error, has_worked = None, any(run.status == "completed" for run in self.runs)
        with self._listeners(f"{self._request.task}, {plural(num_envs, 'env')}") as listener:
            guard = Guard(listener, self._told, self._limit)
            try:
                result = execute(self._request_for(num_envs), guard, guard.cancel)
            except BenchmarkError as failed:
                if (result := failed.result).bundle.run.status != "crashed" or not result.output_paths:
                    raise
                error = failed
            except UsageError as refused:
                if not (has_worked or is_out_of_memory(str(refused))):
                    raise
                status: Status = "out_of_memory" if is_out_of_memory(str(refused)) else "crashed"
                return Probe(num_envs, status, limits=guard.limits, failure=str(refused).removesuffix("."))
        self.runs.append(run_of(result.bundle))
        self.device = guard.device or self.device
        probe = _probe(num_envs, result.bundle, self.runs[-1], guard)
        if error and probe.status == "crashed" and not has_worked:
            raise error
        return probe


def _point(search: Search, num_envs: int) -> ScalePoint:
    probes = [probe for probe in search.probes if probe.num_envs == num_envs]
    failed = search.failed.get(num_envs)
    ram, gpu = (max((each.peaks[kind] for each in probes if kind in each.peaks), default=None) for kind in (RAM, GPU))
    if failed:
        return ScalePoint(num_envs, failed.status, len(probes), None, ram, gpu, failed.failure)
    return ScalePoint(num_envs, "completed", len(probes), statistics.fmean(each.fps or 0 for each in probes), ram, gpu)


def _notes(search: Search, found: Throughput | None, runner: _Runner, limit: MemoryLimit) -> Iterator[str]:
    own = memory_of(runner.device)
    if found and not found.shows_per_env:
        yield f"A step takes about {quantity(found.step.fixed, 's')}. An env's part does not show at these counts."
    elif found and found.step_error > _ROUGH_FIT:
        yield f"The costs of a step are a rough fit: one count is off by a factor of {found.step_error:.2g}."
    if search.largest_run and (model := search.memory(own)) is None:
        yield f"{own} could not be measured, so it was not predicted. `show` says why."
    elif search.largest_run and model and not model.cost:
        yield f"Apart from our pool of actions, {own} hardly rose, so its cost for each env is unknown."
    if limit.bytes and search.limits.get(own, limit.bytes) < int(limit.bytes):
        yield f"The limit is {quantity(search.limits[own], 'B')}, since no more is free."
    completed = [run for run in runner.runs if run.status == "completed"]
    yield from remarks_on([dataclasses.replace(run, conditions={}) for run in completed])


def _title(runner: _Runner, request: BenchmarkRequest) -> str:
    if not runner.runs:
        return request.task
    return title_of(dataclasses.replace(runner.runs[0].workload, num_envs=None))


def run_search(
    request: BenchmarkRequest, max_envs: int, limit: MemoryLimit, listeners: Listeners, *, sets_length: bool
) -> Scaling:
    request = _prepared(request, sets_length=sets_length)
    if check_int("max_envs", max_envs, 1, 2**31) < (request.num_envs or 1):
        raise UsageError("The search starts at num_envs, which cannot be above max_envs.", field="num_envs")
    folder, search = new_folder(request.output.path, "scale"), Search(request.num_envs or FIRST_NUM_ENVS, int(max_envs))
    runner = _Runner(request, limit, folder, listeners)
    try:
        for count in search.counts():
            search.probes.append(probe := runner.probe(count))
            log(printable(f"{plural(count, 'env')}: {probe.failure or quantity(probe.fps, 'frames/s')}") + "\n")
    except (BenchmarkError, BenchmarkInterrupted):
        log(f"The runs so far are in {printable(folder)}\n")
        raise
    finally:
        flush_log()
    found, (largest, largest_is) = search.throughput(), search.largest()
    ram, gpu = (model.cost if model else None for model in map(search.memory, (RAM, GPU)))
    result = Scaling(
        title=_title(runner, request),
        verdict=found.verdict if found else "inconclusive",
        recommended_num_envs=found.num_envs if found else largest or None,
        low=found.low if found else None,
        high=found.high if found else None,
        largest_num_envs=largest or None,
        largest_is=largest_is,
        stopped_by=search.stopped_by(),
        step_s=found.step if found and found.shows_per_env else None,
        ram_bytes=ram,
        gpu_bytes=gpu,
        memory_limit_bytes=search.limits.get(memory_of(runner.device)),
        points=tuple(_point(search, count) for count in sorted({probe.num_envs for probe in search.probes})),
        notes=tuple(_notes(search, found, runner, limit)),
        folder=folder,
    )
    if runner.runs:
        keep_scaling(result)
    return result


def scale(
    request: BenchmarkRequest, *, max_envs: int = DEFAULT_MAX_ENVS, max_memory: str | float | None = None
) -> Scaling:
    """Find the number of envs to use for a runtime, training or play request, and the largest that fits.

    The search starts at the request's `num_envs`, or at 4. `max_memory` is a size such as `"8GiB"`, or a share such as
    `"50%"`. Running out of memory is a result. Any other failure of the first run raises `BenchmarkError`.
    """
    limit = MemoryLimit.of(max_memory)
    return run_search(request, max_envs, limit, plain_listener, sets_length=asks_for_length(request))
