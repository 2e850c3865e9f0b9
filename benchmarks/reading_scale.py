"""How reading grows with a learning curve: ten times the iterations should cost about ten times as much.

Run it as `python benchmarks/reading_scale.py`. Both sizes are measured in one run, so the ratios travel between
machines better than the seconds do.
"""

import json
import math
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from isaaclab_bench.schema import check_path

_TEMPLATE = Path(__file__).parents[1] / "tests" / "fixtures" / "isaaclab-3.0.0" / "training-rsl_rl.json"


@dataclass(frozen=True)
class Cost:
    iterations: int
    file_bytes: int
    seconds: float
    """The fastest of the repeats."""
    peak_bytes: int
    """Python's own allocations, the bundle included."""


@dataclass(frozen=True)
class Scale:
    small: Cost
    large: Cost

    @property
    def time_ratio(self) -> float:
        return self.large.seconds / self.small.seconds

    @property
    def memory_ratio(self) -> float:
        return self.large.peak_bytes / self.small.peak_bytes


def _write_bundle(path: Path, iterations: int) -> None:
    data = json.loads(_TEMPLATE.read_text(encoding="utf-8"))
    data["run"]["max_iterations"] = data["runtime"]["iterations_completed"] = iterations
    data["runtime"]["total_wall_time_s"] = iterations * data["runtime"]["iteration_time_s"]["mean"]
    for name in ("reward", "ep_length", "success_rate"):
        data["learning"][name]["series_per_iter"] = [math.sin(index) ** 2 for index in range(iterations)]
    path.write_text(json.dumps(data, indent=2), encoding="utf-8")


def _seconds(work: Callable[[], None]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _peak_bytes(work: Callable[[], None]) -> int:
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _cost(path: Path, iterations: int, repeats: int) -> Cost:
    def read() -> None:
        (verdict,) = check_path(path)
        if verdict.bundle is None:
            raise RuntimeError(f"The benchmark's own bundle is invalid: {verdict.problems[0]}")

    _write_bundle(path, iterations)
    seconds = min(_seconds(read) for _ in range(repeats))
    return Cost(iterations, path.stat().st_size, seconds, _peak_bytes(read))  # Apart, since tracing is slow.


def measure(small: int = 100_000, large: int = 1_000_000, repeats: int = 3) -> Scale:
    """Read and check a training bundle whose three curves have `small`, then `large`, iterations."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "training.json")
        _cost(path, 10, 1)  # The first read builds the validators.
        return Scale(_cost(path, small, repeats), _cost(path, large, repeats))


def main() -> None:
    scale = measure()
    for cost in (scale.small, scale.large):
        print(
            f"{cost.iterations:>9,} iterations: {cost.file_bytes / 2**20:5.1f} MiB read in {cost.seconds:.2f} s, "
            f"peak {cost.peak_bytes / 2**20:.0f} MiB"
        )
    print(
        f"{scale.large.iterations / scale.small.iterations:.0f} times the iterations: "
        f"{scale.time_ratio:.1f} times the time, {scale.memory_ratio:.1f} times the memory"
    )


if __name__ == "__main__":
    main()
