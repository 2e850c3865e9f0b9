"""Finds the envs that a script makes, by wrapping the makers once the script has imported them."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any

from isaaclab_bench._imports import after_import
from isaaclab_bench.measure.timers import replaced, wrapped
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.recording.loop import Loop

_Function = Callable[..., Any]

# Scripts build these batches themselves, around envs from `gymnasium.make`.
_BATCHES = {
    "gymnasium.vector": ("SyncVectorEnv", "AsyncVectorEnv"),
    "stable_baselines3.common.vec_env": ("DummyVecEnv", "SubprocVecEnv"),
}


class _Finder:
    def __init__(self, loop: Loop, script: str, stack: ExitStack) -> None:
        self._loop, self._stack = loop, stack
        self._latest_task = script
        self._has_made_one = False

    def _timed(self, make: Callable[[], Any]) -> tuple[Any, float]:
        is_first, self._has_made_one = not self._has_made_one, True
        if is_first:
            self._loop.send(events.PhaseStarted("env_creation"))
        start = time.perf_counter()
        made = make()
        seconds = time.perf_counter() - start
        if is_first:
            self._loop.send(events.PhaseStarted("script"))
        return made, seconds

    def _maker(self, make: _Function) -> _Function:
        @functools.wraps(make)
        def making(id: Any, *args: Any, **kwargs: Any) -> Any:
            if not self._loop.is_here:
                return make(id, *args, **kwargs)
            self._loop.announce(str(getattr(id, "id", id)))
            env, seconds = self._timed(lambda: make(id, *args, **kwargs))
            self._latest_task = getattr(getattr(env.unwrapped, "spec", None), "id", None) or str(getattr(id, "id", id))
            # Some wrappers go past those that Gymnasium has put around the env.
            for each in (env.unwrapped, env):
                self._loop.watch(each, self._latest_task, seconds)
            return env

        return making

    def _constructor(self, construct: _Function) -> _Function:
        @functools.wraps(construct)
        def constructing(env: Any, *args: Any, **kwargs: Any) -> None:
            if not self._loop.is_here:
                construct(env, *args, **kwargs)
                return
            _, seconds = self._timed(lambda: construct(env, *args, **kwargs))
            self._loop.watch(env, self._latest_task, seconds)

        return constructing

    def wrap_makers(self, gymnasium: ModuleType) -> None:
        for name in ("make", "make_vec"):
            making = self._maker(getattr(gymnasium, name))
            for module in (gymnasium, gymnasium.envs.registration):  # A pickle finds the function by its second name.
                self._stack.enter_context(replaced(module, name, making))

    def wrap_batches(self, module: ModuleType) -> None:
        for name in _BATCHES[module.__name__]:
            self._stack.enter_context(wrapped(getattr(module, name), "__init__", self._constructor))


@contextmanager
def finding_envs(loop: Loop, script: str) -> Iterator[None]:
    """`script` names an env whose id is not seen in this process."""
    with ExitStack() as stack:
        finder = _Finder(loop, script, stack)
        stack.enter_context(after_import("gymnasium", finder.wrap_makers))
        for module in _BATCHES:
            stack.enter_context(after_import(module, finder.wrap_batches))
        yield
