"""Runs whatever a sweep's folder still lacks."""

from __future__ import annotations

import dataclasses
import hashlib
import os
import time
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isaaclab_bench._streams import flush_log, log
from isaaclab_bench._text import plural, printable, quantity
from isaaclab_bench.analysis.runs import Run
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.common import plain_listener
from isaaclab_bench.experiments.sweep.definition import ErrorAt, SweepSource, read_definition
from isaaclab_bench.experiments.sweep.executors import Executor, LocalExecutor, SweepJob, into
from isaaclab_bench.experiments.sweep.folder import SweepFolder
from isaaclab_bench.experiments.sweep.plan import Cell, PlannedRun, plan_runs
from isaaclab_bench.experiments.sweep.preflight import commits_of
from isaaclab_bench.experiments.sweep.summary import SweepResult, summarize
from isaaclab_bench.options.requests import BenchmarkPlayRequest, BenchmarkRequest
from isaaclab_bench.options.values import in_isaac_labs_form
from isaaclab_bench.processes.signals import interruptible
from isaaclab_bench.schema.metrics import headline_metric
from isaaclab_bench.workflows.listener import Listener, Listeners
from isaaclab_bench.workflows.run import record_failure


class TimeLeft:
    """Cells differ widely, so each one's own time counts once it has run, and the others get the mean of those."""

    def __init__(self, cells: Iterable[Hashable], clock: Callable[[], float] = time.monotonic) -> None:
        self._left = Counter(cells)
        self._clock = clock
        self._last_at = clock()
        self._seconds: dict[Hashable, float] = {}
        self._sum_of_known = self._left_of_known_s = 0.0
        self._left_unknown = self._left.total()

    def finished(self, cell: Hashable) -> None:
        """With several runs at once, the time between two finishes is what one run adds to the whole."""
        now = self._clock()
        seconds, self._last_at = now - self._last_at, now
        if cell not in self._seconds:
            self._left_unknown -= self._left[cell]
        before = self._seconds.get(cell)
        after = self._seconds[cell] = seconds if before is None else (before + seconds) / 2
        self._sum_of_known += after - (before or 0.0)
        self._left_of_known_s += after * (self._left[cell] - 1) - (before or 0.0) * self._left[cell]
        self._left[cell] -= 1

    def __str__(self) -> str:
        if not self._seconds:
            return "time left not known yet"
        seconds = max(round(self._left_of_known_s + self._left_unknown * self._sum_of_known / len(self._seconds)), 0)
        return f"about {seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02} left"


# These only size the work, so one value of each stands for all in the check of a request.
_SIZES = ("num_envs", "num_steps", "duration", "warmup_steps", "max_iterations", "timeout")


@dataclass(frozen=True)
class OpenSweep:
    folder: SweepFolder
    executor: Executor
    record: Mapping[str, Any]
    planned: Sequence[PlannedRun]
    done: dict[str, Run]
    """It grows as runs finish."""

    @property
    def pending(self) -> list[PlannedRun]:
        return [run for run in self.planned if run.key not in self.done]


def _record(
    source: SweepSource, data: Mapping[str, Any], cells: Sequence[Cell], executor: Executor, error_at: ErrorAt
) -> dict[str, Any]:
    distinct: dict[str, Cell] = {}
    for cell in cells:
        distinct.setdefault(
            repr((cell.workflow, [(name, each.value) for name, each in cell.settings.items() if name not in _SIZES])),
            cell,
        )
    checked = list(distinct.values())
    found = executor.preflight([cell.request for cell in checked])
    if found.error:
        index, error = found.error
        raise error_at(checked[index].blame(error), f"{error} (in {checked[index].title})")
    places: list[tuple[str, str | Path]] = [("working directory", Path.cwd())]
    places += [] if isinstance(source, Mapping) else [("sweep file", Path(source))]
    order = hashlib.sha256("\n".join(cell.title for cell in cells).encode(errors="replace")).hexdigest()
    return {
        "definition": data,
        "order": order,
        "commits": commits_of(places) | found.commits,
        "packages": found.packages,
    }


def _finished(folder: SweepFolder, planned: Sequence[PlannedRun], *, retry_failed: bool) -> dict[str, Run]:
    """An interrupted run is missing. So is the play of a training run that is, since its checkpoint will change."""
    done: dict[str, Run] = {}
    kept = ("completed",) if retry_failed else ("completed", "crashed")
    for run in planned:
        found = folder.stored_run(run.key) if run.training_key is None or run.training_key in done else None
        if found and found.status in kept:
            done[run.key] = found
    return done


@contextmanager
def open_sweep(
    source: SweepSource,
    output_path: str | os.PathLike[str],
    listeners: Listeners,
    *,
    retry_failed: bool,
    ray_address: str | None,
    share_nodes: bool,
    dry_run: bool = False,
) -> Iterator[OpenSweep]:
    """Whatever can be refused is refused here. A dry run writes nothing."""
    if share_nodes and not ray_address:
        raise UsageError("share_nodes has no effect without a Ray cluster.")
    data, error_at = read_definition(source)
    planned, folder = plan_runs(data, error_at), SweepFolder(Path(output_path))
    with ExitStack() as stack:
        if not dry_run:
            stack.enter_context(folder.locked())
        executor: Executor = LocalExecutor(listeners)
        if ray_address:
            from isaaclab_bench.experiments.sweep.on_ray import ray_executor

            executor = stack.enter_context(ray_executor(ray_address, share_nodes=share_nodes, notice=Listener().notice))
        record = _record(source, data, list(dict.fromkeys(run.cell for run in planned)), executor, error_at)
        folder.require_same(record)
        yield OpenSweep(folder, executor, record, planned, _finished(folder, planned, retry_failed=retry_failed))


class _Runner:
    def __init__(self, sweep: OpenSweep) -> None:
        self._sweep = sweep
        self._queue = deque(sweep.pending)
        self._running: dict[str, PlannedRun] = {}
        self._awaiting: dict[str, PlannedRun] = {}
        self._time_left = TimeLeft(run.cell for run in self._queue)

    def _start(self, run: PlannedRun) -> None:
        sweep = self._sweep
        request, checkpoint = into(run.request, sweep.folder.run_folder(run.key)), None
        if run.training_key is not None:
            if (trained := sweep.done.get(run.training_key)) is None:
                self._awaiting[run.training_key] = run
                return
            if trained.status != "completed" or not (trained.path and trained.checkpoint_path):
                record_failure(request, "planning", f"its training run, {run.training_key}, did not complete")
                self._finish(run)
                return
            # The folder may have moved since that bundle was written.
            checkpoint = trained.path.parent.joinpath(*Path(trained.checkpoint_path).parts[-5:])
            assert isinstance(request, BenchmarkPlayRequest)
            request = dataclasses.replace(request, checkpoint=str(checkpoint))
        self._running[run.key] = run
        title = f"[{len(sweep.done) + 1}/{len(sweep.planned)}, {self._time_left}] {run.cell.title}"
        sweep.executor.submit(SweepJob(run.key, title, request, checkpoint))

    def _finish(self, run: PlannedRun) -> None:
        sweep = self._sweep
        if (found := sweep.folder.stored_run(run.key)) is None:
            raise OSError(f"No bundle could be written to {sweep.folder.run_folder(run.key)}.")
        sweep.done[run.key] = found
        self._time_left.finished(run.cell)
        outcome = (
            quantity(found.headline, headline_metric(run.cell.workflow).unit)
            if found.status == "completed"
            else f"{found.status}: {found.failure}"
        )
        log(
            printable(f"[{len(sweep.done)}/{len(sweep.planned)}] {run.cell.title}: {outcome}; {self._time_left}") + "\n"
        )
        if play := self._awaiting.pop(run.key, None):
            self._queue.appendleft(play)

    def run(self) -> None:
        # Plays go first, so that a kill in between cannot leave one beside a training run that it did not play.
        for run in reversed(self._queue):
            self._sweep.folder.set_aside(run.key)
        while self._queue or self._running:
            if self._queue and len(self._running) < self._sweep.executor.capacity:
                self._start(self._queue.popleft())
            else:
                self._finish(self._running.pop(self._sweep.executor.finish_one()))


def complete_sweep(sweep: OpenSweep) -> SweepResult:
    sweep.folder.keep_record(sweep.record)
    if sweep.done:
        Listener().notice(f"{len(sweep.done):,} of {plural(len(sweep.planned), 'run')} are in the folder already.")
    try:
        with interruptible():  # Between runs too, and so that those on a cluster are cancelled.
            _Runner(sweep).run()
    except BaseException:
        if any((path := sweep.folder.path).rglob("benchmark_*.json")):
            done = f"{len(sweep.done):,} of {plural(len(sweep.planned), 'run')} done"
            log(f"The bundles are in {printable(path)}, with {done}. The sweep resumes there.\n")
        raise
    finally:
        flush_log()
    return summarize(sweep.folder.path, sweep.planned, sweep.done)


def run_sweep(
    sweep: SweepSource,
    output_path: str | os.PathLike[str],
    *,
    retry_failed: bool = False,
    ray_address: str | None = None,
    share_nodes: bool = False,
) -> SweepResult:
    """Run what `output_path` still lacks of a sweep, given as a YAML file or as the same data in a dict.

    A failed run leaves its crashed bundle and is listed in the result's `failed`. Raises `UsageError` for a sweep
    that cannot run, or a folder that another definition, package version or commit has begun.
    """
    options: dict[str, Any] = {"retry_failed": retry_failed, "ray_address": ray_address, "share_nodes": share_nodes}
    with open_sweep(sweep, output_path, plain_listener, **options) as opened:
        return complete_sweep(opened)


def plan_sweep(sweep: SweepSource) -> list[BenchmarkRequest]:
    """Return the requests of a sweep, in the order in which they would start. No task is loaded."""
    return [in_isaac_labs_form(run.request) for run in plan_runs(*read_definition(sweep))]
