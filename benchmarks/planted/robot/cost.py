"""The size of a planted cost, and its own account of how long it took."""

import atexit
import math
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def account() -> Iterator[float]:
    """Yield when it began. A call that a profiler slows is left out."""
    began = time.perf_counter()
    yield began
    if sys.getprofile() is None:
        _durations.append(time.perf_counter() - began)


def compute(loops: int) -> None:
    for number in range(loops):
        math.sqrt(number)
