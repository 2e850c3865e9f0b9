"""Bundles with chosen figures, made from one real run of each kind."""

import functools
import itertools
import tempfile
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from isaaclab_bench import (
    BenchmarkOutputConfig,
    BenchmarkRuntimeRequest,
    parse_bundle,
    run_benchmark,
    write_bundle_file,
)
from isaaclab_bench.schema.storage.writing import to_data
from tests.support.bundles import changed

_hours = itertools.count()


@functools.cache
def _template():
    with tempfile.TemporaryDirectory() as folder:
        request = BenchmarkRuntimeRequest("CartPole-v1", 64, 100, output=BenchmarkOutputConfig(folder), in_process=True)
        data = to_data(run_benchmark(request).bundle)
    calm = {"/evidence/disturbances": [], "/evidence/stalls": [], "/evidence/steps/steady_state": True}
    return changed(data, {**calm, "/evidence/task_repository": None, "/hardware/gpu_devices": []})


def with_fps(data, fps, changes=None, start=None):
    """Another run of `data`, an hour after the last one, with that throughput and those changes by JSON Pointer."""
    data = changed(data, changes or {})
    start = start or datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=next(_hours))
    data["run"] |= {"start_time_utc": start.isoformat(), "end_time_utc": (start + timedelta(minutes=50)).isoformat()}
    data["run"]["duration_s"] = 3000.0
    if data.get("evidence"):
        data["evidence"]["run_uuid"] = str(uuid.uuid4())
    runtime = data["runtime"]
    seconds = runtime["steps_per_iteration"] / fps
    runtime["total_wall_time_s"] = seconds * runtime["iterations_completed"]
    runtime["iteration_time_s"] = {"mean": seconds, "std": 0.0, "peak": seconds}
    runtime["total_fps"] = {"mean": fps, "std": 0.0, "peak": fps}
    return parse_bundle(data)


def runs(rates, changes=None, *, like=None):
    """A runtime bundle of ours for each rate, or a copy of the data `like`."""
    return [with_fps(like or _template(), fps, changes) for fps in rates]


def run_at(start, fps, changes=None):
    return with_fps(_template(), fps, changes, start)


def checkout(commit, date=None):
    return {"/evidence/task_repository": {"commit": commit, "commit_date": date}}


def nights(rates, repeats=1, *, first=0, commits=None, changes=None):
    """Repeats around each rate, in nights that start shortly before midnight."""
    return [
        run_at(
            datetime(2025, 1, 1, 23, tzinfo=UTC) + timedelta(days=first + night, minutes=55 * repeat),
            fps,
            (checkout(commits[night]) if commits else {}) | (changes or {}),
        )
        for night, rate in enumerate(rates)
        for repeat, fps in enumerate(around(rate, repeats))
    ]


def around(fps, count=5, noise=0.005):
    return [fps * (1 + noise * (index - (count - 1) / 2)) for index in range(count)]


def saved(folder, bundles):
    for bundle in bundles:
        write_bundle_file(bundle, Path(folder) / f"run_{next(_hours):06}.json")
    return folder
