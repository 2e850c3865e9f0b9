"""`ab` with its default options on real CPU work: on an idle machine, and beside a load that comes and goes."""

from __future__ import annotations

import contextlib
import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchmarks.figures import Figure
from benchmarks.rounds import COMMAND, run

LOAD_PROCESSES = 6
_LOAD = """
import os, random, sys, time
draw, parent = random.Random(sys.argv[1]), os.getppid()
while os.getppid() == parent:
    until = time.monotonic() + draw.uniform(0.5, 4)
    while time.monotonic() < until:
        pass
    time.sleep(draw.uniform(0.5, 3))
"""
_CARTPOLE = ("--task", "CartPole-v1", "--num_envs", 4096)
_WRAPPED = ("--task", "benchmarks.slower_envs:NoSlower", "--num_envs", 4096)


@dataclass(frozen=True)
class Try:
    verdict: str
    ratio: float
    pairs: int
    seconds: float


def tries(count: int, shared: Sequence[object], candidate: str | None = None) -> list[Try]:
    """Run the whole command that often. `candidate` is the task of that side, if it has another."""
    own = ("--candidate_args", f"--task {candidate}") if candidate else ()
    finished = [run(*COMMAND, "ab", *shared, *own, "--json", codes=(0, 1, 3)) for _ in range(count)]
    results = [(each.json(), each.seconds) for each in finished]
    return [
        Try(result["verdict"], result["workloads"][0]["metrics"][0]["ratio"], result["pairs"], seconds)
        for result, seconds in results
    ]


def _spread(found: Sequence[Try]) -> str:
    ratios, pairs = [each.ratio for each in found], [each.pairs for each in found]
    return f"{len(found)} tries, ratios {min(ratios):.3f} to {max(ratios):.3f}, {min(pairs)} to {max(pairs)} pairs"


def share_with(name: str, found: Sequence[Try], verdict: str, at_least: float) -> Figure:
    share = sum(each.verdict == verdict for each in found) / len(found)
    return Figure(name, share, "share", at_least=at_least, detail=_spread(found))


def longest(name: str, found: Sequence[Try], at_most: float) -> Figure:
    seconds = [each.seconds for each in found]
    detail = f"median {statistics.median(seconds):.0f} s"
    return Figure(f"{name}, longest time", max(seconds), "s", at_most=at_most, detail=detail)


def _figures(where: str) -> Iterator[Figure]:
    for name, baseline, candidate, verdict in (
        (f"{where}: CartPole-v1 passes against itself", _CARTPOLE, None, "unchanged"),
        (f"{where}: a 10% loss is a regression", _WRAPPED, "benchmarks.slower_envs:TenthSlower", "regression"),
    ):
        found = tries(20, baseline, candidate)
        yield share_with(name, found, verdict, 0.95)
        yield Figure(f"{name}, median time", statistics.median(each.seconds for each in found), "s", at_most=30)

    name = f"{where}: a 4% loss is a regression at a threshold of 2%"
    found = tries(10, (*_WRAPPED, "--threshold", 0.02), "benchmarks.slower_envs:FourPercentSlower")
    yield share_with(name, found, "regression", 0.9)
    yield longest(name, found, 120)

    name = f"{where}: a 15% loss in one step of 200 is a regression"
    found = tries(3, _WRAPPED, "benchmarks.slower_envs:RarelySlow")
    yield share_with(name, found, "regression", 1)
    yield Figure(f"{name}, largest error", max(abs(each.ratio - 200 / 235) for each in found), "share", at_most=0.03)

    found = tries(3, ("--task", "benchmarks.slower_envs:Queued"), "benchmarks.slower_envs:QueuedTenthSlower")
    error = max(abs(each.ratio / 0.9 - 1) for each in found)
    yield Figure(f"{where}: largest error of the ratio with queued work", error, "share", 0.02, detail=_spread(found))


@contextlib.contextmanager
def varying_load() -> Iterator[None]:
    """Each process has a session of its own. Linux can share the CPU out by session, which would shield a worker."""
    with contextlib.ExitStack() as stack:
        for seed in range(LOAD_PROCESSES):
            process = subprocess.Popen([sys.executable, "-c", _LOAD, str(seed)], start_new_session=True)
            stack.callback(stack.enter_context(process).kill)
        yield


def figures(device: str) -> Iterator[Figure]:
    yield from _figures("idle")
    with varying_load():
        yield from _figures("under load")
