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
    """With `high`, this is the ratio's interval on which the verdict rests. It is None without a spread."""
    high: float | None = None
    more_repeats: int | None = None
    """About this many more runs a side would settle an inconclusive verdict."""
    note: str = ""
    confidence: float | None = None
    """This is the interval's two-sided level. A pass needs a lower one than a claim of a change does."""


def adjectives(metric: MetricComparison) -> tuple[str, str]:
    """Return the words for a worse and for a better candidate."""
    if metric.unit in ("frames/s", "s"):
        return "slower", "faster"
    return ("lower", "higher") if metric.higher_is_better else ("higher", "lower")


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
    commands: tuple[str, ...] = ()
    """For a regression between sides whose packages differ, this has the `bisect` command that searches them."""


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    """It is `regression` also where `failures` holds anything."""
    confidence: float
    """A regression or an improvement is claimed at this level, after the correction for the number of such claims."""
    workloads: tuple[WorkloadComparison, ...]
    failures: tuple[str, ...]
    """These are candidate runs that did not complete, and workloads that the candidate lacks."""
    notes: tuple[str, ...]
    advice: str = ""
    """This is the one action most likely to settle an inconclusive verdict."""

    @property
    def passed(self) -> bool:
        return self.verdict in ("unchanged", "improvement")

    def assert_passed(self) -> None:
        """Raise an `AssertionError` that shows the table, unless it passed. An inconclusive result does not pass."""
        __tracebackhide__ = True  # pytest then points at the caller's line.
        if not self.passed:
            raise AssertionError(str(self))

    def __str__(self) -> str:
        from isaaclab_bench.analysis.comparison.rendering import plain_text  # It imports this module.

        return plain_text(self)


WORST_FIRST: tuple[Verdict, ...] = ("regression", "not_comparable", "inconclusive", "improvement", "unchanged")


def worst(verdicts: list[Verdict]) -> Verdict:
    """An improvement in one place does not make up for doubt in another."""
    return min(verdicts, key=WORST_FIRST.index, default="not_comparable")
