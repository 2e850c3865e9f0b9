"""The steps that every workflow shares: timed startup phases, a timed window, and being one rank of several."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from isaaclab_bench.envs.loading import ENGINES, load_task
from isaaclab_bench.envs.options import EnvOptions
from isaaclab_bench.envs.overrides import note_switch_words
from isaaclab_bench.envs.task import ConfiguredTask, LoadedTask
from isaaclab_bench.errors import UsageError, WrongWork
from isaaclab_bench.machine.gpu.preallocation import preallocated_gpus
from isaaclab_bench.machine.loaded import loaded_versions, module_files, started_cuda
from isaaclab_bench.machine.scheduling import Scheduler
from isaaclab_bench.machine.threads import thread_counts
from isaaclab_bench.measure.step_log import StepLog
from isaaclab_bench.measure.turns import Order, Turn, TurnWindow
from isaaclab_bench.measure.window import Window, WindowEnd, lasting, steps_within
from isaaclab_bench.options.requests import BenchmarkLauncherConfig, SteppedRequest, asks_for_diagnostic, traces_memory
from isaaclab_bench.processes.child import end_if_forked
from isaaclab_bench.processes.signals import Stopper
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.worker.checks import check_last_step

if TYPE_CHECKING:
    from isaaclab_bench.envs.actions import ActionPool
    from isaaclab_bench.envs.env import Env, SteppedEnv
    from isaaclab_bench.measure.allocations import AllocationTracer


class Clock(Protocol):
    is_open: bool

    def close(self, *, synchronize: bool = True) -> WindowEnd: ...


_Window = TypeVar("_Window", bound=Clock)


def is_first_rank() -> bool:
    return os.environ.get("RANK", "0") == "0"


def _on_own_gpu(launcher: BenchmarkLauncherConfig) -> BenchmarkLauncherConfig:
    """Give this rank its own GPU, unless the CPU was asked for."""
    return (
        launcher
        if launcher.device == "cpu"
        else dataclasses.replace(launcher, device=f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
    )


def _wait_for_all_ranks() -> None:
    """Have all ranks timed under each other's load. In training the library has made a process group already."""
    import torch.distributed

    if not torch.distributed.is_initialized():
        torch.distributed.init_process_group("gloo")
    torch.distributed.barrier()


@contextlib.contextmanager
def needing_gpus(device: str | None) -> Iterator[None]:
    """The libraries join their ranks over NCCL. Each fails in its own way on a CPU, some on being imported."""
    try:
        yield
    except (AssertionError, AttributeError, RuntimeError, ValueError) as error:
        if device != "cpu" or isinstance(error, UsageError):
            raise
        raise UsageError(f"Training on several ranks needs a GPU for each: {' '.join(str(error).split())}") from None


def no_breakdown(task: str) -> UsageError:
    return UsageError(
        f"--measure_sync_step splits a step at the simulation call (sim.step), and {task} makes none.",
        field="measure_synchronized_step_breakdown",
    )


class Session:
    def __init__(self, job: events.Job, link: events.Link, stopper: Stopper, cleanup: ExitStack) -> None:
        assert job.request.seed is not None, "a prepared request has a seed"
        self.job = job
        self.seed = job.request.seed
        self.step_log = StepLog(job.step_log)
        self.around_phase: Callable[[str], AbstractContextManager[object]] = nullcontext
        self.last_result: Callable[[], Any] = lambda: None
        """It returns what the env's latest step returned, which a window checks when it has closed."""
        self._pid = os.getpid()
        self._link = link
        self._stopper = stopper
        self._cleanup = cleanup
        self._notices_sent = 0
        self._switch_words = note_switch_words()
        self._settings: Mapping[str, str] = {}
        self._tracer: AllocationTracer | None = None

    def send(self, event: events.Event) -> Any:
        end_if_forked(self._pid)
        with self._stopper.held():
            return self._link.send(event)

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        self.send(events.PhaseStarted(name))
        with self.around_phase(name):
            start = time.perf_counter()
            yield
            seconds = time.perf_counter() - start
        self.send(events.PhaseEnded(name, seconds))

    def first_step(self, env: Env, actions: Any) -> None:
        self.send(events.PhaseStarted("first_step"))
        with self.around_phase("first_step"):
            start = time.perf_counter()
            result = env.step(actions)
            env.synchronize()
            seconds = time.perf_counter() - start
        self.end_first_step(env, result, seconds)

    def end_first_step(self, env: SteppedEnv, result: Any, seconds: float) -> None:
        """Refuse a step of the wrong form. The search of its result counts only if work was still queued meanwhile."""
        start = time.perf_counter()
        if problem := env.step_problem(result):
            raise UsageError(problem)
        if env.follow(result):
            env.synchronize()
            seconds += time.perf_counter() - start
        self.send(events.PhaseEnded("first_step", seconds))

    def env_options(self) -> EnvOptions:
        request = self.job.request
        return EnvOptions(
            task=request.task,
            seed=self.seed,
            num_envs=request.num_envs,
            presets=request.presets,
            overrides=request.hydra_args,
            launcher=_on_own_gpu(request.launcher) if request.distributed else request.launcher,
            distributed=request.distributed,
            in_process=request.in_process,
            packed_task=self.job.packed_task,
        )

    def load(self, options: EnvOptions) -> LoadedTask:
        ENGINES.plugins()  # Finding them is a cost of ours, and not of the task.
        with self.phase("python_imports"):
            return load_task(options)

    def configure(self, loaded: LoadedTask) -> ConfiguredTask:
        with self.phase("task_config"):
            return loaded.configure()

    def start(self, loaded: LoadedTask, task: ConfiguredTask) -> tuple[Env, Any]:
        """Return the environment after its first reset, and the observations. It is closed when the job ends."""
        self.engine = loaded.engine
        self.send(events.Configured(task, self._switch_words))
        doubts = (f"{doubt} It is taken as text." for doubt in self._switch_words.doubts)
        for text in (*task.notices, *doubts, *loaded.device_notices()):
            self.send(events.Notice(text))
        with self.phase("app_launch"):
            self._cleanup.enter_context(loaded.launch())
        with self.phase("env_creation"):
            env = loaded.create()
            self._cleanup.callback(env.close)
            reset_at = time.perf_counter()
            observations = env.reset(seed=self.seed)
            env.synchronize()
            reset_s = time.perf_counter() - reset_at
        self.send(events.PhaseEnded("env_reset", reset_s))
        if traces_memory(self.job.request):
            from isaaclab_bench.measure.allocations import AllocationTracer

            self._tracer = AllocationTracer()
            env.step = self._tracer.counting(env.step)
        return env, observations

    def describe(self, env: SteppedEnv, settings: Mapping[str, str]) -> None:
        # They need Gymnasium, which the task has imported by now.
        from isaaclab_bench.envs.frames import reset_of, stated_settings, stepped_frame

        uuids = tuple(cuda.uuids) if (cuda := started_cuda()) else ()
        num_envs, asynchronous = int(env.num_envs), bool(env.asynchronous)
        self.send(
            events.EnvReady(
                num_envs,
                env.device,
                asynchronous,
                uuids,
                loaded_versions(),
                {**stated_settings(env.native), **settings},
                module_files=module_files(),
                preallocated_gpus=preallocated_gpus(),
            )
        )
        self._settings = settings
        self.send(events.WorkDescribed(stepped_frame(env), thread_counts(), reset_of(env)))
        for text in env.notices[self._notices_sent :]:
            self.send(events.Notice(text))
        self._notices_sent = len(env.notices)

    def draw_actions(self, env: Env, observations: Any, steps: int) -> ActionPool:
        from isaaclab_bench.envs.actions import ActionPool  # It needs NumPy, which the task has imported by now.

        pool = ActionPool(env, observations, seed=self.seed, steps=steps)
        self.send(events.ActionsDrawn(pool.nbytes))
        return pool

    def require(self, found: events.WorkChecked | events.Notice | None) -> None:
        """Pass on what a check has found, and end the run if that leaves it without a rate."""
        if found:
            self.send(found)
        if isinstance(found, events.WorkChecked) and found.problem:
            raise WrongWork(found.problem)

    def length(self, env: Env, actions: Iterator[Any], step: Callable[[], object]) -> tuple[Iterator[Any], int]:
        """Return the actions and the most steps of the window. `step` may be called to find the env's pace."""
        request = self.job.request
        assert isinstance(request, SteppedRequest)
        if request.duration is None or self.job.in_turns:
            return actions, request.num_steps
        if env.asynchronous and not asks_for_diagnostic(request):
            return actions, steps_within(request.duration, step, env.synchronize)
        return lasting(actions, request.duration), sys.maxsize - 1

    def window(self, env: Env) -> AbstractContextManager[Window]:
        synchronize = env.synchronize if env.asynchronous else None
        if not self.job.in_turns:
            return self.timing(env, Window(self.step_log, synchronize))

        def report(turn: Turn) -> Order:
            order: Order = self.send(events.TurnEnded(turn))
            return order

        return self.timing(env, TurnWindow(self.step_log, synchronize, report, Scheduler(), sheds=env.device == "cpu"))

    @contextmanager
    def timing(self, env: SteppedEnv, window: _Window, iterations: int = 0, steps_each: int = 1) -> Iterator[_Window]:
        """Yield a window that is closed and reported however the loop in it ends. Its last step is checked then."""
        self.open_window(env)
        try:
            with self._tracing(iterations or getattr(self.job.request, "num_steps", 0), steps_each):
                yield window
        except BaseException as error:
            self.abandon_window(env, window, error)
            raise
        self.close_window(env, window)

    @contextmanager
    def _tracing(self, iterations: int, steps_each: int) -> Iterator[None]:
        if self._tracer:
            self._tracer.start(iterations, steps_each)
        try:
            yield
        finally:
            if self._tracer and (found := self._tracer.stop()):
                self.send(events.AllocationsTraced(*found))

    def open_window(self, env: SteppedEnv) -> None:
        self.describe(env, self._settings)  # The warm-up and the agent may have changed it.
        self.step_log.touch()
        self.send(events.PhaseStarted("timed_window"))
        env.synchronize()  # The recorders start now, and must not count what the warm-up left queued.
        if self.job.request.distributed:
            _wait_for_all_ranks()
        self.send(events.WindowOpening(os.getpid()))

    def close_window(self, env: SteppedEnv, window: Clock) -> None:
        end, result = window.close(), self.last_result()
        end, problem = self._wait_for_late_work(env, result, end, can_count=type(window) is Window)
        self.send(events.WindowClosed(end))
        if result is not None or self.step_log.steps:
            self.require(events.WorkChecked(None, problem) if problem else self.check(env, result))

    def abandon_window(self, env: SteppedEnv, window: Clock, error: BaseException) -> None:
        if not window.is_open:
            return
        try:
            end = window.close()
        except Exception:  # noqa: BLE001 - a failed device fails again, and the first error is the one to report
            end = window.close(synchronize=False)
        self.send(events.WindowClosed(end))
        self._check_after_failure(env, error)

    def check(self, env: SteppedEnv, result: Any) -> events.WorkChecked:
        allowed = getattr(self.job.request, "allow_nan_observations", False)
        return check_last_step(env, result, allow_nan_observations=allowed)

    def _check_after_failure(self, env: SteppedEnv, error: BaseException) -> None:
        """What the env returned last may be the cause. An agent that chokes on a smaller batch does not say so."""
        found = None
        with contextlib.suppress(Exception):  # A failed device fails again.
            found = self.check(env, result) if (result := self.last_result()) is not None else None
        if found and found.state_finite is False:
            self.send(found)
        elif found and found.problem and isinstance(error, Exception):
            self.require(found)

    def _wait_for_late_work(
        self, env: SteppedEnv, result: Any, end: WindowEnd, *, can_count: bool
    ) -> tuple[WindowEnd, str | None]:
        """The last step may be the first to return arrays whose work is queued. That work belongs to the window."""
        began, known = time.perf_counter(), (env.device, env.notices)
        try:
            is_late = env.follow(result)
        except UsageError as error:
            return end, str(error)
        if is_late:
            env.synchronize()
            waited_s = time.perf_counter() - began
            end = WindowEnd((end.closing_sync_s or 0.0) + waited_s, end.cpu_s, end.elapsed_s + waited_s)
        if is_late or known != (env.device, env.notices):
            self.describe(env, self._settings)
        if is_late and not (can_count or env.has_own_wait):
            return end, "the env queued work that showed only after the warm-up; give it a synchronize() method"
        return end, None
