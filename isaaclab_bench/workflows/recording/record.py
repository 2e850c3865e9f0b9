"""`record`, for a loop in the calling process."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Generic, TypeVar

from isaaclab_bench._streams import flush_log
from isaaclab_bench._text import printable
from isaaclab_bench.envs.loading import ENGINES
from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.option import RequestOption as Option, check_value
from isaaclab_bench.options.requests import BenchmarkOutputConfig, BenchmarkTrainingRequest
from isaaclab_bench.options.values import check_request
from isaaclab_bench.rl.own_training import LOOPS, watching_libraries
from isaaclab_bench.schema import RuntimeBundle, TrainingBundle
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.assembly.recording import settle
from isaaclab_bench.workflows.listener import Listener
from isaaclab_bench.workflows.recording.clock import COLUMNS
from isaaclab_bench.workflows.recording.description import plain_seed, task_id
from isaaclab_bench.workflows.recording.loop import Loop
from isaaclab_bench.workflows.recording.taps import can_be_tapped, step_method
from isaaclab_bench.workflows.run import BenchmarkResult
from isaaclab_bench.workflows.supervisor import monitor_here, scratch_log
from isaaclab_bench.workflows.writer import Writer, Written, with_absolute_paths

_Env = TypeVar("_Env")

# From a thread, a sample takes the GIL from the loop some 30 times, which stops that loop for up to 2 ms.
_SAMPLE_INTERVAL_S = 1.0


class RecordedRun(Generic[_Env]):
    """What `record` yields."""

    def __init__(self, env: _Env, loop: Loop) -> None:
        self.env = env
        """This is the env itself, whose steps are timed for as long as the recording lasts."""
        self._loop = loop
        self._result: BenchmarkResult[RuntimeBundle | TrainingBundle] | None = None

    def iteration(self) -> None:
        """Mark the end of a rollout with its update."""
        self._loop.end_iteration()

    @property
    def result(self) -> BenchmarkResult[RuntimeBundle | TrainingBundle]:
        """This holds the bundle and its files once the `with` block is left, by an exception too."""
        if self._result is None:
            raise RuntimeError("The result is there once the `with` block is left.")
        return self._result


def _require_recordable(env: object) -> None:
    if not callable(getattr(env, "step", None)):
        raise UsageError(f"record needs an env with a step method, not a {type(env).__name__}.", field="env")
    if not can_be_tapped(env, step_method(env)):
        message = f"The step method of a {type(env).__name__} cannot be replaced. Record a wrapper of it."
        raise UsageError(message, field="env")


def _tell(written: Written, failure: events.RunFailure | None, listener: Listener) -> None:
    lines = [f"error: The recorded run failed: {failure.message}"] if failure else []
    lines += [*(f"error: {text}" for text in written.errors), *(f"wrote {path}" for path in written.paths)]
    listener.log("".join(f"{printable(line)}\n" for line in lines))
    flush_log()


@contextmanager
def record(
    env: _Env,
    *,
    library: str | None = None,
    output: str | os.PathLike[str] | BenchmarkOutputConfig = ".",
    task: str | None = None,
    seed: int | None = None,
    labels: Mapping[str, str] | None = None,
    run_id: str | None = None,
    warmup_steps: int = 1,
    success_threshold: float | None = None,
    success_window: int | None = None,
    allow_nan_observations: bool = False,
    target_return: float | None = None,
) -> Iterator[RecordedRun[_Env]]:
    """Measure the loop inside the `with` block, and write its bundle to `output` when the block is left.

    It is a training bundle if the loop calls `iteration()`, or if `library` is rsl_rl, rl_games, skrl or sb3 and trains
    inside. Otherwise it is a runtime bundle. An exception leaves a crashed bundle, and goes on up. Raises `UsageError`
    on entry, and nothing of its own after that.
    """
    _require_recordable(env)
    name = task_id(env) or f"{type(env).__module__}:{type(env).__qualname__}"
    asked = BenchmarkTrainingRequest(
        events.UNNAMED_LIBRARY if library is None else library,
        name if task is None else task,
        seed=0 if seed is None else seed,
        output=output if isinstance(output, BenchmarkOutputConfig) else BenchmarkOutputConfig(Path(output)),
        labels=labels or {},
        run_id=run_id,
        warmup_steps=warmup_steps,
        success_threshold=success_threshold,
        success_window=success_window,
        allow_nan_observations=allow_nan_observations,
        target_return=target_return,
    )
    check_value("library", Option("", type=str | None), library)  # The request calls it its backend.
    checked: Any = check_request(asked)
    request, listener = dataclasses.replace(checked, output=with_absolute_paths(checked.output)), Listener()
    Writer(request, listener).require_writable()
    ENGINES.plugins()  # The first step needs them, and finding them there would stop the loop for 10 ms or more.
    with ExitStack() as stack:
        job = events.Job(request, scratch_log(stack, COLUMNS, None), recording=events.Recording())
        link, facts = monitor_here(stack, job, listener, _SAMPLE_INTERVAL_S)
        loop = Loop(job, link, task=request.task, seed=plain_seed(seed), counts_at_once=True)
        stack.enter_context(watching_libraries(LOOPS.keys() & {library}, loop.training))
        loop.send(events.PhaseStarted("before_the_loop"))
        loop.watch(env, request.task)
        run, error = RecordedRun(env, loop), None
        try:
            yield run
        except BaseException as raised:
            error = raised
            raise
        finally:
            if not loop.is_here:
                stack.pop_all()  # A fork is leaving the block, and the run is not its own.
            else:
                link.send(events.Finished(loop.finish(error)))
                told = len(facts.notices)
                settle(facts)
                for text in facts.notices[told:]:
                    listener.notice(text)
                writer = Writer(facts.request, listener)
                written = writer.write(facts)
                bundle: Any = writer.as_stored(written.bundle)
                run._result = BenchmarkResult(bundle, written.paths)  # noqa: SLF001
                _tell(written, None if error else facts.failure, listener)
