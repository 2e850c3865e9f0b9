"""What one side of `explain` costs on the real Isaac-Cartpole, beside `runtime`, with the default number of steps."""

from __future__ import annotations

from collections.abc import Iterator

from benchmarks.figures import Figure
from benchmarks.rounds import COMMAND, interleaved, median_ratio, run


def figures(device: str) -> Iterator[Figure]:
    task = ("--task", "Isaac-Cartpole", "--num_envs", 64 if device == "cpu" else 4096, "--device", device, "--json")
    run(*COMMAND, "runtime", *task, "--num_steps", 1)  # Fills the kernel cache.
    found = interleaved(
        {"runtime": lambda: run(*COMMAND, "runtime", *task), "explain": lambda: run(*COMMAND, "explain", *task)}, 3
    )
    ratio, detail = median_ratio(*([each.seconds for each in found[name]] for name in ("explain", "runtime")))
    yield Figure("explain's time over runtime's", ratio, "x", at_most=2, detail=detail)

    results = [each.json() for each in found["explain"]]
    sums = [sum(part["seconds_per_step"] for part in each["parts"] if part["parent"] is None) for each in results]
    ratio, detail = median_ratio(sums, [each["unprofiled_step_s"] for each in results])
    # Where work is queued, the waits between the parts keep the host and the device from overlapping.
    most = 1.05 if device == "cpu" else float("inf")
    yield Figure("the parts over unprofiled steps between them", ratio, "x", most, 0.95, detail)
    ratio, detail = median_ratio(
        sums, [each.json()["runs"][0]["metrics"]["iteration_time_s"] for each in found["runtime"]]
    )
    yield Figure("the parts over a step of runtime, which drifts with the machine", ratio, "x", detail=detail)
