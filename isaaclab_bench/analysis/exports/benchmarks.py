"""What a tracking service follows: a lasting name for each workload, and the means of its repeats."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from isaaclab_bench._text import plural, printable, shortened
from isaaclab_bench.analysis.conditions import mixed_conditions
from isaaclab_bench.analysis.intervals import MeanInterval, mean_of, values_of
from isaaclab_bench.analysis.runs import Run, by_workload, versions_seen
from isaaclab_bench.schema.metrics import Metric, metric_named
from isaaclab_bench.schema.workload import Workload, without_later_fields

# github-action-benchmark puts names into a code span in a Markdown table.
_MARKDOWN = str.maketrans("`|", "'/")


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]


def plain(text: str) -> str:
    return printable(text).translate(_MARKDOWN)


def _lasting_name(run: Run) -> str:
    """Return the name under which a workload is tracked. Changing it cuts every user's charts in two.

    It depends on this run alone, and fits into Bencher's 1,024 even as bytes. The digest covers what 0.1.0 recorded.
    """
    workload = dataclasses.replace(without_later_fields(run.workload), **run.first_tracked_as)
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


def benchmark_names(runs: Sequence[Run]) -> dict[Workload, str]:
    """Workloads that would share a lasting name, as by differing only in their threads, each get a suffix."""
    groups = by_workload(runs)
    names = {workload: _lasting_name(group[0]) for workload, group in groups.items()}
    counts = Counter(names.values())
    return {
        workload: name if counts[name] == 1 else f"{name} {_distinction(workload)}" for workload, name in names.items()
    }


def _distinction(workload: Workload) -> str:
    settings = (*(workload.frame or ()), f"cores={workload.cores}", *(workload.threads or ()))
    return f"({shortened(plain(' '.join(settings)), 100)}) [{digest([settings, workload.cpu, workload.gpu])}]"


@dataclass(frozen=True)
class Mean:
    benchmark: str
    metric: Metric
    interval: MeanInterval
    first_run: Run


def _why_no_mean(runs: Sequence[Run], metric: str, measured: int) -> str | None:
    if any(metric in run.targets for run in runs):
        if len({run.targets.get(metric) for run in runs}) > 1:
            return "the runs had different targets"
        if measured < len(runs):
            return f"only {measured} of {len(runs)} runs reached the target"
    return "it is out of range" if len(values_of(runs, metric)) < measured else None


def _means(benchmark: str, runs: Sequence[Run], warnings: list[str]) -> Iterator[Mean]:
    packages = sorted(package for package, versions in versions_seen(runs).items() if len(versions) > 1)
    if mixed := [*mixed_conditions(runs), *packages]:
        warnings.append(f"{benchmark}: its means pool runs that differ in {shortened(', '.join(mixed), 200)}.")
    for name in dict.fromkeys(name for run in runs for name in run.metrics):
        measured = sum(run.value(name) is not None for run in runs)
        if measured and (metric := metric_named(name)) and metric.better and metric.is_tracked:
            if why := _why_no_mean(runs, name, measured):
                warnings.append(f"{benchmark}: no mean of {name}, since {why}.")
            elif interval := mean_of(runs, name):
                yield Mean(benchmark, metric, interval, runs[0])


def means_of(runs: Sequence[Run]) -> tuple[list[Mean], list[str]]:
    """Return the means of the completed runs that are no diagnostics, and a warning for whatever was left out."""
    means: list[Mean] = []
    warnings: list[str] = []
    names = benchmark_names(runs)
    groups = {names[workload]: group for workload, group in by_workload(runs).items()}
    for name, group in sorted(groups.items()):
        completed = [run for run in group if run.status == "completed"]
        if unfinished := len(group) - len(completed):
            warnings.append(f"{name}: no mean includes {plural(unfinished, 'run')} that did not complete.")
        if group[0].workload.measurement_mode != "diagnostic":
            means += _means(name, completed, warnings)
        elif completed:
            warnings.append(f"{name}: no mean includes {plural(len(completed), 'diagnostic run')}.")
    return means, warnings
