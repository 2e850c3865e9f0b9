"""The steps that every workflow shares: timed startup phases, and a timed window."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any, TypeVar

from isaaclab_bench.envs import Engine, Env, EnvOptions, TaskInfo, load_engine
from isaaclab_bench.errors import UsageError
from isaaclab_bench.machine.loaded import loaded_versions, started_cuda
from isaaclab_bench.measure.step_log import StepLog
from isaaclab_bench.measure.window import Window
from isaaclab_bench.rl.iterations import IterationClock
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.signals import Stopper
from isaaclab_bench.workflows.worker.ranks import on_own_gpu, wait_for_all_ranks

_Window = TypeVar("_Window", bound=Window | IterationClock)


def no_breakdown(task: str) -> UsageError:
    return UsageError(f"--measure_sync_step splits a step at the simulation call (sim.step), and {task} makes none.")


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

    def send(self, event: events.Event) -> None:
        with self._stopper.held():
            self._link.send(event)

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
            launcher=on_own_gpu(request.launcher) if request.distributed else request.launcher,
            distributed=request.distributed,
            packed_task=self.job.packed_task,
        )

    def load(self, options: EnvOptions) -> Engine:
        with self.phase("python_imports"):
            return load_engine(options)

    def configure(self, engine: Engine) -> TaskInfo:
        with self.phase("task_config"):
            return engine.configure()

    def start(self, engine: Engine, task: TaskInfo) -> tuple[Env, Any]:
        """The environment after its first reset, and the observations. It is closed when the run has been reported."""
        self.send(events.Configured(task))
        with self.phase("app_launch"):
            self._cleanup.enter_context(engine.launch())
        with self.phase("env_creation"):
            env = engine.create()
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
        self.send(events.EnvReady(num_envs, env.device, asynchronous, uuids, loaded_versions(), settings))
        for text in env.notices:
            self.send(events.Notice(text))

    def window(self, env: Env) -> AbstractContextManager[Window]:
        return self.timing(env, Window(self.step_log, env.synchronize if env.asynchronous else None))

    @contextmanager
    def timing(self, env: Env, window: _Window) -> Iterator[_Window]:
        """A window that is closed and reported however the loop in it ends."""
        self.step_log.touch()
        self.send(events.PhaseStarted("timed_window"))
        env.synchronize()  # The recorders start now, and must not count what the warm-up left queued.
        if self.job.request.distributed:
            wait_for_all_ranks()
        self.send(events.WindowOpening())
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
            end = window.close(drain=False)
        self.send(events.WindowClosed(end))
