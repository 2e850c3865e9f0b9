"""All that is known about a run, however far it came."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime

from isaaclab_bench.envs import TaskInfo
from isaaclab_bench.measure.step_reader import StepStatistics
from isaaclab_bench.measure.window import WindowEnd
from isaaclab_bench.options.requests import BenchmarkRequest, asks_for_diagnostic
from isaaclab_bench.rl import reports
from isaaclab_bench.workflows import events
from isaaclab_bench.workflows.ranks.world import World


@dataclass
class AgentFacts:
    ready: reports.AgentReady | None = None
    iterations: list[reports.IterationEnded] = field(default_factory=list)
    checkpoint: reports.CheckpointKnown | None = None
    saving_s: float = 0.0
    diverged_at: int | None = None
    episodes: reports.EpisodesCounted | None = None
    video_folder: str | None = None

    def add(self, report: reports.Report) -> None:
        match report:
            case reports.AgentReady():
                self.ready = report
            case reports.IterationEnded():
                self.iterations.append(report)
            case reports.CheckpointKnown():
                self.checkpoint = report
                self.saving_s += report.saving_s
            case reports.Diverged(iteration):
                self.diverged_at = iteration
            case reports.EpisodesCounted():
                self.episodes = report
            case reports.VideoRecorded(folder):
                self.video_folder = folder


@dataclass
class StartupFacts:
    plan: events.ProfilePlan | None = None
    timed: events.StartupTimed | None = None
    profiles: dict[str, events.PhaseProfiled] = field(default_factory=dict)
    profiled_seconds: dict[str, float] = field(default_factory=dict)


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
    agent: AgentFacts = field(default_factory=AgentFacts)
    startup: StartupFacts = field(default_factory=StartupFacts)
    world: World | None = None
    notices: list[str] = field(default_factory=list)
    ending: events.Ending | None = None

    def add(self, event: events.Profiled | events.StartupTimed | events.PhaseProfiled | reports.Report) -> None:
        """Keep a result that belongs to one workflow."""
        match event:
            case events.Profiled(timings_ms):
                self.timings_ms = timings_ms
            case events.StartupTimed():
                self.startup.timed = event
            case events.PhaseProfiled():
                self.startup.profiles[event.name] = event
            case _:
                self.agent.add(event)

    @property
    def num_envs(self) -> int | None:
        """In training, the ranks' envs are one batch."""
        known = self.env or self.task or self.request
        ranks = self.world.place.world_size if self.world and self.request.workflow == "training" else 1
        return known.num_envs and known.num_envs * ranks

    @property
    def is_asynchronous(self) -> bool:
        return self.env is not None and self.env.asynchronous

    @property
    def is_diagnostic(self) -> bool:
        return asks_for_diagnostic(self.request)

    @property
    def drain_s(self) -> float | None:
        """The wait after the last step. None if work may have been left queued, so that no rate is known."""
        if not self.is_asynchronous or self.steps.breakdown:
            return 0.0
        return self.window_end.drain_s if self.window_end else None
