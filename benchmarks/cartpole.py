"""On the real Isaac-Cartpole-Direct: our figures against bare loops, and our command against Isaac Lab's."""

from __future__ import annotations

import statistics
import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.figures import Figure
from benchmarks.rounds import COMMAND, Finished, interleaved, median_ratio, run

ROUNDS = 8
STEPS = 300
ITERATIONS = 15
_THEIRS = (
    sys.executable,
    "-c",
    "import sys, isaaclab.benchmark as them; sys.exit(them.run_benchmark_cli(sys.argv[1:]))",
)
_BARE = (sys.executable, "-m", "benchmarks.bare_cartpole")


def _against_bare(name: str, ours: list[Finished], bare: list[Finished]) -> Figure:
    reported = [each.json()["runs"][0]["metrics"]["total_fps"] for each in ours]
    ratio, spread = median_ratio(reported, [float(each.output.split()[-1]) for each in bare])
    return Figure(
        name, ratio, "x", at_least=0.98, at_most=1.02, detail=f"{spread}; {statistics.median(reported):,.0f} FPS"
    )


def figures(device: str) -> Iterator[Figure]:
    num_envs = 64 if device == "cpu" else 4096
    task = ("--task", "Isaac-Cartpole-Direct", "--num_envs", num_envs, "--device", device, "--seed", 42)
    runtime = ("runtime", *task, "--num_steps", STEPS)
    run(*COMMAND, *runtime)  # Fills the kernel cache.
    rivals = {
        "isaac": partial(run, *_THEIRS, *runtime),
        "ours": partial(run, *COMMAND, *runtime, "--json"),
        "bare": partial(run, *_BARE, "runtime", device, num_envs, STEPS),
    }
    found = interleaved(rivals, ROUNDS)
    yield _against_bare("Reported FPS over a bare loop's", found["ours"], found["bare"])
    ours, theirs = ([each.seconds for each in found[name]] for name in ("ours", "isaac"))
    ratio, spread = median_ratio(ours, theirs)
    yield Figure(
        "The runtime command's time over Isaac Lab's",
        ratio,
        "x",
        at_most=1.05,
        detail=f"{spread}; {statistics.median(ours):.1f} s",
    )

    rivals = {
        "ours": partial(
            run, *COMMAND, "training", "--rl_library", "rsl_rl", *task, "--max_iterations", ITERATIONS, "--json"
        ),
        "bare": partial(run, *_BARE, "training", device, num_envs, ITERATIONS),
    }
    found = interleaved(rivals, ROUNDS)
    yield _against_bare("Training FPS over rsl_rl's without us", found["ours"], found["bare"])
