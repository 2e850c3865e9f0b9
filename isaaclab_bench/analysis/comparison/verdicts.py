"""The result of a comparison."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from isaaclab_bench.schema.workload import Difference, Workload

Verdict = Literal["regression", "improvement", "unchanged", "inconclusive", "not_comparable"]


@dataclass(frozen=True)
class MetricComparison:
    name: str
    label: str
    unit: str
    higher_is_better: bool
    threshold: float
    decides: bool
    """The overall verdict rests on it."""
    verdict: Verdict
    baseline_runs: int
    candidate_runs: int
    baseline: float | None = None
    """This is the runs' geometric mean, or for a reward the arithmetic one. It is None if not measured."""
    candidate: float | None = None
    ratio: float | None = None
    """This is candidate over baseline."""
    low: float | None = None
    """With `high`, this is the ratio's interval. It is None without a spread."""
    high: float | None = None
    more_repeats: int | None = None
    """About this many more runs a side would settle an inconclusive verdict."""
    note: str = ""


@dataclass(frozen=True)
class WorkloadComparison:
    title: str
    workload: Workload
    verdict: Verdict
    metrics: tuple[MetricComparison, ...] = ()
    """The first is the headline figure."""
    differences: tuple[Difference, ...] = ()
    """These keep the sides apart, or else were allowed to differ."""
    versions: tuple[Difference, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    """It is `regression` also where `failures` holds anything."""
    confidence: float
    """This is the level of each interval, after the correction for the number of deciding ones."""
    workloads: tuple[WorkloadComparison, ...]
    failures: tuple[str, ...]
    """These are candidate runs that did not complete, and workloads that the candidate lacks."""
    notes: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return self.verdict in ("unchanged", "improvement")


def worst(verdicts: list[Verdict]) -> Verdict:
    """An improvement in one place does not make up for doubt in another."""
    order: tuple[Verdict, ...] = ("regression", "not_comparable", "inconclusive", "improvement", "unchanged")
    return min(verdicts, key=order.index, default="not_comparable")
