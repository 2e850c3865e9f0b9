"""Measures rivals in turn, so that whatever drifts on the machine falls on all of them."""

from __future__ import annotations

import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import psutil

_Result = TypeVar("_Result")

COMMAND = (sys.executable, "-m", "isaaclab_bench")


def interleaved(rivals: Mapping[str, Callable[[], _Result]], rounds: int) -> dict[str, list[_Result]]:
    results: dict[str, list[_Result]] = {name: [] for name in rivals}
    for index in range(rounds):
        for name in reversed([*rivals]) if index % 2 else rivals:
            results[name].append(rivals[name]())
    return results


def median_ratio(numerators: Sequence[float], denominators: Sequence[float]) -> tuple[float, str]:
    """Of the rounds' own ratios, and their range in words."""
    return median_of([above / below for above, below in zip(numerators, denominators, strict=True)])


def median_of(ratios: Sequence[float]) -> tuple[float, str]:
    return statistics.median(ratios), f"{len(ratios)} rounds, {min(ratios):.3g} to {max(ratios):.3g}"


def seconds_each(work: Callable[[], object], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - start) / calls


@dataclass(frozen=True)
class Finished:
    seconds: float
    output: str

    def json(self) -> Any:
        return json.loads(self.output)


def words(command: Sequence[object]) -> list[str]:
    return [os.fspath(word) if isinstance(word, os.PathLike) else str(word) for word in command]


def run(*command: object, codes: Sequence[int] = (0,)) -> Finished:
    start = time.perf_counter()
    done = subprocess.run(words(command), capture_output=True, text=True, check=False)
    if done.returncode not in codes:
        raise RuntimeError(f"{' '.join(words(command))} exited with {done.returncode}:\n{done.stderr[-3000:]}")
    return Finished(time.perf_counter() - start, done.stdout)


def peak_megabytes(*command: object) -> float:
    """The largest sum of resident memory over the command's processes, sampled 100 times a second."""
    peak = 0
    with psutil.Popen(words(command), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
            time.sleep(0.01)
    if process.returncode:
        raise RuntimeError(f"{' '.join(words(command))} exited with {process.returncode}")
    return peak / 1e6
