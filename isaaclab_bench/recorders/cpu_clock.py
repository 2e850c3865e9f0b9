"""The CPU time of one process, finer than the 10 to 16 ms ticks that psutil counts in."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
import time


def has_fine_process_time() -> bool:
    """Whether `time.process_time` is finer than a tick."""
    return sys.platform != "win32"


def fine_cpu_s(pid: int) -> float | None:
    """The CPU time of all threads of a process, or None where only ticks are to be had."""
    if pid == os.getpid() and has_fine_process_time():
        return time.process_time()
    if sys.platform == "linux":
        clock = ctypes.c_int()
        if _libc().clock_getcpuclockid(pid, ctypes.byref(clock)) == 0:
            try:
                return time.clock_gettime(clock.value)
            except OSError:  # The process ended between the two calls.
                return None
    return None


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
