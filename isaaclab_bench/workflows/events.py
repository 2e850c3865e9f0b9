"""What passes between a supervisor and its worker. The worker reports raw facts as it learns them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from isaaclab_bench.envs.protocol import TaskInfo
from isaaclab_bench.measure.step_log import StepLogLayout
from isaaclab_bench.measure.window import WindowEnd
from isaaclab_bench.options.requests import BenchmarkRequest
from isaaclab_bench.rl.reports import Report

if TYPE_CHECKING:
    from isaaclab_bench.measure.profiling import Row
    from isaaclab_bench.schema.models.evidence import FailureCause


@dataclass(frozen=True)
class ProfilePlan:
    top_n: int
    whitelist: Mapping[str, tuple[str, ...]]
    file_stem: str | None
    """Of the profiles to keep."""


@dataclass(frozen=True)
class Job:
    request: BenchmarkRequest
    step_log: StepLogLayout
    packed_task: bytes | None = None
    profile: ProfilePlan | None = None


@dataclass(frozen=True)
class Ending:
    """Why a run stopped short."""

    cause: FailureCause
    message: str
    signal: str | None = None
    exit_code: int | None = None
    details: str | None = None


@dataclass(frozen=True)
class PhaseStarted:
    name: str


@dataclass(frozen=True)
class PhaseEnded:
    name: str
    seconds: float


@dataclass(frozen=True)
class Configured:
    """The request is accepted, and the long work begins."""

    task: TaskInfo


@dataclass(frozen=True)
class EnvReady:
    num_envs: int
    device: str
    asynchronous: bool
    cuda_uuids: tuple[str, ...]
    loaded_versions: Mapping[str, str]
    settings: Mapping[str, str]


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True)
class WindowOpening:
    pass


@dataclass(frozen=True)
class WindowClosed:
    end: WindowEnd


@dataclass(frozen=True)
class Profiled:
    timings_ms: list[tuple[str, float]]


@dataclass(frozen=True)
class StartupTimed:
    named_timers_s: Mapping[str, float]
    kernel_cache_writes: Mapping[str, int]


@dataclass(frozen=True)
class PhaseProfiled:
    name: str
    rows: list[Row]
    path: str | None


@dataclass(frozen=True)
class Refused:
    message: str


@dataclass(frozen=True)
class Finished:
    """Sent before the environment is closed, because closing may hang or end the process."""

    ending: Ending | None


Event = (
    PhaseStarted
    | PhaseEnded
    | Configured
    | EnvReady
    | Notice
    | WindowOpening
    | WindowClosed
    | Profiled
    | StartupTimed
    | PhaseProfiled
    | Report
    | Refused
    | Finished
)

AWAITED = (WindowOpening, WindowClosed, Refused, Finished)
"""The worker stands still until the supervisor has dealt with one of these."""


class Link(Protocol):
    def send(self, event: Event) -> None: ...
