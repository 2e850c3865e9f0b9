"""What the episode probe reports, as plain numbers."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class EpisodeMeans:
    """Over the episodes that finished in one iteration. None where there were none."""

    count: int
    reward: float | None
    length: float | None
    success: float | None


@dataclass(frozen=True)
class Spread:
    mean: float
    std: float
    peak: float
    by_env: float
    """The mean of the envs' own means, in which short episodes weigh no more than long ones."""


@dataclass(frozen=True)
class EpisodeSummary:
    count: int
    envs: int
    reward: Spread
    length: Spread
    success: float | None
