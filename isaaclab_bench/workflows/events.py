"""What passes between a supervisor and its worker: one job, and then raw facts as the worker learns them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from isaaclab_bench.envs.options import AgentChoice
from isaaclab_bench.envs.overrides import SwitchWords
from isaaclab_bench.envs.task import ConfiguredTask
from isaaclab_bench.errors import UsageError
from isaaclab_bench.measure.episodes import EpisodeMeans, EpisodeSummary
from isaaclab_bench.measure.step_log import StepLogLayout
from isaaclab_bench.measure.turns import Turn
from isaaclab_bench.measure.window import WindowEnd
from isaaclab_bench.options.requests import BenchmarkRequest

if TYPE_CHECKING:
    from isaaclab_bench.measure.allocations import KeptLine
    from isaaclab_bench.measure.cuda import KernelTime
    from isaaclab_bench.measure.profiling import FunctionRow
    from isaaclab_bench.measure.sampling import Function, Stack
    from isaaclab_bench.measure.syncs import Sync
    from isaaclab_bench.schema.models.evidence import FailureCause


@dataclass(frozen=True)
class ProfilePlan:
    top_n: int
    whitelist: Mapping[str, tuple[str, ...]]
    file_stem: str | None
    """The profiles are kept under this name, if there is one."""


UNNAMED_LIBRARY = "custom"
"""A training bundle names a library, and a recorded loop need not."""


@dataclass(frozen=True)
class Recording:
    """The loop is the user's. The request then only holds the options, until the loop has shown what it is."""

    script: str | None = None
    is_module: bool = False
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    request: BenchmarkRequest
    step_log: StepLogLayout
    packed_task: bytes | None = None
    profile: ProfilePlan | None = None
    agent: AgentChoice | None = None
    library_options: Mapping[str, Any] = field(default_factory=dict)
    """These include the defaults, so that the worker need not load the library before the task."""
    in_turns: bool = False
    """The timed steps come in the turns that the supervisor orders."""
    recording: Recording | None = None


@dataclass(frozen=True)
class RunFailure:
    """Says why a run stopped short."""

    cause: FailureCause
    message: str
    signal: str | None = None
    exit_code: int | None = None
    details: str | None = None
    is_urgent: bool = False
    """As a reason to stop a worker, it leaves that no time to report."""


class Event:
    """Something that the worker has learnt."""


class Pause(Event):
    """After such an event the worker stands still, until the supervisor lets it go on."""


class Link(Protocol):
    def send(self, event: Event) -> Any:
        """After a `Pause`, return what the supervisor answered."""


@dataclass(frozen=True)
class PhaseStarted(Event):
    name: str


@dataclass(frozen=True)
class PhaseEnded(Event):
    name: str
    seconds: float


@dataclass(frozen=True)
class Configured(Event):
    """The request is accepted, and the long work begins."""

    task: ConfiguredTask
    switch_words: SwitchWords = field(default_factory=SwitchWords)


@dataclass(frozen=True)
class EnvReady(Event):
    num_envs: int
    device: str
    asynchronous: bool
    cuda_uuids: tuple[str, ...]
    loaded_versions: Mapping[str, str]
    settings: Mapping[str, str]
    module_files: Mapping[str, str] = field(default_factory=dict)
    """It has the file of each top-level module that has been imported, or of each member of a namespace package."""
    preallocated_gpus: tuple[int, ...] = ()


@dataclass(frozen=True)
class WorkDescribed(Event):
    frame: Mapping[str, float]
    threads: Mapping[str, int]
    reset: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ActionsDrawn(Event):
    nbytes: int


@dataclass(frozen=True)
class WorkChecked(Event):
    state_finite: bool | None
    problem: str | None
    """This says why the work that was timed is not the work that was claimed. The run then has no rate."""


@dataclass(frozen=True)
class Notice(Event):
    text: str


@dataclass(frozen=True)
class WindowOpening(Pause):
    pid: int
    """This is the interpreter's own. On Windows, the process that was started may be only its launcher."""


@dataclass(frozen=True)
class TurnEnded(Pause):
    """The answer is the next `Order`. The first one, of no steps, says that the worker is ready."""

    turn: Turn


@dataclass(frozen=True)
class PassTurnEnded(TurnEnded):
    """This turn belongs to a pass before or after the timed window."""


@dataclass(frozen=True)
class WindowClosed(Pause):
    end: WindowEnd


@dataclass(frozen=True)
class Finished(Pause):
    """It is sent before the environment is closed, because closing may hang or end the process."""

    outcome: RunFailure | UsageError | None


@dataclass(frozen=True)
class ScopesTimed(Event):
    timings_ms: list[tuple[str, float]]


@dataclass(frozen=True)
class SyncsCounted(Event):
    steps: int
    counts: Mapping[tuple[Sync, str], int]
    """Each key also holds the part."""


@dataclass(frozen=True)
class PartsTimed(Event):
    own_s: Mapping[str, float]
    calls: Mapping[str, int]
    sources: Mapping[str, str | None]
    synchronized: bool
    config: Mapping[str, str]


@dataclass(frozen=True)
class StacksSampled(Event):
    steps: int
    seconds: Mapping[Stack, float]
    functions: Mapping[str, Function]


@dataclass(frozen=True)
class AllocationsTraced(Event):
    steps: int
    lines: list[KeptLine]


@dataclass(frozen=True)
class TimerOverheadMeasured(Event):
    ratio: float
    """This is the time of a step without the timers over that with them."""


@dataclass(frozen=True)
class LimitFound(Event):
    is_device_bound: bool
    step_s: float | None = None
    host_s: float | None = None


@dataclass(frozen=True)
class KernelsTimed(Event):
    kernels: list[KernelTime]


@dataclass(frozen=True)
class StartupTimed(Event):
    named_timers_s: Mapping[str, float]
    kernel_cache_writes: Mapping[str, int]


@dataclass(frozen=True)
class PhaseProfiled(Event):
    name: str
    rows: list[FunctionRow]
    path: str | None


@dataclass(frozen=True)
class AgentReady(Event):
    algorithm: str
    config: str
    steps_per_env: int
    max_iterations: int | None
    adjustments: tuple[tuple[str, int, int], ...]
    """Each holds the key, the configured value and the one used."""
    hyperparameters: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class IterationEnded(Event):
    collection_s: float | None
    """It is None if the device was not waited for where the rollout ended."""
    total_s: float
    episodes: EpisodeMeans
    steps: int | None = None
    """None means the agent's `steps_per_env`."""


@dataclass(frozen=True)
class CheckpointKnown(Event):
    """A checkpoint was saved, after that many iterations, or one was loaded."""

    path: str
    iteration: int | None = None
    saving_s: float = 0.0


@dataclass(frozen=True)
class Diverged(Event):
    iteration: int


@dataclass(frozen=True)
class EpisodesCounted(Event):
    summary: EpisodeSummary | None


@dataclass(frozen=True)
class VideoRecorded(Event):
    folder: str


@dataclass(frozen=True)
class LoopIdentified(Event):
    """What a recorded loop has shown of the things that a request would say."""

    task: str
    seed: int | None = None
    library: str | None = None
    unknown: Mapping[str, str] = field(default_factory=dict)
    """It holds the reason for each value that could not be seen, by JSON Pointer."""


@dataclass(frozen=True)
class Restarted(Event):
    """What was timed so far does not count: it preceded the training, or another env has taken over."""


@dataclass(frozen=True)
class Failing(Event):
    """This is why a script has failed, if it ends now. A simulator may end the process with 0 as it closes."""

    failure: RunFailure | None
