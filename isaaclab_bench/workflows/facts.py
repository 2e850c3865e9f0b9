"""All that is known about a run, however far it came."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar

from isaaclab_bench.envs.task import ConfiguredTask
from isaaclab_bench.errors import UsageError
from isaaclab_bench.machine.watch import ResourceUsage
from isaaclab_bench.measure.step_reader import StepStatistics
from isaaclab_bench.measure.turns import Turn
from isaaclab_bench.options.requests import BenchmarkRequest
from isaaclab_bench.schema import MemorySeries
from isaaclab_bench.workflows import events

_Event = TypeVar("_Event", bound=events.Event)


@dataclass(frozen=True)
class RankResult:
    """What one rank of several tells the others."""

    rank: int
    hostname: str | None = None
    device: str | None = None
    frames: int | None = None
    seconds: float | None = None
    """This is the time of the timed iterations, or in a startup run of all phases."""
    phase: str | None = None
    failure: events.RunFailure | None = None
    usage_error: str | None = None
    was_cancelled: bool = False
    """It ended because another rank had."""
    ended_at: float = 0.0
    wrong_work: events.WorkChecked | None = None


@dataclass(frozen=True)
class World:
    """All ranks of a run."""

    results: tuple[RankResult, ...]
    ranks_per_node: int


@dataclass
class RunFacts:
    """Keeps each event of the worker by its type, beside what the supervisor found out itself."""

    request: BenchmarkRequest
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    ended: datetime = field(default_factory=lambda: datetime.now(UTC))
    phase: str = "worker_start"
    steps: StepStatistics = field(default_factory=StepStatistics)
    resources: ResourceUsage | None = None
    ram_series: MemorySeries | None = None
    gpu_series: MemorySeries | None = None
    notices: list[str] = field(default_factory=list)
    failure: events.RunFailure | None = None
    usage_error: UsageError | None = None
    """The request was refused, so there is no bundle."""
    profile_plan: events.ProfilePlan | None = None
    profiled: RunFacts | None = None
    """These are the facts of startup's second pass, under the profiler."""
    world: World | None = None
    in_turns: bool = False
    recording: events.Recording | None = None
    _events: dict[type, list[Any]] = field(default_factory=dict)

    def add(self, event: events.Event) -> None:
        self._events.setdefault(type(event), []).append(event)

    def forget(self, *kinds: type[events.Event]) -> None:
        for kind in kinds:
            self._events.pop(kind, None)

    def every(self, kind: type[_Event]) -> list[_Event]:
        return self._events.get(kind, [])

    def last(self, kind: type[_Event]) -> _Event | None:
        return self._events[kind][-1] if kind in self._events else None

    @property
    def task(self) -> ConfiguredTask | None:
        return configured.task if (configured := self.last(events.Configured)) else None

    @property
    def env(self) -> events.EnvReady | None:
        return self.last(events.EnvReady)

    @property
    def agent(self) -> events.AgentReady | None:
        return self.last(events.AgentReady)

    @property
    def iterations(self) -> list[events.IterationEnded]:
        return self.every(events.IterationEnded)

    @property
    def turns(self) -> list[Turn]:
        return [each.turn for each in self.every(events.TurnEnded) if each.turn.steps]

    @property
    def wrong_work(self) -> events.WorkChecked | None:
        """This is the check that has left the run without a rate."""
        return next((each for each in self.every(events.WorkChecked) if each.problem), None)

    @property
    def phase_seconds(self) -> dict[str, float]:
        return {each.name: each.seconds for each in self.every(events.PhaseEnded)}

    @property
    def num_envs(self) -> int | None:
        """In training, the ranks' envs are one batch."""
        known = self.env or self.task or self.request
        ranks = len(self.world.results) if self.world and self.request.workflow == "training" else 1
        return known.num_envs and known.num_envs * ranks

    @property
    def is_asynchronous(self) -> bool:
        return self.env is not None and self.env.asynchronous

    @property
    def times_are_submissions(self) -> bool:
        return self.is_asynchronous and self.steps.breakdown is None

    @property
    def closing_sync_s(self) -> float | None:
        """This is the wait after the last step. With None, work may have been left queued, so no rate is known."""
        if not self.times_are_submissions:
            return 0.0
        return closed.end.closing_sync_s if (closed := self.last(events.WindowClosed)) else None
