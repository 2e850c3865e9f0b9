"""Times the parts of a step, by wrapping the calls that an engine names for them."""

from __future__ import annotations

import functools
import inspect
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol

from isaaclab_bench.measure.code import source_of
from isaaclab_bench.measure.timers import replaced, wrapped
from isaaclab_bench.measure.turns import Scheduling, interrupted_ns

UNATTRIBUTED = "unattributed"
"""This is the time of a step that lies in no part."""
DEVICE = "device"
"""This is the wait for work that was queued outside any part."""
INFERENCE, UPDATE, WRAPPER = AROUND_ENV = ("inference", "update", "wrapper")
"""An agent has these beside its env. The last is our adapter, with the episode probe."""
ENV = "env"
OUTSIDE = ""

_Function = Callable[..., Any]
_SHORTEST_INTERRUPTION_NS = 200_000


@dataclass(frozen=True)
class Part:
    """One part of a step: the calls of `owner.attribute`, which is a method, a property or a stored callable.

    Dots in `name` make the tree: `rewards.alive` lies in `rewards`. Several calls may share one name. The time of a
    part that another calls counts only for the inner one.
    """

    name: str
    owner: object
    attribute: str
    _: KW_ONLY
    is_rare: bool = False
    """Many steps may pass without it, so the user is told if it never ran."""

    @property
    def source(self) -> str | None:
        declared = inspect.getattr_static(self.owner, self.attribute, None)
        return source_of(declared if isinstance(declared, property) else getattr(self.owner, self.attribute))


class Device(Protocol):
    """What a timer needs of a device that queues work."""

    def wait(self) -> None: ...

    def open_range(self, name: str) -> None: ...

    def close_range(self) -> None: ...


class _Interruptions:
    """Finds the time for which other programs held the CPU. The scheduler is asked only after a long stretch."""

    def __init__(self, scheduling: Scheduling) -> None:
        self._scheduling = scheduling
        self._times, self._asked_at, self._ran_ns = scheduling.times(), time.perf_counter_ns(), time.thread_time_ns()

    def before(self, now: int) -> int:
        if now - self._asked_at - (time.thread_time_ns() - self._ran_ns) < _SHORTEST_INTERRUPTION_NS:
            return 0
        before, self._times = self._times, self._scheduling.times()
        found = interrupted_ns(now - self._asked_at, before, self._times)
        self._asked_at, self._ran_ns = time.perf_counter_ns(), time.thread_time_ns()
        return found


class PartTimer:
    """Counts each moment of the stepping thread in one part.

    With a `device`, it waits at each change of part, so that queued work counts for the part that queued it. With
    `scheduling`, it leaves out interruptions, as a turn in lockstep does.
    """

    def __init__(self, device: Device | None = None, scheduling: Scheduling | None = None) -> None:
        self.own_ns: Counter[str] = Counter()
        self.calls: Counter[str] = Counter()
        self.current = OUTSIDE
        self._device = device
        self._interruptions = scheduling and _Interruptions(scheduling)
        self._thread = threading.get_ident()
        self._since = time.perf_counter_ns()

    @property
    def total_s(self) -> float:
        return (self.own_ns.total() - self.own_ns[OUTSIDE]) / 1e9

    def _add_time(self, name: str) -> None:
        now = time.perf_counter_ns()
        elapsed = now - self._since
        if self._interruptions and elapsed > _SHORTEST_INTERRUPTION_NS:
            elapsed, now = max(elapsed - self._interruptions.before(now), 0), time.perf_counter_ns()
        self.own_ns[name] += elapsed
        self._since = now

    def switch(self, name: str) -> str:
        """Go on in another part, and return the one that was left."""
        left = self.current
        if self._device:
            self._add_time(left)
            self._device.wait()
        self._add_time(DEVICE if self._device and left == UNATTRIBUTED else left)
        self.current = name
        return left

    def timed(self, name: str, function: _Function) -> _Function:
        def call(*args: Any, **kwargs: Any) -> Any:
            if threading.get_ident() != self._thread:
                return function(*args, **kwargs)
            self.calls[name] += 1
            left = self.switch(name)
            if self._device:
                self._device.open_range(name)
            try:
                result = function(*args, **kwargs)
            except BaseException:
                self.current = left  # Waiting for a device that has failed would raise another error.
                raise
            finally:
                if self._device:
                    self._device.close_range()
            self.switch(left)
            return result

        # A sampled stack then shows the part. `part_in_stack` reads it.
        call.__code__ = call.__code__.replace(co_name=f"<part {name}>")
        return functools.wraps(function)(call)

    def _on_the_class(self, part: Part, attribute: str, instance: object) -> AbstractContextManager[None]:
        """Python looks a property and `__call__` up on the class, whose other instances must not count."""
        declared = inspect.getattr_static(type(instance), attribute)
        plain: Any = declared.fget if isinstance(declared, property) else declared
        timed = self.timed(part.name, plain)

        @functools.wraps(plain)
        def chosen(own: object, /, *args: Any, **kwargs: Any) -> Any:
            return (timed if own is instance else plain)(own, *args, **kwargs)

        return replaced(type(instance), attribute, declared.getter(chosen) if plain is not declared else chosen)

    def _around(self, part: Part) -> AbstractContextManager[None]:
        declared = inspect.getattr_static(part.owner, part.attribute, None)
        if isinstance(declared, property) or (inspect.isfunction(declared) and not hasattr(part.owner, "__dict__")):
            return self._on_the_class(part, part.attribute, part.owner)
        if inspect.isfunction(inspect.getattr_static(type(declared), "__call__", None)):
            return self._on_the_class(part, "__call__", declared)  # Others use this object's attributes, so it stays.
        return wrapped(part.owner, part.attribute, functools.partial(self.timed, part.name))

    @contextmanager
    def around(self, parts: Iterable[Part]) -> Iterator[None]:
        with ExitStack() as stack:
            for part in parts:
                stack.enter_context(self._around(part))
            yield


def part_in_stack(function: str) -> str | None:
    """Return the part that a frame of this name begins, if it is a timer's."""
    return function.removeprefix("<part ").removesuffix(">") if function.startswith("<part ") else None
