"""What it costs to read one bundle, and one with very long curves."""

from __future__ import annotations

import json
import multiprocessing
import statistics
import sys
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from jsonschema import Draft202012Validator

import isaaclab_bench as bench
from benchmarks.figures import Figure
from benchmarks.rounds import COMMAND, interleaved, median_ratio, run, seconds_each
from isaaclab_bench.schema import check_path, json_schemas

FIXTURES = Path(__file__).parents[1] / "tests/fixtures/isaaclab-3.0.0"
_PYDANTIC_ALONE = "from pydantic import BaseModel\nclass Model(BaseModel):\n    x: int"


def _parsing(whose: str, path: Path) -> Iterator[Figure]:
    text, validator = path.read_text(encoding="utf-8"), Draft202012Validator(json_schemas()["runtime-1.4"])
    rivals = {
        "loads": partial(seconds_each, partial(json.loads, text), 200),
        "ours": partial(seconds_each, partial(bench.parse_bundle, text), 200),
        "jsonschema": partial(seconds_each, lambda: validator.validate(json.loads(text)), 10),
    }
    times = interleaved(rivals, 41)
    ratio, _ = median_ratio(times["ours"], times["loads"])
    detail = f"{statistics.median(times['ours']) * 1e6:.0f} us for {len(text):,} bytes"
    yield Figure(f"parse_bundle over json.loads, {whose} bundle", ratio, "x", at_most=4, detail=detail)
    yield Figure(
        f"jsonschema over parse_bundle, {whose} bundle",
        median_ratio(times["jsonschema"], times["ours"])[0],
        "x",
        at_least=10,
    )


def with_curves_of(iterations: int) -> Path:
    data = json.loads((FIXTURES / "training-rsl_rl.json").read_text(encoding="utf-8"))
    for curve in ("reward", "ep_length", "success_rate"):
        data["learning"][curve]["series_per_iter"] = [1 / (index + 1) for index in range(iterations)]
    path = Path(f"curves_{iterations}.json")
    path.write_text(json.dumps(data), encoding="utf-8")
    return path


def _check(path: Path) -> None:
    (verdict,) = check_path(path)
    if verdict.bundle is None:
        raise RuntimeError(f"The benchmark's own bundle is invalid: {verdict.problems[0]}")


def peak_bytes(path: Path) -> int:
    tracemalloc.start()
    try:
        _check(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _seconds_of_first_check(path: Path) -> float:
    _check(FIXTURES / "training-rsl_rl.json")  # Builds the validators.
    return seconds_each(partial(_check, path), 1)


def _seconds_in_new_process(path: Path) -> float:
    """A process that reads a small file again reuses its memory, where a large one always needs new pages."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_seconds_of_first_check, (path,))


def _long_curves() -> Iterator[Figure]:
    small, large = with_curves_of(100_000), with_curves_of(1_000_000)
    times = interleaved({path.name: partial(_seconds_in_new_process, path) for path in (small, large)}, 21)
    ratio, spread = median_ratio(times[large.name], times[small.name])
    name = "Curves of 1,000,000 iterations over 100,000"
    yield Figure(f"{name}, time", ratio, "x", at_most=12, detail=f"{spread}; {min(times[large.name]):.1f} s")
    yield Figure(f"{name}, memory", peak_bytes(large) / peak_bytes(small), "x", at_most=12)


def figures(device: str) -> Iterator[Figure]:
    (ours,) = bench.run_benchmark(bench.BenchmarkRuntimeRequest("CartPole-v1")).output_paths
    yield from _parsing("Isaac Lab's", FIXTURES / "runtime.json")
    yield from _parsing("our", ours)
    rivals = {
        "ours": partial(run, *COMMAND, "validate", ours),
        "bare": partial(run, sys.executable, "-c", _PYDANTIC_ALONE),
    }
    times = {name: [each.seconds for each in runs] for name, runs in interleaved(rivals, 21).items()}
    ratio, spread = median_ratio(times["ours"], times["bare"])
    detail = f"{spread}; {statistics.median(times['ours']):.2f} s"
    yield Figure("validate over a process that defines one pydantic model", ratio, "x", at_most=2, detail=detail)
    yield from _long_curves()
