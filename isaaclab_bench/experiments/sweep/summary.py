"""What a sweep found: each cell's mean, and where more environments stop paying."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isaaclab_bench._secrets import masked
from isaaclab_bench.analysis.conditions import remarks_on
from isaaclab_bench.analysis.intervals import mean_of, values_of
from isaaclab_bench.analysis.runs import Run
from isaaclab_bench.analysis.scaling.throughput import ScalingVerdict, judge_throughput
from isaaclab_bench.experiments.sweep.plan import Cell, PlannedRun
from isaaclab_bench.options.requests import asks_for_diagnostic
from isaaclab_bench.schema.metrics import SIMULATED_TIME, headline_metric


@dataclass(frozen=True)
class SweepRun:
    """How one run of a sweep ended."""

    key: str
    path: Path
    """This is its bundle's file."""
    status: str
    value: float | None
    """This is total FPS, or the total time of a startup run."""
    failure: str | None
    checkpoint_path: str | None


@dataclass(frozen=True)
class SweepCell:
    title: str
    workflow: str
    values: Mapping[str, Any]
    """These are the task, and what the matrix varies."""
    planned: int
    completed: int
    unit: str
    mean: float | None
    low: float | None
    """With `high`, this is the mean's 95% interval. It is None for fewer than two runs."""
    high: float | None
    remarks: tuple[str, ...] = ()
    """These say what the mean hides, such as a stall."""
    simulated_s_per_s: float | None = None
    """Unlike FPS, this is the same for engines that count their frames differently."""
    frame: str | None = None
    """With `reset`, this says what the runs' frames and resets held."""
    reset: str | None = None


@dataclass(frozen=True)
class Saturation:
    title: str
    num_envs: int
    """This is the smallest swept count that reaches 95% of the best throughput."""
    share_of_best: float
    is_largest: bool
    """No larger count has a result, so more may still pay."""
    verdict: ScalingVerdict = "inconclusive"
    """Unless it is `flat`, the count is only the best guess. `scale` judges in the same way."""


@dataclass(frozen=True)
class SweepResult:
    folder: Path
    runs: tuple[SweepRun, ...]
    cells: tuple[SweepCell, ...]
    saturations: tuple[Saturation, ...]

    @property
    def failed(self) -> tuple[SweepRun, ...]:
        return tuple(run for run in self.runs if run.status != "completed")


def _sweep_run(key: str, run: Run) -> SweepRun:
    assert run.path is not None, "a sweep reads its runs from its folder"
    value = run.headline if run.status == "completed" else None
    return SweepRun(key, run.path, run.status, value, run.failure, run.checkpoint_path)


def _all_of(texts: Iterable[str | None]) -> str | None:
    return " or ".join(dict.fromkeys(filter(None, texts))) or None


def _summed_up(cell: Cell, runs: Sequence[Run]) -> SweepCell:
    metric = headline_metric(cell.workflow)
    found = mean_of(runs, metric.name)
    mean, low, high = (found.mean, found.low, found.high) if found else (None, None, None)
    title = cell.title + " (diagnostic)" * asks_for_diagnostic(cell.request)
    completed = [run for run in runs if run.status == "completed"]
    workloads = {run.workload for run in completed}
    if unlike := {each.name for pair in itertools.combinations(workloads, 2) for each in pair[0].differences(pair[1])}:
        title += f" (its runs differ in {', '.join(sorted(unlike))})"
    count, remarks = found.count if found else 0, tuple(remarks_on(completed))
    simulated = mean_of(runs, SIMULATED_TIME)
    return SweepCell(
        *(title, cell.workflow, masked(dict(cell.values)), len(runs), count, metric.unit, mean, low, high, remarks),
        simulated_s_per_s=simulated.mean if simulated else None,
        frame=_all_of(run.frame_words for run in completed),
        reset=_all_of(run.reset_words for run in completed),
    )


def _saturations(by_cell: Mapping[Cell, Sequence[Run]]) -> Iterator[Saturation]:
    curves: dict[tuple[int, str], dict[int, list[float]]] = {}
    for cell, runs in by_cell.items():
        count, rates = cell.request.num_envs, list(filter(None, values_of(runs, "total_fps")))
        if "num_envs" in cell.values and count and rates and not asks_for_diagnostic(cell.request):
            curves.setdefault((cell.block, cell.title_without("num_envs")), {})[count] = rates
    for (_, title), curve in curves.items():
        if found := judge_throughput(curve):
            yield Saturation(title, found.num_envs, found.share_of_best, found.num_envs == max(curve), found.verdict)


def summarize(folder: Path, planned: Sequence[PlannedRun], done: Mapping[str, Run]) -> SweepResult:
    by_cell: dict[Cell, list[Run]] = {}
    for run in planned:
        by_cell.setdefault(run.cell, []).append(done[run.key])
    cells = {cell: _summed_up(cell, runs) for cell, runs in by_cell.items()}
    return SweepResult(
        folder,
        tuple(_sweep_run(run.key, done[run.key]) for run in planned),
        tuple(cells.values()),
        tuple(_saturations(by_cell)),
    )
