"""Times calls that happen inside a step, by wrapping the engine's methods for a while."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_INHERITED = object()


@contextmanager
def replaced(owner: object, name: str, replacement: Callable[..., Any]) -> Iterator[None]:
    """Put a function in place of a method, on an instance or a class, and restore exactly what was there."""
    own = vars(owner).get(name, _INHERITED)
    setattr(owner, name, staticmethod(replacement) if isinstance(owner, type) else replacement)
    try:
        yield
    finally:
        if own is _INHERITED:
            delattr(owner, name)
        else:
            setattr(owner, name, own)


class CallTimer:
    """Sums the time of calls. It waits for the device on entry and exit, so the time is the call's own work."""

    def __init__(self, synchronize: Callable[[], None], on_call: Callable[[int], None] | None = None) -> None:
        self._synchronize = synchronize
        self._on_call = on_call
        self._inside = False
        self.total_ns = 0
        self.calls = 0

    @contextmanager
    def around(self, owner: object, name: str) -> Iterator[None]:
        method = getattr(owner, name)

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

        with replaced(owner, name, timed):
            yield
