"""The steps that every workflow shares: timed startup phases, a timed window, and being one rank of several."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, TypeVar

from isaaclab_bench.envs.loading import ENGINES, load_task
from isaaclab_bench.envs.options import EnvOptions
from isaaclab_bench.envs.task import ConfiguredTask, LoadedTask
from isaaclab_bench.errors import UsageError
from isaaclab_bench.machine.loaded import loaded_versions, package_files, started_cuda
from isaaclab_bench.machine.scheduling import Scheduler
from isaaclab_bench.measure.step_log import StepLog
from isaaclab_bench.measure.turns import Order, Turn, TurnWindow
from isaaclab_bench.measure.window import Window, lasting, steps_within
from isaaclab_bench.options.requests import BenchmarkLauncherConfig, SteppedRequest, asks_for_diagnostic
from isaaclab_bench.processes.signals import Stopper
from isaaclab_bench.rl.iterations import IterationClock
from isaaclab_bench.workflows import events

if TYPE_CHECKING:
    from isaaclab_bench.envs.env import Env

_Window = TypeVar("_Window", bound=Window | IterationClock)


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
        self._link = link
        self._stopper = stopper
        self._cleanup = cleanup

    def send(self, event: events.Event) -> Any:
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
        self.send(events.Configured(task))
        for text in task.notices:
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
        return env, observations

    def describe(self, env: Env, settings: Mapping[str, str]) -> None:
        uuids = tuple(cuda.uuids) if (cuda := started_cuda()) else ()
        num_envs, asynchronous = int(env.num_envs), bool(env.asynchronous)
        self.send(
            events.EnvReady(num_envs, env.device, asynchronous, uuids, loaded_versions(), settings, package_files())
        )
        for text in env.notices:
            self.send(events.Notice(text))

    def draw_actions(self, env: Env, observations: Any, count: int) -> list[Any]:
        from isaaclab_bench.envs.actions import draw_actions  # It needs NumPy, which the task has imported by now.

        return draw_actions(env, observations, seed=self.seed, count=count)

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
    def timing(self, env: Env, window: _Window) -> Iterator[_Window]:
        """Yield a window that is closed and reported however the loop in it ends."""
        self.step_log.touch()
        self.send(events.PhaseStarted("timed_window"))
        env.synchronize()  # The recorders start now, and must not count what the warm-up left queued.
        if self.job.request.distributed:
            _wait_for_all_ranks()
        self.send(events.WindowOpening(os.getpid()))
        try:
            yield window
        except BaseException:
            if window.is_open:
                self._close_after_failure(window)
            raise
        self.send(events.WindowClosed(window.close()))

    def _close_after_failure(self, window: Window | IterationClock) -> None:
        try:
            end = window.close()
        except Exception:  # noqa: BLE001 - a failed device fails again, and the first error is the one to report
            end = window.close(synchronize=False)
        self.send(events.WindowClosed(end))
