"""How time and memory grow: with the bundles in a folder, the steps of a run, and the runs of a sweep."""

from __future__ import annotations

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import isaaclab_bench as bench
from benchmarks.figures import Figure
from benchmarks.rounds import COMMAND, interleaved, median_ratio, peak_megabytes, run
from isaaclab_bench.experiments.common import plain_listener
from isaaclab_bench.experiments.sweep.runner import open_sweep

SIZES = (1000, 10_000)
WORKLOADS = 10
IDLE = "benchmarks.plain_envs:Idle"


def write_another_run(template: dict[str, Any], number: int, path: Path, workloads: int = WORKLOADS) -> None:
    runtime, start = template["runtime"], datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=number)
    end = start + timedelta(seconds=template["run"]["duration_s"])
    identity = {
        "task": f"Task-{number % workloads}",
        "start_time_utc": start.isoformat(),
        "end_time_utc": end.isoformat(),
    }
    noisy = {"total_wall_time_s": runtime["total_wall_time_s"] * random.Random(number).lognormvariate(0, 0.026)}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(template | {"run": template["run"] | identity, "runtime": runtime | noisy}, indent=2))


def _growth(name: str, commands: dict[int, tuple[object, ...]]) -> Iterator[Figure]:
    found = interleaved({str(size): partial(run, *COMMAND, *command) for size, command in commands.items()}, 3)
    small, large = ([each.seconds for each in found[str(size)]] for size in SIZES)
    ratio, spread = median_ratio(large, small)
    yield Figure(f"{name}, 10,000 over 1,000", ratio, "x", at_most=12, detail=f"{spread}; {min(large):.1f} s")
    yield Figure(f"{name}, memory for 10,000", peak_megabytes(*COMMAND, *commands[SIZES[1]]), "MB", at_most=1000)


def _folders(template: dict[str, Any]) -> Iterator[Figure]:
    for size in SIZES:
        for number in range(size):
            write_another_run(template, number, Path(f"{size}/{'old' if number < size / 2 else 'new'}/{number}.json"))
    yield from _growth("validate", {size: ("validate", size) for size in SIZES})
    yield from _growth("compare", {size: ("compare", f"{size}/old", f"{size}/new") for size in SIZES})
    yield from _growth("history", {size: ("history", size) for size in SIZES})


def _finished_sweep(template: dict[str, Any], size: int) -> tuple[object, ...]:
    """The command that resumes it. Its bundles are copies of one, since 10,000 real runs would take hours."""
    definition = {
        "workflow": "runtime",
        "repeats": 5,
        "options": {"task": IDLE},
        "matrix": {"num_envs": [*range(1, size // 5 + 1)]},
    }
    file, folder = Path(f"sweep_{size}.yaml"), f"sweep_{size}"
    file.write_text(json.dumps(definition))
    with open_sweep(file, folder, plain_listener, retry_failed=False, ray_address=None, share_nodes=False) as sweep:
        sweep.folder.keep_record(sweep.record)
        for number, planned in enumerate(sweep.planned):
            write_another_run(template, number, sweep.folder.run_folder(planned.key) / "benchmark_copy.json")
    return "sweep", file, "--output_path", folder


def _long_run() -> Iterator[Figure]:
    def megabytes(steps: int) -> float:
        return peak_megabytes(
            *COMMAND, "runtime", "--task", IDLE, "--num_steps", steps, "--output_path", f"steps_{steps}"
        )

    yield Figure("10 million steps, memory beyond 100,000", megabytes(10**7) - megabytes(10**5), "MB", at_most=200)
    (bundle,) = Path(f"steps_{10**7}").glob("*.json")
    yield Figure("10 million steps, the bundle", bundle.stat().st_size / 1000, "kB", at_most=200)


def figures(device: str) -> Iterator[Figure]:
    (path,) = bench.run_benchmark(bench.BenchmarkRuntimeRequest("CartPole-v1")).output_paths
    template = json.loads(path.read_text(encoding="utf-8"))
    yield from _folders(template)
    yield from _growth("Planning and resuming a sweep", {size: _finished_sweep(template, size) for size in SIZES})
    yield from _long_run()
