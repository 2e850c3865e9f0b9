"""Listens to an env's methods in place, so that the env stays the very object that all wrappers expect."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


def _discard(env: object, name: str) -> bool:
    """Delete an attribute of the env itself, and say whether it had one. That of its class stays."""
    try:
        object.__delattr__(env, name)
    except AttributeError:
        return False
    return True


class Tap:
    """Stands in the env's own attributes for one method, and gives each call to `around`, with that method first.

    It uses the setter of `object`. A wrapper's may pass the value on to the env inside. And once anyone has asked for
    an object's `__dict__`, CPython 3.11 reads its attributes more slowly for good: by 3% of a `SyncVectorEnv`'s step.
    """

    def __init__(self, env: object, name: str, around: Callable[..., Any]) -> None:
        self._env, self._name = env, name
        self._method = self.__wrapped__ = getattr(env, name)
        self._call: Callable[..., Any] = functools.partial(around, self._method)
        self._was_own = _discard(env, name)
        object.__setattr__(env, name, self)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of the env gets its own plain method."""
        return functools.partial, (self._method,)

    def remove(self) -> None:
        self._call = self._method  # For whoever has kept it.
        if getattr(self._env, self._name, None) is self:
            _discard(self._env, self._name)
            if self._was_own:
                object.__setattr__(self._env, self._name, self._method)


@dataclass(eq=False)
class Tapped:
    """An env that the loop may step."""

    env: Any
    task: str
    creation_s: float | None
    """This includes the first reset, once that has been seen."""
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


def can_be_tapped(env: object, name: str) -> bool:
    if not callable(getattr(env, name, None)):
        return False
    try:
        Tap(env, name, operator.call).remove()
    except (AttributeError, TypeError):  # The method is a property, or the env has slots or is compiled.
        return False
    return True
