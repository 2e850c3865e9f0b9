"""A recorded training beside the same script unrecorded, and beside our own `training`. The rivals take turns."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import isaaclab_bench as bench
from benchmarks.figures import Figure
from benchmarks.rounds import COMMAND, Finished, interleaved, median_of, run, words
from benchmarks.turns import in_turns

ROUNDS = 5
_ROUNDS_BY_ITERATION = 9
_EXAMPLE = Path(__file__).parents[1] / "examples" / "python" / "cleanrl_style.py"


def _in_rounds(commands: Mapping[str, Sequence[object]], iterations: int) -> list[tuple[float, dict[str, Finished]]]:
    """Return each round's recorded FPS over that of our training, and its runs. The recorded bundle goes to `out`."""
    rounds = []
    for _ in range(ROUNDS):
        found = in_turns(commands)
        (bundle,) = bench.read_bundles("out")
        shutil.rmtree("out")
        if not isinstance(bundle, bench.TrainingBundle) or bundle.runtime.iterations_completed != iterations:
            raise RuntimeError(f"{words(commands['recorded'])} was not recorded as {iterations} iterations of training")
        ours = found["ours"].json()["runs"][0]["metrics"]["total_fps"]
        rounds.append((bundle.runtime.total_fps.mean / ours, found))
    return rounds


def _agreement(name: str, ratios: Sequence[float]) -> Figure:
    ratio, spread = median_of(ratios)
    return Figure(f"{name}: recorded FPS over our training's", ratio, "x", at_least=0.95, at_most=1.05, detail=spread)


def _cost(name: str, ratios: Sequence[float]) -> Figure:
    ratio, spread = median_of(ratios)
    return Figure(f"{name}: training time recorded over unrecorded", ratio, "x", at_most=1.02, detail=spread)


def _own_clock(finished: Finished) -> float:
    (text,) = re.findall(r"Training time: ([\d.]+)", finished.output)
    return float(text)


def _isaac_lab(device: str) -> Iterator[Figure]:
    name, (iterations, num_envs) = "Isaac Lab's train", (40, 1024) if device == "cpu" else (150, 4096)
    task = ("--task", "Isaac-Cartpole-Direct", "--num_envs", num_envs, "--device", device, "--seed", 42)
    run(*COMMAND, "runtime", *task, "--num_steps", 1)  # Fills the kernel cache.
    training = ("--rl_library", "rsl_rl", *task, "--max_iterations", iterations)
    theirs = ("-m", "isaaclab", "train", *training, f"agent.device={device}")
    commands = {
        "recorded": (*COMMAND, "record", "--output_path", "out", *theirs, "--run_name", "recorded"),
        "plain": (sys.executable, *theirs),
        "ours": (*COMMAND, "training", *training, "--json"),
    }
    rounds = _in_rounds(commands, iterations)
    yield _agreement(name, [ratio for ratio, _ in rounds])
    yield _cost(name, [_own_clock(found["recorded"]) / _own_clock(found["plain"]) for _, found in rounds])


def _by_iteration(iterations: int) -> float:
    """Return the example's time, recorded over plain. Turns by the clock vary by more than the bound here."""

    def take_turn(side: subprocess.Popen[str]) -> float:
        assert side.stdin
        assert side.stdout
        print(file=side.stdin, flush=True)
        return float(side.stdout.readline())

    with contextlib.ExitStack() as stack:
        sides = {}
        for name in ("recorded", "plain"):
            command = words((sys.executable, "-m", "benchmarks.cleanrl", name, "--iterations", iterations))
            pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
            side = stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=quiet, text=True))
            stack.callback(side.communicate)
            assert side.stdout
            side.stdout.readline()  # It is ready.
            sides[name] = partial(take_turn, side)
        seconds = interleaved(sides, iterations)
    return sum(seconds["recorded"]) / sum(seconds["plain"])


def _cleanrl() -> Iterator[Figure]:
    name, iterations, metadata = "The CleanRL-style example", 100, Path("site", "cleanrl_style-1.dist-info").absolute()
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: cleanrl-style\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[isaaclab_bench.rl_libraries]\ncleanrl = benchmarks.cleanrl:LIBRARY\n")
    with_library = ("env", f"PYTHONPATH={metadata.parent}{os.pathsep}{os.environ['PYTHONPATH']}")
    training = ("--rl_library", "cleanrl", "--task", "Pendulum-v1", "--max_iterations", iterations, "--json")
    commands = {
        "recorded": (sys.executable, _EXAMPLE, "--iterations", iterations),
        "ours": (*with_library, *COMMAND, "training", *training),
    }
    yield _agreement(name, [ratio for ratio, _ in _in_rounds(commands, iterations)])
    yield _cost(name, [_by_iteration(iterations) for _ in range(_ROUNDS_BY_ITERATION)])
    shutil.rmtree("out")


def figures(device: str) -> Iterator[Figure]:
    yield from _cleanrl()
    yield from _isaac_lab(device)
