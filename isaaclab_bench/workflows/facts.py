"""All that is known about a run, however far it came."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime

from isaaclab_bench.envs import TaskInfo
from isaaclab_bench.measure.step_reader import StepStatistics
from isaaclab_bench.measure.window import WindowEnd
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.requests import BenchmarkRequest


@dataclass
class RunFacts:
    request: BenchmarkRequest
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    ended: datetime = field(default_factory=lambda: datetime.now(UTC))
    phase: str = "worker_start"
    phase_seconds: dict[str, float] = field(default_factory=dict)
    task: TaskInfo | None = None
    env: events.EnvReady | None = None
    window_end: WindowEnd | None = None
    steps: StepStatistics = field(default_factory=StepStatistics)
    timings_ms: list[tuple[str, float]] | None = None
    notices: list[str] = field(default_factory=list)
    ending: events.Ending | None = None

    @property
    def num_envs(self) -> int | None:
        known = self.env or self.task or self.request
        return known.num_envs

    @property
    def is_asynchronous(self) -> bool:
        return self.env is not None and self.env.asynchronous

    @property
    def drain_s(self) -> float | None:
        """The wait after the last step. None if work may have been left queued, so that no rate is known."""
        if not self.is_asynchronous or self.steps.breakdown:
            return 0.0
        return self.window_end.drain_s if self.window_end else None
