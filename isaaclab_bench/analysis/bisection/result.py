"""The result of `bisect`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from isaaclab_bench.analysis.explanation.result import Explanation

Reason = Literal["hidden", "creep", "elsewhere", "unsure", "unfinished"]


@dataclass(frozen=True)
class Culprit:
    """A change that made the workload worse. It has a `commit`, or else a `package` and a `version`."""

    ratio: float | None
    """This is its metric over that of the one before. It is None for a count that rose from 0."""
    low: float | None
    """With `high`, this is the interval that confirmed it."""
    high: float | None
    before: float
    after: float
    previous: str
    """It was tested against this commit or version."""
    pairs: int
    folder: Path
    """This is the A/B folder of that test."""
    commit: str | None = None
    subject: str | None = None
    merged_by: str | None = None
    package: str | None = None
    version: str | None = None
    explanation: Explanation | None = None


@dataclass(frozen=True)
class SuspectRange:
    """A loss that is pinned on no single commit or release."""

    reason: Reason
    good: str
    bad: str
    suspects: tuple[str, ...]
    """These come after `good`, up to and including `bad`. A merge stands for its branch."""
    ratio: float | None


@dataclass(frozen=True)
class Bisection:
    """What `bisect` found between its good and its bad end."""

    verdict: Literal["found", "no_regression", "inconclusive"]
    task: str
    good: str
    bad: str
    metric: str
    label: str
    threshold: float
    ratio: float | None
    """This is the bad end's metric over the good end's."""
    low: float | None
    high: float | None
    folder: Path
    pairs: int = 0
    """It is the sum over the trials, without those that explain."""
    culprits: tuple[Culprit, ...] = ()
    """They are in the order of the history."""
    ranges: tuple[SuspectRange, ...] = ()
    skipped: tuple[tuple[str, str], ...] = ()
    """Each is a commit or a release that does not build or run, and why."""
    unimported: tuple[str, ...] = ()
    """The task did not import these packages of the search."""
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        from isaaclab_bench.analysis.bisection.rendering import plain_text  # It imports this module.

        return plain_text(self)
