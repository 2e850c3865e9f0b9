"""What training and play report as they go, as plain data."""

from __future__ import annotations

from dataclasses import dataclass

from isaaclab_bench.measure.episodes import EpisodeMeans, EpisodeSummary


@dataclass(frozen=True)
class AgentReady:
    algorithm: str
    config: str
    steps_per_env: int
    max_iterations: int | None
    adjustments: tuple[tuple[str, int, int], ...]
    """The key, the configured value and the one used."""


@dataclass(frozen=True)
class IterationEnded:
    collection_s: float
    total_s: float
    episodes: EpisodeMeans


@dataclass(frozen=True)
class CheckpointKnown:
    """One that was saved, with the iterations finished by then, or one that was loaded."""

    path: str
    iteration: int | None = None
    saving_s: float = 0.0


@dataclass(frozen=True)
class Diverged:
    iteration: int


@dataclass(frozen=True)
class EpisodesCounted:
    summary: EpisodeSummary | None


@dataclass(frozen=True)
class VideoRecorded:
    folder: str


Report = AgentReady | IterationEnded | CheckpointKnown | Diverged | EpisodesCounted | VideoRecorded
