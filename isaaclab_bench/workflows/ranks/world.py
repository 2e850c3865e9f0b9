"""Who takes part in a run of several ranks, and what each has to tell."""

from __future__ import annotations

import os
from dataclasses import dataclass

from isaaclab_bench.errors import UsageError
from isaaclab_bench.workflows.events import Ending


@dataclass(frozen=True)
class Place:
    rank: int
    world_size: int
    local_world_size: int

    @classmethod
    def from_environment(cls) -> Place:
        try:
            rank, world_size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
            place = cls(rank, world_size, int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
        except (KeyError, ValueError):
            raise UsageError(
                "A distributed run needs RANK and WORLD_SIZE. Start it with a *_multigpu command, or with torchrun."
            ) from None
        if place.world_size % place.local_world_size:
            raise UsageError(
                f"The nodes must be equal in size: {place.local_world_size} of {world_size} ranks are here."
            )
        return place


@dataclass(frozen=True)
class RankReport:
    rank: int
    hostname: str | None = None
    device: str | None = None
    frames: int | None = None
    seconds: float | None = None
    """Of the timed iterations, or in a startup run of all phases."""
    phase: str | None = None
    ending: Ending | None = None
    refusal: str | None = None
    was_halted: bool = False
    """It ended because another rank had."""
    ended_at: float = 0.0


@dataclass(frozen=True)
class World:
    place: Place
    reports: tuple[RankReport, ...]
