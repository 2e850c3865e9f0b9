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
from multiprocessing.connection import Connection, Listener
from pathlib import Path
from typing import Any

import isaaclab_bench as bench
from benchmarks.figures import Figure
from benchmarks.rounds import COMMAND, Finished, interleaved, median_of, run, words
from benchmarks.turns import in_turns

ROUNDS = 5
_ROUNDS_BY_ITERATION = 15

# Left alone, glibc hands memory back as its heap happens to lie. Two copies of one script then differ by up to 5%.
_STEADY_MALLOC = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**25)}


def _take_training(folder: str, iterations: int) -> bench.TrainingBundle:
    (bundle,) = bench.read_bundles(folder)
    shutil.rmtree(folder)
    if not isinstance(bundle, bench.TrainingBundle) or bundle.runtime.iterations_completed != iterations:
        raise RuntimeError(f"{folder} does not hold {iterations} iterations of training")
    return bundle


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
    agreements, costs = [], []
    for _ in range(ROUNDS):
        found = in_turns(commands)
        ours = found["ours"].json()["runs"][0]["metrics"]["total_fps"]
        agreements.append(_take_training("out", iterations).runtime.total_fps.mean / ours)
        costs.append(_own_clock(found["recorded"]) / _own_clock(found["plain"]))
    yield _agreement(name, agreements)
    yield _cost(name, costs)


def _by_iteration(commands: Mapping[str, Sequence[object]], iterations: int) -> dict[str, tuple[float, float]]:
    """Return the seconds that each side worked, and those that it waited between its iterations."""

    def take_turn(link: Connection) -> Any:
        link.send(None)
        return link.recv()

    with contextlib.ExitStack() as stack:
        listener, links = stack.enter_context(Listener()), {}
        # The loops share one core, on which a second thread of torch would spin for its whole time slice.
        environment = os.environ | _STEADY_MALLOC | {"OMP_NUM_THREADS": "1", "TURNS_ADDRESS": str(listener.address)}
        for name, command in commands.items():
            quiet = subprocess.DEVNULL
            stack.enter_context(subprocess.Popen(words(command), env=environment, stdout=quiet, stderr=quiet))
            links[name] = stack.enter_context(listener.accept())
        turns = interleaved({name: partial(take_turn, link) for name, link in links.items()}, iterations)
        for link in links.values():
            link.send(None)
    return {name: (sum(own for own, _ in each), sum(waited for _, waited in each)) for name, each in turns.items()}


def _cleanrl() -> Iterator[Figure]:
    name, iterations, metadata = "The CleanRL-style example", 100, Path("site", "cleanrl_style-1.dist-info").absolute()
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: cleanrl-style\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[isaaclab_bench.rl_libraries]\ncleanrl = benchmarks.cleanrl:LIBRARY\n")
    with_library = ("env", f"PYTHONPATH={metadata.parent}{os.pathsep}{os.environ['PYTHONPATH']}")
    training = ("--rl_library", "cleanrl", "--task", "Pendulum-v1", "--max_iterations", iterations)
    script = (sys.executable, "-m", "benchmarks.cleanrl")
    commands = {
        "recorded": (*script, "recorded", "--iterations", iterations),
        "ours": (*with_library, *COMMAND, "training", *training, "--output_path", "ours"),
        "plain": (*script, "plain", "--iterations", iterations),
    }

    def fps_while_working(folder: str, waited: float) -> float:
        runtime = _take_training(folder, iterations).runtime
        return runtime.total_fps.mean * runtime.total_wall_time_s / (runtime.total_wall_time_s - waited)

    agreements, costs = [], []
    for _ in range(_ROUNDS_BY_ITERATION):
        found = _by_iteration(commands, iterations)
        agreements.append(fps_while_working("out", found["recorded"][1]) / fps_while_working("ours", found["ours"][1]))
        costs.append(found["recorded"][0] / found["plain"][0])
    yield _agreement(name, agreements)
    yield _cost(name, costs)


def figures(device: str) -> Iterator[Figure]:
    yield from _cleanrl()
    yield from _isaac_lab(device)
