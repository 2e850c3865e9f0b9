"""A recorded training beside the same script unrecorded, and beside our own `training`. The three take turns."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import isaaclab_bench as bench
from benchmarks.figures import Figure
from benchmarks.rounds import COMMAND, Finished, median_ratio, run
from benchmarks.turns import in_turns

ROUNDS = 5  # Each run lasts about a hundred turns, since the script's own clock can be off by one.
_EXAMPLE = Path(__file__).parents[1] / "examples" / "python" / "cleanrl_style.py"


def _number(finished: Finished, pattern: str) -> float:
    (text,) = re.findall(pattern, finished.output)
    return float(text)


def _against_rivals(
    name: str, commands: Mapping[str, Sequence[object]], iterations: int, own_clock: str, *, is_rate: bool
) -> Iterator[Figure]:
    """`own_clock` finds what the script itself says of its speed. The recorded bundle goes to `out`."""
    recorded, ours, slowdowns = [], [], []
    for _ in range(ROUNDS):
        found = in_turns(commands)
        (bundle,) = bench.read_bundles("out")
        shutil.rmtree("out")
        if not isinstance(bundle, bench.TrainingBundle) or bundle.runtime.iterations_completed != iterations:
            raise RuntimeError(f"{name} was not recorded as {iterations} iterations of training")
        recorded.append(bundle.runtime.total_fps.mean)
        ours.append(found["ours"].json()["runs"][0]["metrics"]["total_fps"])
        ratio = _number(found["recorded"], own_clock) / _number(found["plain"], own_clock)
        slowdowns.append(1 / ratio if is_rate else ratio)
    ratio, spread = median_ratio(recorded, ours)
    yield Figure(f"{name}: recorded FPS over our training's", ratio, "x", at_least=0.95, at_most=1.05, detail=spread)
    ratio, spread = median_ratio(slowdowns, [1.0] * ROUNDS)
    yield Figure(f"{name}: training time recorded over unrecorded", ratio, "x", at_most=1.02, detail=spread)


def _isaac_lab(device: str) -> Iterator[Figure]:
    iterations, num_envs = (40, 1024) if device == "cpu" else (150, 4096)
    task = ("--task", "Isaac-Cartpole-Direct", "--num_envs", num_envs, "--device", device, "--seed", 42)
    run(*COMMAND, "runtime", *task, "--num_steps", 1)  # Fills the kernel cache.
    training = ("--rl_library", "rsl_rl", *task, "--max_iterations", iterations)
    theirs = ("-m", "isaaclab", "train", *training, f"agent.device={device}")
    commands = {
        "recorded": (*COMMAND, "record", "--output_path", "out", *theirs, "--run_name", "recorded"),
        "plain": (sys.executable, *theirs),
        "ours": (*COMMAND, "training", *training, "--json"),
    }
    yield from _against_rivals("Isaac Lab's train", commands, iterations, r"Training time: ([\d.]+)", is_rate=False)


def _cleanrl() -> Iterator[Figure]:
    iterations, metadata = 250, Path("site", "cleanrl_style-1.dist-info").absolute()
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: cleanrl-style\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[isaaclab_bench.rl_libraries]\ncleanrl = benchmarks.cleanrl:LIBRARY\n")
    with_library = ("env", f"PYTHONPATH={metadata.parent}{os.pathsep}{os.environ['PYTHONPATH']}")
    training = ("--rl_library", "cleanrl", "--task", "Pendulum-v1", "--max_iterations", iterations, "--json")
    commands = {
        "recorded": (sys.executable, _EXAMPLE, "--iterations", iterations),
        "plain": (sys.executable, "-m", "benchmarks.cleanrl", "--iterations", iterations),
        "ours": (*with_library, *COMMAND, "training", *training),
    }
    yield from _against_rivals("The CleanRL-style example", commands, iterations, r"SPS: (\d+)", is_rate=True)


def figures(device: str) -> Iterator[Figure]:
    yield from _cleanrl()
    yield from _isaac_lab(device)
