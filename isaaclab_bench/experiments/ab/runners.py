"""Does one side's runs, whole or turn by turn: in this process, or under another interpreter or checkout."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from isaaclab_bench._version import __version__
from isaaclab_bench.envs.task import ConfiguredTask
from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.ab.variants import Place
from isaaclab_bench.experiments.sweep.preflight import preflight
from isaaclab_bench.measure.turns import Order, Turn
from isaaclab_bench.options.requests import SteppedRequest
from isaaclab_bench.options.values import request_from
from isaaclab_bench.processes.child import Parent
from isaaclab_bench.processes.parent import NOT_INSTALLED, ChildProcess, Printed
from isaaclab_bench.processes.signals import describe_exit, on_stop_signal
from isaaclab_bench.schema.storage.writing import bundle_json
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.facts import RunFacts
from isaaclab_bench.workflows.listener import Listener, Relay
from isaaclab_bench.workflows.run import measure
from isaaclab_bench.workflows.supervisor import Supervisor, supervise
from isaaclab_bench.workflows.writer import Writer, Written

_POLL_S = 0.1


@dataclass(frozen=True)
class Ready:
    """A run that waits for its first turn."""

    device: str
    is_asynchronous: bool
    memory_bytes: int


@dataclass(frozen=True)
class Outcome:
    bundle_json: str
    paths: tuple[str, ...]
    failure: events.RunFailure | None
    phase: str
    """The run was in this phase when it ended."""
    notes: tuple[str, ...]


class Refused(UsageError):
    """A side that runs its own code cannot run the request."""

    def __init__(self, message: str, side: str, field: str | None) -> None:
        super().__init__(message, field=field)
        self.side = side

    def __reduce__(self) -> tuple[type[Refused], tuple[str, str, str | None]]:
        return type(self), (str(self), self.side, self.field)


class LacksTask(Refused):
    """That side does not have the task."""


class _Guard(Relay):
    """Ends a run as soon as it is known not to run the side's own code."""

    def __init__(self, place: Place, task: str, listener: Listener) -> None:
        super().__init__(listener)
        self._place, self._task = place, task
        self.notes: tuple[str, ...] = ()

    def configured(self, task: ConfiguredTask) -> None:
        self.notes = tuple(filter(None, [self._place.check_task(self._task, task.source_file)]))

    def imported(self, package_files: Sequence[str]) -> None:
        self._place.check_imports(package_files)

    def notice(self, text: str) -> None:
        self._listener.notice(text)

    def summary(self, text: str) -> None:
        pass


class Runner:
    """Has one run at a time. Only plain data goes in and out, since the caller may be another version of Python."""

    def __init__(self, place: Place, signals: list[str]) -> None:
        self.listener = Listener()
        self._place = place
        self._signals = signals
        self._open = ExitStack()
        self._is_ready = False

    def check(self, requests: Sequence[Mapping[str, Any]]) -> tuple[int, UsageError] | None:
        """Return the first request that cannot run, and why."""
        return preflight([request_from(data) for data in requests], self._signals).error

    def start(self, data: Mapping[str, Any], folder: str, in_turns: bool) -> None:
        """Start a run whose files go into `folder`, and return at once."""
        request = request_from(data)
        self._guard = _Guard(self._place, request.task, self.listener)
        # Play only reads the output folder, where `--checkpoint latest` looks.
        output = dataclasses.replace(request.output, path=Path(folder))
        self._writer = Writer(dataclasses.replace(request, output=output), self._guard)
        self._writer.require_writable()
        self._request = request if request.workflow == "play" else dataclasses.replace(request, output=output)
        if in_turns:
            run = supervise(self._request, self._guard, self._signals, in_turns=True)
            self._supervisor: Supervisor = self._open.enter_context(run)

    def run_whole(self) -> Outcome:
        with measure(self._request, self._guard, self._signals, self._writer) as facts:
            written = facts.usage_error or self._writer.write(facts)
        return self._outcome(written, facts)

    def wait_until_ready(self) -> Ready | None:
        """Return None if the run has ended instead."""
        if self._supervisor.take_turn(Order(0)) is None:
            return None
        env, self._is_ready = self._supervisor.facts.env, True
        assert env is not None, "a worker describes its env before it steps"
        return Ready(env.device, env.asynchronous, self._supervisor.memory_bytes())

    def take_turn(self, order: Order) -> Turn | None:
        """Return None if the run has ended instead."""
        return self._supervisor.take_turn(order)

    def finish(self) -> None:
        """End the run and write its files. Its env then closes, while the caller does something else."""
        facts = self._supervisor.finish()
        assert isinstance(facts.request, SteppedRequest)
        if facts.request.duration is None and facts.failure is None:
            facts.request = dataclasses.replace(facts.request, num_steps=facts.steps.steps.count)
        self._written = facts.usage_error or self._writer.write(facts)
        self._supervisor.resume()

    def close(self) -> Outcome:
        """Wait until a run that has finished has closed its env."""
        self._open.close()
        return self._outcome(self._written, self._supervisor.facts)

    def abandon(self) -> None:
        """End the run, if there is one, and write nothing."""
        if self._is_ready:
            self._is_ready = False
            self._supervisor.finish()
        self._open.close()

    def _error_of_side(self, error: UsageError, facts: RunFacts) -> UsageError:
        if self._place.is_here:
            return error
        message = f"In the {self._place.title}: {error}"
        if self._place.repository:
            message = message.replace(str(self._place.checkout), self._place.repository)
        is_lacking = error.field == "task" and facts.phase == "python_imports"
        return (LacksTask if is_lacking else Refused)(message, self._place.side, error.field)

    def _outcome(self, written: Written | UsageError, facts: RunFacts) -> Outcome:
        self._is_ready = False
        if isinstance(written, UsageError):
            raise self._error_of_side(written, facts)
        written = self._writer.add_notices(written, facts)
        if written.errors:
            raise OSError(" ".join(written.errors))
        paths, stored = tuple(map(str, written.paths)), self._writer.as_stored(written.bundle)
        return Outcome(bundle_json(stored), paths, facts.failure, facts.phase, self._guard.notes)


@dataclass(frozen=True)
class _Call:
    name: str
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class _Answer:
    value: Any = None
    error: BaseException | None = None


class _Relay:
    """Stands for an object in another process."""

    def __init__(self, call: Callable[[_Call], Any]) -> None:
        self._call = call

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return lambda *arguments: self._call(_Call(name, arguments))


def _serve(parent: Parent) -> None:
    """Be a side's runner. The supervisor belongs here, since it records this interpreter's versions."""
    signals: list[str] = []
    runner = Runner(parent.receive(), signals)
    runner.listener = cast("Listener", _Relay(parent.send))
    with on_stop_signal(signals.append):
        while call := parent.receive():
            try:
                parent.send(_Answer(getattr(runner, call.name)(*call.arguments)))
            except (UsageError, OSError, KeyboardInterrupt) as error:
                parent.send(_Answer(error=error))


class _RemoteRunner(_Relay):
    def __init__(self, place: Place, child: ChildProcess, signals: list[str]) -> None:
        super().__init__(self._ask)
        self.listener = Listener()
        self._python = place.interpreter().python
        self._child = child
        self._signals = signals
        self._passed_on = 0
        child.send(place)

    def _pass_signals_on(self) -> None:
        for name in self._signals[self._passed_on :]:
            self._child.stop(name)
            self._passed_on += 1

    def _messages(self) -> Iterator[Any]:
        while self._child.exit_status is None:
            yield from self._child.receive(_POLL_S)
            self._pass_signals_on()
        yield from self._child.drain_output()

    def _ask(self, call: _Call) -> Any:
        self._pass_signals_on()
        self._child.send(call)
        for message in self._messages():
            match message:
                case Printed(text):
                    self.listener.log(text)
                case _Call(name, arguments):
                    getattr(self.listener, name)(*arguments)
                case _Answer(value, error):
                    if error:
                        raise error
                    return value
        if self._signals:
            raise KeyboardInterrupt
        if (status := self._child.exit_status) == NOT_INSTALLED:
            needs = f"needs isaaclab-bench {__version__} installed, to measure with the same tool"
            raise UsageError(f"{self._python} {needs}.")
        raise UsageError(f"{self._python} {describe_exit(status or 0)} without a result.")


@contextmanager
def runners_for(places: Mapping[str, Place], signals: list[str]) -> Iterator[dict[str, Runner]]:
    """If one side must run elsewhere both do, so that they are started alike."""
    resolved = {side: place.resolved() for side, place in places.items()}
    if all(place.is_here for place in resolved.values()):
        yield {side: Runner(place, signals) for side, place in resolved.items()}
        return
    with ExitStack() as stack:
        runners = {}
        for side, place in resolved.items():
            child = stack.enter_context(ChildProcess(_serve, interpreter=place.interpreter()))
            runners[side] = cast("Runner", _RemoteRunner(place, child, signals))
        yield runners
