"""On the real Isaac-Cartpole-Direct: our figures against bare loops, and our command against Isaac Lab's."""

from __future__ import annotations

import statistics
import sys
from collections.abc import Iterator, Mapping, Sequence

from benchmarks.figures import Figure
from benchmarks.rounds import COMMAND, Finished, median_ratio, run
from benchmarks.turns import in_turns

ROUNDS = 11
STEPS = 1000
ITERATIONS = 50
_THEIRS = (
    sys.executable,
    "-c",
    "import sys, isaaclab.benchmark as them; sys.exit(them.run_benchmark_cli(sys.argv[1:]))",
)
_BARE = (sys.executable, "-m", "benchmarks.bare_cartpole")


def _rounds(commands: Mapping[str, Sequence[object]]) -> dict[str, list[Finished]]:
    rounds = [in_turns(commands) for _ in range(ROUNDS)]
    return {name: [each[name] for each in rounds] for name in commands}


def _against_bare(name: str, found: Mapping[str, list[Finished]]) -> Figure:
    reported = [each.json()["runs"][0]["metrics"]["total_fps"] for each in found["ours"]]
    ratio, spread = median_ratio(reported, [float(each.output.split()[-1]) for each in found["bare"]])
    detail = f"{spread}; about {len(found) * statistics.median(reported):,.0f} FPS"
    return Figure(name, ratio, "x", at_least=0.98, at_most=1.02, detail=detail)


def figures(device: str) -> Iterator[Figure]:
    num_envs = 64 if device == "cpu" else 4096
    task = ("--task", "Isaac-Cartpole-Direct", "--num_envs", num_envs, "--device", device, "--seed", 42)
    run(*COMMAND, "runtime", *task, "--num_steps", 1)  # Fills the kernel cache.
    runtime = ("runtime", *task, "--num_steps", STEPS)
    found = _rounds(
        {
            "ours": (*COMMAND, *runtime, "--json"),
            "bare": (*_BARE, "runtime", device, num_envs, STEPS),
            "isaac": (*_THEIRS, *runtime),
        }
    )
    yield _against_bare("Reported FPS over a bare loop's", found)
    ours, theirs = ([each.seconds for each in found[name]] for name in ("ours", "isaac"))
    ratio, spread = median_ratio(ours, theirs)
    detail = f"{spread}; {statistics.median(ours):.1f} s"
    yield Figure("The runtime command's time over Isaac Lab's", ratio, "x", at_most=1.05, detail=detail)

    training = ("training", "--rl_library", "rsl_rl", *task, "--max_iterations", ITERATIONS, "--json")
    found = _rounds({"ours": (*COMMAND, *training), "bare": (*_BARE, "training", device, num_envs, ITERATIONS)})
    yield _against_bare("Training FPS over rsl_rl's without us", found)
