"""What `compare_learning` returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class LearningEstimate:
    """A figure with its interval, which a single seed does not have."""

    value: float | None
    """It is None for a median that too few seeds reached. That median is above `more_than`."""
    low: float | None
    high: float | None
    """With a `level`, None means that the interval is open: a seed that did not get there could take any time."""
    level: float | None
    """For a median, this is the least chance that the interval holds it. For a bootstrap, it is the nominal one."""
    more_than: float | None = None
    """If this and `value` are both None, half of the seeds or more crashed on the way."""


@dataclass(frozen=True)
class LearningSeed:
    seed: int | None
    run_id: str
    status: str
    reached: bool | None
    """It is None without a target, or if the run's file does not tell."""
    frames: int | None
    """These are the frames until the target if it was reached, and else all that the run made. So are the seconds."""
    seconds: float | None
    final_return: float | None


@dataclass(frozen=True)
class LearningRow:
    """One library or config."""

    name: str
    seeds: tuple[LearningSeed, ...]
    reached: int | None
    """This many of the seeds reached the target."""
    frames: LearningEstimate | None
    """This is the median until the target, and so is `seconds`."""
    seconds: LearningEstimate | None
    iqm: LearningEstimate | None
    """This is the interquartile mean of the final returns."""
    improvement_over: Mapping[str, LearningEstimate]
    """This is the probability that a seed of this row ends higher than one of another row, by that row's name."""
    hyperparameters: Mapping[str, Any]
    """These are the values that all its seeds state alike."""
    differing: Mapping[str, Any]
    """These are the hyperparameters in which it differs from another row of its library."""


@dataclass(frozen=True)
class LearningTable:
    """The rows of one task, with the leading one first."""

    title: str
    answer: str
    target_return: float | None
    target_success: tuple[float, int] | None
    """This is the threshold and the window, where the runs' own target of success stands in for a return."""
    winner: str | None
    """This names the row that is ahead of every other in `ranked_by`. It is None if the seeds cannot tell."""
    ranked_by: str
    """It is `seconds`, `frames` or `final_return`."""
    final_frames: int | None
    """The final returns are those after this many frames."""
    rows: tuple[LearningRow, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class LearningComparison:
    tables: tuple[LearningTable, ...]
    notes: tuple[str, ...]
    """These say which runs are in no table."""
