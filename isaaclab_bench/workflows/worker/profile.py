"""The passes of a profile. Each has steps of its own, so that no instrument slows what another measures."""

from __future__ import annotations

import itertools
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from isaaclab_bench._installed import is_installed
from isaaclab_bench.errors import UsageError, format_error
from isaaclab_bench.machine.scheduling import Scheduler
from isaaclab_bench.measure.cuda import QueuingDevice, time_kernels
from isaaclab_bench.measure.pace import Step, find_pace, is_device_bound, without_timers
from isaaclab_bench.measure.parts import INFERENCE, OUTSIDE, UNATTRIBUTED, UPDATE, WRAPPER, Part, PartTimer
from isaaclab_bench.measure.sampling import Sampler
from isaaclab_bench.measure.syncs import Sync, SyncWatch
from isaaclab_bench.measure.timers import wrapped
from isaaclab_bench.measure.turns import Turn
from isaaclab_bench.measure.window import lasting
from isaaclab_bench.options.requests import MOST_COUNTED_STEPS, SteppedRequest
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.worker.session import Session

if TYPE_CHECKING:
    from isaaclab_bench.envs.env import Env
    from isaaclab_bench.workflows.worker.agent import Agent

UNTIMED_ITERATIONS = 3
DEFAULT_TIMED_ITERATIONS = 5

_SAMPLED_SHARE, _SHORTEST_SAMPLING_S, _LONGEST_SAMPLING_S = 1 / 3, 0.5, 5.0
_TRIAL_SHARE, _SHORTEST_TRIALS_S, _LONGEST_TRIALS_S = 1 / 6, 0.1, 5.0
_TURN_ALONE_S = 0.01  # The sampler takes another interval in each turn.
_BLOCKED_STEPS = 5
_KERNEL_STEPS = 10
_LISTING_S, _MOST_LISTED_STEPS = 0.3, 1000
_SHORTEST_BLOCK_S = 5e-5  # Waiting for an idle device is quicker.
_UNWATCHED_LIBRARIES = {"jax": "JAX", "cupy": "CuPy"}


def _clamped(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


def _steps_within(seconds: float, most: int | None) -> Iterator[int]:
    return lasting(itertools.islice(itertools.count(), most), seconds)


class Profiler:
    """`stepper.step` is the env's step as the workflow calls it, which is wrapped for the length of a pass.

    A run that only counts synchronizations has one too, and makes no other pass.
    """

    def __init__(self, session: Session, env: Env, stepper: object, outer: Sequence[Part] = ()) -> None:
        self._session = session
        self._env = env
        self._own_parts = tuple(session.engine.parts(env.native))
        if not all(isinstance(part, Part) and part.name for part in self._own_parts):
            raise UsageError("The engine's parts() must yield a named Part for each.", field="task")
        self._parts = (*self._own_parts, Part(UNATTRIBUTED, stepper, "step"), *outer)
        self._sampler = Sampler()
        self._device = QueuingDevice(env.device, env.synchronize) if env.asynchronous else None
        self._sampled_steps = 0
        self._trials_s = _SHORTEST_TRIALS_S
        self.timer = PartTimer()
        """This is the timer of the pass that is under way."""

    @contextmanager
    def _pass(self, timer: PartTimer) -> Iterator[PartTimer]:
        self.timer = timer
        with timer.around(self._parts):
            yield timer

    @contextmanager
    def counting(self, *, lists_functions: bool = False) -> Iterator[None]:
        counts: Counter[tuple[Sync, str]] = Counter()

        def count(sync: Sync) -> None:
            counts[sync, timer.current] += 1

        with ExitStack() as stack:
            timer = stack.enter_context(self._pass(PartTimer()))
            if lists_functions:
                stack.enter_context(self._sampler.listing())
            stack.enter_context(SyncWatch(self._env.device, count).watching(self._env.native))
            yield
        if unwatched := [title for name, title in _UNWATCHED_LIBRARIES.items() if name in self._env.libraries]:
            self._session.send(events.Notice(f"Synchronizations are not counted, since the env uses {unwatched[0]}."))
        elif steps := timer.calls[UNATTRIBUTED]:
            self._session.send(events.SyncsCounted(steps, counts))

    def list_functions(self, step: Step) -> None:
        with self._sampler.listing():
            for _ in _steps_within(_LISTING_S, _MOST_LISTED_STEPS):
                step()
                self._env.synchronize()

    @contextmanager
    def timing(self) -> Iterator[PartTimer]:
        from isaaclab_bench.envs.config_values import config_values  # It needs Gymnasium.

        sheds = self._session.job.in_turns and self._env.device == "cpu"
        sources = {part.name: part.source for part in reversed(self._own_parts)}
        config, rare = config_values(self._env.native), {part.name for part in self._own_parts if part.is_rare}
        with self._pass(PartTimer(self._device, Scheduler() if sheds else None)) as timer:
            yield timer
        own_s = {name: timer.own_ns[name] / 1e9 for name in (*timer.own_ns, *rare) if name != OUTSIDE}
        self._trials_s = _clamped(_TRIAL_SHARE * timer.total_s, _SHORTEST_TRIALS_S, _LONGEST_TRIALS_S)
        calls = {name: timer.calls[name] for name in (*sources, UNATTRIBUTED)}
        self._session.send(events.PartsTimed(own_s, calls, sources, self._device is not None, config))

    @contextmanager
    def sampling(self) -> Iterator[None]:
        with ExitStack() as stack:
            timer = stack.enter_context(self._pass(PartTimer(self._device)))
            if is_installed("pyinstrument"):
                stack.enter_context(self._sampler.sampling())
            yield
        self._sampled_steps += timer.calls[UNATTRIBUTED]

    def sampling_s(self, timed_s: float) -> float:
        """Without parts, only the samples place a rare cost. They must then cover as many steps as the timers."""
        wanted_s = min(_SAMPLED_SHARE * timed_s, _LONGEST_SAMPLING_S) if self._own_parts else 1.5 * timed_s
        return max(wanted_s, _SHORTEST_SAMPLING_S)

    def report_samples(self) -> None:
        sampler = self._sampler
        if not is_installed("pyinstrument"):
            self._session.send(events.Notice("No function is named, since pyinstrument is not installed."))
        elif self._sampled_steps:
            self._session.send(events.StacksSampled(self._sampled_steps, dict(sampler.seconds), sampler.functions))

    def _blocked_s(self, step: Step, device: QueuingDevice) -> float:
        """Return how long a step waits inside for the device, which else passes for the host's own work."""
        waits: list[float] = []

        def wait(sync: Sync) -> None:
            began = time.perf_counter()
            device.wait()
            waits.append(time.perf_counter() - began)

        for _ in range(_BLOCKED_STEPS):
            device.wait()
            with SyncWatch(self._env.device, wait).watching(self._env.native):
                step()
        return math.fsum(each for each in waits if each > _SHORTEST_BLOCK_S) / _BLOCKED_STEPS

    def _kernels(self, step: Step) -> None:
        try:
            kernels = time_kernels(step, self._env.synchronize, _KERNEL_STEPS)
            problem = None if kernels else "it saw none, as happens under nsys or without CUPTI"
        except (ImportError, RuntimeError) as error:
            kernels, problem = [], format_error(error)
        self._session.send(events.KernelsTimed(kernels))
        if problem:
            self._session.send(events.Notice(f"torch's profiler timed no kernel: {problem}."))

    def find_limit(self, step: Step) -> None:
        """It comes last, since torch's profiler leaves later launches slower."""
        if (device := self._device) is None:
            self._session.send(events.LimitFound(False))
            return
        pace, blocked_s = find_pace(step, device.wait, self._trials_s), self._blocked_s(step, device)
        host_s = _clamped(pace.submission_s - blocked_s, 0, pace.step_s)
        self._session.send(events.LimitFound(is_device_bound(pace, blocked_s), pace.step_s, host_s))
        if device.is_cuda:
            self._kernels(step)

    def find_cost_of_timers(self, step: Step) -> None:
        def timed() -> AbstractContextManager[object]:
            return self._pass(PartTimer(self._device))

        ratio = without_timers(step, timed, self._device.wait if self._device else None, self._trials_s)
        self._session.send(events.TimerOverheadMeasured(ratio))


def _turns(session: Session, steps: int | None, seconds: float) -> Iterator[Iterator[int]]:
    """Yield the steps of each turn of a pass. Alone it has that many steps or seconds."""
    if not session.job.in_turns:
        numbers = _steps_within(seconds, steps)
        yield from (itertools.chain([first], lasting(numbers, _TURN_ALONE_S)) for first in numbers)
        return
    scheduler, turn = Scheduler(), Turn()
    while (order := session.send(events.PassTurnEnded(turn))).steps:
        scheduler.move_to(order.cpu)
        began = time.perf_counter()
        yield iter(range(order.steps))
        turn = Turn(order.steps, time.perf_counter() - began, cpu=scheduler.current_cpu())


@contextmanager
def passes_around_window(
    session: Session, env: Env, stepper: object, step: Step, outer: Sequence[Part] = ()
) -> Iterator[None]:
    """Count before the window, where the steps are the same in every run, and time the parts in it.

    `step` makes one step through `stepper`.
    """
    request = session.job.request
    assert isinstance(request, SteppedRequest)
    if not (request.profile or request.count_syncs):
        yield
        return
    profiler = Profiler(session, env, stepper, outer)
    session.send(events.PhaseStarted("counting"))
    with profiler.counting():
        for turn in _turns(session, min(request.num_steps, MOST_COUNTED_STEPS), request.duration or math.inf):
            for _ in turn:
                step()
            env.synchronize()
    if not request.profile:
        yield
        return
    with profiler.timing() as timer:
        yield
    session.send(events.PhaseStarted("sampling"))
    profiler.list_functions(step)
    for turn in _turns(session, None, profiler.sampling_s(timer.total_s)):
        with profiler.sampling():
            for _ in turn:
                step()
    profiler.report_samples()
    if env.asynchronous or not session.job.in_turns:
        profiler.find_cost_of_timers(step)
    profiler.find_limit(step)


class IterationPasses:
    """The first iteration of training warms up, the second is counted, the third is sampled, and the rest are timed."""

    def __init__(self, session: Session, agent: Agent) -> None:
        self._profiler = Profiler(session, agent.env.env, agent.calls, [Part(WRAPPER, agent.env, "step")])
        self._session = session
        self._agent = agent

    def _ending_rollouts(self, step: Callable[[Any], None]) -> Callable[[Any], None]:
        numbers, steps_per_env = itertools.count(1), self._agent.trainer.steps_per_env

        def stepped(actions: Any) -> None:
            step(actions)
            if not next(numbers) % steps_per_env:
                self._profiler.timer.switch(UPDATE)

        return stepped

    def train(self, after_update: Callable[[], None]) -> None:
        profiler = self._profiler
        passes: list[Callable[[], AbstractContextManager[object]]]
        passes = [partial(profiler.counting, lists_functions=True), profiler.sampling, profiler.timing]

        def between_iterations() -> None:
            profiler.timer.switch(OUTSIDE)
            if passes:
                current.close()
            after_update()
            if passes:
                current.enter_context(passes.pop(0)())
                current.enter_context(wrapped(self._agent.env, "step", self._ending_rollouts))
            profiler.timer.switch(INFERENCE)

        with closing(ExitStack()) as current:  # An exception ends training, and is no failure of the last pass.
            self._agent.trainer.train(between_iterations)

    def after_training(self) -> None:
        """The limit is that of the env alone, under random actions."""
        env = self._agent.env.env
        self._profiler.report_samples()
        actions = self._session.draw_actions(env, self._agent.env.raw_observations, MOST_COUNTED_STEPS).after(0)
        with env.stepping():
            self._profiler.find_limit(lambda: env.step(next(actions)))
