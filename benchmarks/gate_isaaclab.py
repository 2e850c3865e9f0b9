"""`ab` with its default options on the real Isaac-Cartpole-Direct, on an idle machine."""

from __future__ import annotations

from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.gate import longest, share_with, tries
from benchmarks.rounds import COMMAND, run


def figures(device: str) -> Iterator[Figure]:
    task = ("--task", "Isaac-Cartpole-Direct", "--num_envs", 64 if device == "cpu" else 4096, "--device", device)
    run(*COMMAND, "runtime", *task, "--num_steps", 1)  # Fills the kernel cache.
    for name, candidate, verdict in (
        ("Isaac-Cartpole-Direct passes against itself", None, "unchanged"),
        ("a 10% loss in it is a regression", "benchmarks.slower_isaac:Slower-Cartpole-Direct", "regression"),
    ):
        found = tries(5, task, candidate)
        yield share_with(name, found, verdict, 1)
        yield longest(name, found, 180)
