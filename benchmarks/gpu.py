"""On a real card: our rate against CUDA events, and our GPU memory against torch's own count."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import isaaclab_bench as bench
from benchmarks.figures import Figure
from isaaclab_bench.schema import Figures


def _measure(env: str, device: str) -> tuple[float, float, float]:
    """Our seconds over the events', our peak of GPU memory, and torch's."""
    launcher = bench.BenchmarkLauncherConfig(device)
    bundle = bench.run_benchmark(
        bench.BenchmarkRuntimeRequest(f"benchmarks.envs:{env}", 64, 1000, 0, launcher=launcher)
    ).bundle
    seconds, reserved_gb = map(float, Path("torch_says.txt").read_text().split())
    numbers, location = Figures(bundle), "/resources/gpu_mem_gb/peak"
    if (peak_gb := numbers.get(location)) is None:
        raise RuntimeError(f"GPU memory was not measured: {numbers.why_unmeasured(location)}")
    return bundle.runtime.total_wall_time_s / seconds, peak_gb, reserved_gb


def figures(device: str) -> Iterator[Figure]:
    """The driver's figure includes the CUDA context and torch's does not, so two sizes are held against each other."""
    (ratio, ours, theirs), (_, our_larger, their_larger) = _measure("Matmul", device), _measure("LargerMatmul", device)
    yield Figure("Our window over the CUDA events' span", ratio, "x", at_least=0.99, at_most=1.01)
    detail = f"{ours:.2f} and {our_larger:.2f} GiB here, {theirs:.2f} and {their_larger:.2f} GiB in torch"
    yield Figure(
        "Added GPU memory, ours over torch's",
        (our_larger - ours) / (their_larger - theirs),
        "x",
        at_least=0.98,
        at_most=1.02,
        detail=detail,
    )
