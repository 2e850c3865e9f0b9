"""What the kernel's scheduler does to this process and its descendants: how long they ran, and how long they queued."""

from __future__ import annotations

import contextlib
import os
import sys
import time

from isaaclab_bench.machine import linux
from isaaclab_bench.measure.turns import CpuTimes

_PROCESSOR_FIELD = 36  # proc(5) numbers it 39, counting from 1 and with the two that precede the state.


def _read(path: str) -> bytes:
    """It is read for each thread around each turn, and `Path.read_bytes` costs four times as much."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 2**16)
    finally:
        os.close(descriptor)


class Scheduler:
    """Call it from the thread that steps. Outside Linux it sees neither the queues nor the descendants."""

    def __init__(self) -> None:
        self._proc = os.fspath(linux.PROC)
        self._pid = os.getpid()
        self._seen: dict[str, tuple[int, int]] = {}
        self._descendants_ns = self._queued_ns = 0

    def _add_thread(self, pid: int, thread: str) -> list[int]:
        """Count what it has done since it was last seen, and return its children."""
        folder = f"{self._proc}/{pid}/task/{thread}"
        ran_ns, queued_ns = map(int, _read(f"{folder}/schedstat").split()[:2])
        ran_before, queued_before = self._seen.get(thread, (0, 0))
        self._seen[thread] = ran_ns, queued_ns
        self._queued_ns += queued_ns - queued_before
        if pid != self._pid:
            self._descendants_ns += ran_ns - ran_before
        return list(map(int, _read(f"{folder}/children").split()))

    def times(self) -> CpuTimes:
        unvisited = [self._pid]
        while unvisited:
            with contextlib.suppress(OSError):
                for thread in os.listdir(f"{self._proc}/{(pid := unvisited.pop())}/task"):  # noqa: PTH208
                    with contextlib.suppress(OSError):  # It has just ended.
                        unvisited += self._add_thread(pid, thread)
        own_ns = time.thread_time_ns()
        return CpuTimes(own_ns, time.process_time_ns() - own_ns + self._descendants_ns, self._queued_ns)

    def current_cpu(self) -> int | None:
        with contextlib.suppress(OSError):
            return int(_read(f"{self._proc}/thread-self/stat").rpartition(b")")[2].split()[_PROCESSOR_FIELD])
        return None

    def move_to(self, cpu: int | None) -> None:
        """Go to that CPU without staying tied to it, since threads that the env starts would inherit the tie."""
        if sys.platform == "linux" and cpu in (allowed := os.sched_getaffinity(0)) and cpu is not None:
            os.sched_setaffinity(0, {cpu})
            os.sched_setaffinity(0, allowed)
