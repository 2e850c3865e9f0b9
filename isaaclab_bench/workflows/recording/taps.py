"""Listens to an env's methods in place, so that the env stays the very object that all wrappers expect."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

_ABSENT = object()


class Tap:
    """Stands in the env's own attributes for one method, and gives each call to `around`, with that method first."""

    def __init__(self, env: object, name: str, around: Callable[..., Any]) -> None:
        self._attributes, self._name = vars(env), name
        self._own = self._attributes.get(name, _ABSENT)
        self._method = self.__wrapped__ = getattr(env, name)
        self._call: Callable[..., Any] = functools.partial(around, self._method)
        self._attributes[name] = self  # Not by `setattr`, which a wrapper may pass on to the env inside.

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of the env gets its own plain method."""
        return functools.partial, (self._method,)

    def remove(self) -> None:
        self._call = self._method  # For whoever has kept it.
        if self._attributes.get(self._name) is self:
            del self._attributes[self._name]
            self._attributes.update({} if self._own is _ABSENT else {self._name: self._own})


@dataclass(eq=False)
class Tapped:
    """An env that the loop may step."""

    env: Any
    task: str
    creation_s: float | None
    """With its first reset, once that has been seen."""
    seed: int | None = None
    was_reset: bool = False
    steps: int = 0
    repeated: tuple[Any, int] | None = None
    """Its first step stepped this env inside it this many times."""
    taps: list[Tap] = field(default_factory=list)

    @property
    def frames(self) -> int:
        count = getattr(getattr(self.env, "unwrapped", self.env), "num_envs", 1)
        return self.steps * (count if isinstance(count, int) else 1)

    def release(self) -> None:
        while self.taps:
            self.taps.pop().remove()


def step_method(env: object) -> str:
    """The wrappers of sb3 skip the `step` of the env inside, and call its two halves."""
    return "step_wait" if hasattr(type(env), "env_is_wrapped") and hasattr(type(env), "step_wait") else "step"


def can_be_tapped(env: object) -> bool:
    return isinstance(getattr(env, "__dict__", None), dict) and callable(getattr(env, "step", None))
