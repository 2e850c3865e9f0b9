"""What a sweep found: each cell's mean, and where more environments stop paying."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isaaclab_bench.analysis.intervals import mean_interval
from isaaclab_bench.experiments.sweep.plan import Cell, PlannedRun
from isaaclab_bench.options.requests import asks_for_diagnostic
from isaaclab_bench.schema import BenchmarkBundle
from isaaclab_bench.schema.metrics import metrics_of

ENOUGH_OF_THE_BEST = 0.95


@dataclass(frozen=True)
class SweepRun:
    key: str
    path: Path
    """Of its bundle."""
    status: str
    value: float | None
    """Total FPS, or the total time of a startup run."""
    failure: str | None
    checkpoint_path: str | None


@dataclass(frozen=True)
class SweepCell:
    title: str
    workflow: str
    values: Mapping[str, Any]
    """The task, and what the matrix varies."""
    planned: int
    completed: int
    unit: str
    mean: float | None
    low: float | None
    """With `high`, the mean's 95% interval. None for fewer than two runs."""
    high: float | None


@dataclass(frozen=True)
class Saturation:
    title: str
    num_envs: int
    """The smallest swept count that reaches 95% of the best throughput."""
    share_of_best: float
    is_largest: bool
    """No larger count has a result, so more may still pay."""


@dataclass(frozen=True)
class SweepResult:
    folder: Path
    runs: tuple[SweepRun, ...]
    cells: tuple[SweepCell, ...]
    saturations: tuple[Saturation, ...]

    @property
    def failed(self) -> tuple[SweepRun, ...]:
        return tuple(run for run in self.runs if run.status != "completed")


def sweep_run(key: str, path: Path, bundle: BenchmarkBundle) -> SweepRun:
    failure = bundle.evidence.failure if bundle.evidence else None
    value = next(iter(metrics_of(bundle).values())).value if bundle.run.status == "completed" else None
    return SweepRun(
        key,
        path,
        bundle.run.status,
        value,
        failure.message if failure else None,
        getattr(bundle, "checkpoint_path", None),
    )


def unit_of(cell: Cell) -> str:
    return "s" if cell.workflow == "startup" else "frames/s"


def _summed_up(cell: Cell, runs: Sequence[SweepRun]) -> SweepCell:
    values = [run.value for run in runs if run.value is not None]
    found = mean_interval(values) if values else None
    figures = (found.mean, found.low, found.high) if found else (None, None, None)
    title = cell.title + " (diagnostic)" * asks_for_diagnostic(cell.request)
    return SweepCell(title, cell.workflow, cell.values, len(runs), len(values), unit_of(cell), *figures)


def _saturations(cells: Mapping[Cell, SweepCell]) -> Iterator[Saturation]:
    curves: dict[tuple[int, str], dict[int, float]] = {}
    for cell, found in cells.items():
        count = cell.request.num_envs
        if (
            "num_envs" in cell.values
            and count
            and found.mean
            and cell.workflow != "startup"
            and not asks_for_diagnostic(cell.request)
        ):
            curves.setdefault((cell.block, cell.title_without("num_envs")), {})[count] = found.mean
    for (_, title), curve in curves.items():
        if len(curve) > 1:
            best = max(curve.values())
            count = min(count for count, fps in curve.items() if fps >= ENOUGH_OF_THE_BEST * best)
            yield Saturation(title, count, curve[count] / best, count == max(curve))


def summarize(folder: Path, planned: Sequence[PlannedRun], done: Mapping[str, SweepRun]) -> SweepResult:
    by_cell: dict[Cell, list[SweepRun]] = {}
    for run in planned:
        by_cell.setdefault(run.cell, []).append(done[run.key])
    cells = {cell: _summed_up(cell, runs) for cell, runs in by_cell.items()}
    return SweepResult(
        folder, tuple(done[run.key] for run in planned), tuple(cells.values()), tuple(_saturations(cells))
    )
