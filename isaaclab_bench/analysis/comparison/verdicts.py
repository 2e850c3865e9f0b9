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
    """Whether the overall verdict rests on it."""
    verdict: Verdict
    baseline_runs: int
    candidate_runs: int
    baseline: float | None = None
    """The geometric mean of the runs, or for a reward the arithmetic one. None if it was not measured."""
    candidate: float | None = None
    ratio: float | None = None
    """Candidate over baseline."""
    low: float | None = None
    """With `high`, the ratio's interval. None without a spread."""
    high: float | None = None
    more_repeats: int | None = None
    """If inconclusive: about how many more runs a side would settle it."""
    note: str = ""


@dataclass(frozen=True)
class WorkloadComparison:
    title: str
    workload: Workload
    verdict: Verdict
    metrics: tuple[MetricComparison, ...] = ()
    """The first is the headline figure."""
    differences: tuple[Difference, ...] = ()
    """What keeps the sides apart, or else what was allowed to differ."""
    versions: tuple[Difference, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    """`regression` also where `failures` holds anything."""
    confidence: float
    """Of each interval, after the correction for the number of deciding ones."""
    workloads: tuple[WorkloadComparison, ...]
    failures: tuple[str, ...]
    """Candidate runs that did not complete, and workloads that the candidate lacks."""
    notes: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return self.verdict in ("unchanged", "improvement")


def worst(verdicts: list[Verdict]) -> Verdict:
    """An improvement in one place does not make up for doubt in another."""
    order: tuple[Verdict, ...] = ("regression", "not_comparable", "inconclusive", "improvement", "unchanged")
    return min(verdicts, key=order.index, default="not_comparable")
