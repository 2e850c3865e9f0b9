"""The size of a planted cost, and its own account of how long it took."""

import atexit
import math
import os
import sys
import time
from pathlib import Path

EPISODE_STEPS = 20
INTERVAL_STEPS = 5
SECONDS = float(os.environ.get("PLANTED_SECONDS", 0))
LOOPS = int(os.environ.get("PLANTED_LOOPS", 0))

_durations: list[float] = []


@atexit.register
def _write_account() -> None:
    with Path(os.environ.get("PLANTED_ACCOUNT", os.devnull)).open("a", encoding="utf-8") as file:
        file.writelines(f"{seconds}\n" for seconds in _durations)


def account(began: float) -> None:
    """Note the thread's time since then, unless a profiler has slowed it."""
    if sys.getprofile() is None:
        _durations.append(time.thread_time() - began)


def compute(loops: int) -> None:
    for number in range(loops):
        math.sqrt(number)
