"""A test case whose `setUp` and `tearDown` are coroutines, as in Kit."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import sys
import unittest
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any


async def _call(method: Callable[[], object]) -> None:
    if inspect.isawaitable(result := method()):
        await result


class AwaitedFixtures(unittest.IsolatedAsyncioTestCase):
    """unittest calls `setUp` and `tearDown` without awaiting them, so they are moved into its two async hooks."""

    def run(self, result: unittest.TestResult | None = None) -> unittest.TestResult | None:
        with self._moved_fixtures():
            return super().run(result)

    def debug(self) -> None:
        with self._moved_fixtures():
            super().debug()

    @contextlib.contextmanager
    def _moved_fixtures(self) -> Iterator[None]:
        # Attributes of the instance hide the methods from unittest, and leave `super().setUp()` as it is.
        shadows: dict[str, Any] = vars(self)
        async_set_up, async_tear_down = self.asyncSetUp, self.asyncTearDown

        async def set_up() -> None:
            del shadows["setUp"]
            asyncio.get_running_loop().set_debug(False)  # unittest's debug mode slows every await down.
            await _call(self.setUp)
            await async_set_up()

        async def tear_down() -> None:
            try:
                await async_tear_down()
            finally:
                await _call(self.tearDown)
            shadows["tearDown"] = lambda: None

        shadows.update(setUp=lambda: None, asyncSetUp=set_up, asyncTearDown=tear_down)
        try:
            yield
        finally:
            for name in ("setUp", "tearDown", "asyncSetUp", "asyncTearDown"):
                shadows.pop(name, None)


if TYPE_CHECKING:
    AsyncTestCase = AwaitedFixtures
else:
    # Kit's runner awaits a test's `run` inside Kit's own event loop, which only its own class allows.
    AsyncTestCase = getattr(sys.modules.get("omni.kit.test"), "AsyncTestCase", AwaitedFixtures)
