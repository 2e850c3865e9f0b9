"""What a tracking service follows: a lasting name for each workload, and the means of its repeats."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from isaaclab_bench._text import plural, printable, shortened
from isaaclab_bench.analysis.comparison.criteria import MEASURES, Measure
from isaaclab_bench.analysis.intervals import MeanInterval, mean_interval
from isaaclab_bench.analysis.runs import Run, by_workload, versions_seen
from isaaclab_bench.schema.workload import Workload

# github-action-benchmark puts names into a code span in a Markdown table.
_MARKDOWN = str.maketrans("`|", "'/")


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]


def plain(text: str) -> str:
    return printable(text).translate(_MARKDOWN)


def benchmark_name(workload: Workload) -> str:
    """It depends on this workload alone, and fits into Bencher's 1,024 even as bytes. The digest covers every field."""
    details = (
        workload.kind,
        None if workload.measurement_mode == "normal" else workload.measurement_mode,
        workload.rl_library,
        None if workload.num_envs is None else plural(workload.num_envs, "env"),
        None if workload.physics_backend == "other" else workload.physics_backend,
        *(workload.presets or ()),
        *(workload.overrides or ()),
        *(workload.options or ()),
        workload.cpu if workload.device == "cpu" else workload.gpu,
    )
    described = ", ".join(dict.fromkeys(filter(None, details)))
    known = {name: value for name, value in dataclasses.asdict(workload).items() if value is not None}
    return f"{shortened(plain(workload.task), 100)} ({shortened(plain(described), 140)}) [{digest(known)}]"


@dataclass(frozen=True)
class Mean:
    benchmark: str
    metric: str
    measure: Measure
    interval: MeanInterval
    first_run: Run


def _measure(metric: str) -> Measure | None:
    """Only what has a better and a worse is tracked."""
    return Measure(metric, "s", False) if metric.startswith("phase_") else MEASURES.get(metric)


def _interval(metric: str, values: Sequence[float], runs: Sequence[Run]) -> MeanInterval | str:
    """Or why a mean would mislead."""
    if metric == "time_to_success_s":
        if len({run.target for run in runs}) > 1:
            return "the runs had different targets"
        if len(values) < len(runs):
            return f"only {len(values)} of {len(runs)} runs reached the target"
    try:
        interval = mean_interval(values)
    except OverflowError:
        return "it is out of range"
    return interval if math.isfinite(interval.high or 0) else "it is out of range"


def _means(name: str, runs: Sequence[Run], warnings: list[str]) -> Iterator[Mean]:
    if mixed := sorted(package for package, versions in versions_seen(runs).items() if len(versions) > 1):
        warnings.append(f"{name}: its means pool runs that differ in {', '.join(mixed)}.")
    for metric in dict.fromkeys(metric for run in runs for metric in run.metrics):
        values = [value for run in runs if (value := run.metrics.get(metric)) is not None]
        if values and (measure := _measure(metric)):
            interval = _interval(metric, values, runs)
            if isinstance(interval, str):
                warnings.append(f"{name}: no mean of {metric}, since {interval}.")
            else:
                yield Mean(name, metric, measure, interval, runs[0])


def means_of(runs: Sequence[Run]) -> tuple[list[Mean], list[str]]:
    """Of the completed normal runs, by name, and a warning for whatever was left out."""
    means: list[Mean] = []
    warnings: list[str] = []
    groups = {benchmark_name(workload): group for workload, group in by_workload(runs).items()}
    for name, group in sorted(groups.items()):
        completed = [run for run in group if run.status == "completed"]
        if unfinished := len(group) - len(completed):
            warnings.append(f"{name}: no mean includes {plural(unfinished, 'run')} that did not complete.")
        if group[0].workload.measurement_mode == "normal":
            means += _means(name, completed, warnings)
        elif completed:
            warnings.append(f"{name}: no mean includes {plural(len(completed), 'diagnostic run')}.")
    return means, warnings
