"""Environments that do a known share more of their own real work, so that the true ratio is known by counting."""

from __future__ import annotations

import hashlib
import queue
import threading
from collections import deque
from functools import partial
from typing import Any

import gymnasium

from benchmarks.plain_envs import Idle


class Repeating(gymnasium.vector.VectorWrapper):
    """Every `period`-th step takes the last `extra` actions again. Its speed is period / (period + extra)."""

    def __init__(self, num_envs: int, device: str, seed: int, *, period: int, extra: int) -> None:
        super().__init__(gymnasium.make_vec("CartPole-v1", num_envs))
        self._period, self._count = period, 0
        self._latest: deque[Any] = deque(maxlen=extra)

    def step(self, actions: Any) -> Any:
        self._count += 1
        self._latest.append(actions)
        if not self._count % self._period:
            for earlier in self._latest:
                self.env.step(earlier)
        return self.env.step(actions)


# The baseline has the wrapper too, or its own cost would be added to each loss.
NoSlower = partial(Repeating, period=200, extra=0)
TenthSlower = partial(Repeating, period=9, extra=1)
FourPercentSlower = partial(Repeating, period=24, extra=1)
RarelySlow = partial(Repeating, period=200, extra=35)


class Queued(Idle):
    """A step only queues its work, which a thread does on the CPU without holding the GIL."""

    blocks = 9
    _BLOCK = bytes(2**17)

    def __init__(self, num_envs: int, device: str, seed: int) -> None:
        super().__init__(num_envs, device, seed)
        self._jobs: queue.Queue[int] = queue.Queue()
        threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while True:
            for _ in range(self._jobs.get()):
                hashlib.sha256(self._BLOCK)
            self._jobs.task_done()

    def step(self, actions: Any) -> Any:
        self._jobs.put(self.blocks)
        return self._result

    def synchronize(self) -> None:
        self._jobs.join()


class QueuedTenthSlower(Queued):
    blocks = 10
