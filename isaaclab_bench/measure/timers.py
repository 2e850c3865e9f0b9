"""Times calls inside a step, such as Isaac Lab's profile scopes, by wrapping the engine's methods for a while."""

from __future__ import annotations

import inspect
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Literal

PROFILE_TIMINGS_FILE = "profile_timings.json"

_INHERITED = object()
_Function = Callable[..., Any]


@dataclass(frozen=True)
class Scope:
    """One of Isaac Lab's two profile scopes. The environment variable `variable` switches it on."""

    key: Literal["physics", "render"]
    """The scope's keys in a bundle's `extra` start with this."""
    label: str
    variable: str

    @property
    def is_requested(self) -> bool:
        return os.environ.get(self.variable, "0") != "0"


SCOPES = (
    Scope("physics", "IsaacLab::Physics::step", "ISAACLAB_PHYSICS_PROFILE"),
    Scope("render", "IsaacLab::Renderer::render", "ISAACLAB_RENDER_PROFILE"),
)


def _stand_in(owner: object, name: str, wrap: Callable[[_Function], _Function]) -> object:
    """Return the wrapped method, in a form that binds `self` or `cls` as the original does."""
    if not isinstance(owner, type):
        return wrap(getattr(owner, name))
    declared = inspect.getattr_static(owner, name)
    if isinstance(declared, classmethod):
        return classmethod(wrap(declared.__func__))
    return wrap(declared) if inspect.isfunction(declared) else staticmethod(wrap(getattr(owner, name)))


@contextmanager
def replaced(owner: object, name: str, stand_in: object) -> Iterator[None]:
    """Set an attribute of an instance or a class. Restore exactly what was there, unless the env has set its own."""
    own = vars(owner).get(name, _INHERITED)
    setattr(owner, name, stand_in)
    try:
        yield
    finally:
        if vars(owner).get(name) is stand_in:
            delattr(owner, name) if own is _INHERITED else setattr(owner, name, own)


def wrapped(owner: object, name: str, wrap: Callable[[_Function], _Function]) -> AbstractContextManager[None]:
    return replaced(owner, name, _stand_in(owner, name, wrap))


class CallTimer:
    """Sums the time of calls. It synchronizes the device on entry and exit, so the time is the call's own work."""

    def __init__(self, synchronize: Callable[[], None], on_call: Callable[[int], None] | None = None) -> None:
        self._synchronize = synchronize
        self._on_call = on_call
        self._inside = False
        self.total_ns = 0
        self.calls = 0

    def around(self, owner: object, name: str) -> AbstractContextManager[None]:
        return wrapped(owner, name, self._timed)

    def _timed(self, method: _Function) -> _Function:
        def timed(*args: Any, **kwargs: Any) -> Any:
            if self._inside:
                return method(*args, **kwargs)
            self._synchronize()
            self._inside = True
            start = time.perf_counter_ns()
            try:
                result = method(*args, **kwargs)
                self._synchronize()
            finally:
                self._inside = False
            elapsed = time.perf_counter_ns() - start
            self.total_ns += elapsed
            self.calls += 1
            if self._on_call:
                self._on_call(elapsed)
            return result

        return timed
