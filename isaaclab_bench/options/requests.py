"""What to measure. The fields before each keyword-only marker are Isaac Lab's, in its order."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Literal, get_args

from isaaclab_bench.errors import UsageError, did_you_mean

BenchmarkRlLibrary = Literal["rl_games", "rsl_rl", "sb3", "skrl"]
BenchmarkFormatter = Literal["schema", "omniperf", "osmo", "json", "summary"]
FORMATTERS: tuple[BenchmarkFormatter, ...] = get_args(BenchmarkFormatter)
OLDER_NAMES: dict[str, BenchmarkFormatter] = {
    "JSONFileMetrics": "json",
    "LocalLogMetrics": "summary",
    "OmniPerfKPIFile": "omniperf",
    "OsmoKPIFile": "osmo",
}


def parse_formatters(names: str | Iterable[str]) -> tuple[BenchmarkFormatter, ...]:
    """The formatters in a list or a comma-separated string, in order and without repeats."""
    known = {str(name): name for name in FORMATTERS} | OLDER_NAMES
    wanted = [part.strip() for name in ([names] if isinstance(names, str) else names) for part in str(name).split(",")]
    for name in filter(None, wanted):
        if name not in known:
            choices = ", ".join(FORMATTERS)
            raise UsageError(f"Unknown formatter {name!r}.{did_you_mean(name, known)} Choose from {choices}.")
    return tuple(dict.fromkeys(known[name] for name in wanted if name))


BenchmarkVisualizer = Literal["kit", "newton", "rerun", "viser"]


@dataclass(frozen=True)
class BenchmarkLauncherConfig:
    """The device, and Isaac Lab's launcher options. An engine refuses an option that it cannot honour."""

    device: str | None = None
    """`cpu`, `cuda` or `cuda:N`. None means `cuda:0` where the engine can use one, else the CPU."""
    enable_cameras: bool = False
    visualizers: tuple[BenchmarkVisualizer, ...] | None = None
    """An empty tuple turns all off. None leaves the task's choice."""
    max_visible_envs: int | None = None
    experience: str | None = None
    deterministic: bool = False
    animation_recording: bool = False
    animation_recording_start_time: float | None = None
    animation_recording_stop_time: float | None = None
    kit_args: str | None = None
    livestream: Literal[0, 1, 2] | None = None
    xr: bool = False
    verbose: bool = False
    info: bool = False


DEFAULT_SEED = 42


@dataclass(frozen=True)
class BenchmarkOutputConfig:
    """Where results go, and in which formats."""

    path: Path = Path()
    formatters: tuple[BenchmarkFormatter, ...] = ("schema",)
    _: KW_ONLY
    evidence: bool = True
    """False leaves the `evidence` block out, for consumers that refuse unknown keys."""
    schema_v1_output: Path | None = None
    """A file that also gets the bundle. Unlike any other, it is overwritten."""

    def __post_init__(self) -> None:
        if not self.formatters:
            raise UsageError("At least one formatter is needed, or the run would write nothing.")


@dataclass(frozen=True, kw_only=True)
class _RunOptions:
    """What every request takes beyond Isaac Lab's fields."""

    timeout: float | None = None
    """Seconds after which the run is ended and recorded as crashed. Startup counts."""
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)
    run_id: str | None = None
    in_process: bool = False
    """Run in the calling process. A segfault or a kill then leaves no bundle."""
    distributed: bool = False
    """This process is one rank of several, started by `torch.distributed.run`."""


@dataclass(frozen=True)
class BenchmarkRuntimeRequest(_RunOptions):
    """Step an environment with random actions, and measure its throughput."""

    task: str
    num_envs: int | None = None
    num_steps: int = 1000
    warmup_steps: int = 50
    seed: int | None = None
    """None means 42, and -1 a random one. The bundle holds the seed that was used."""
    measure_synchronized_step_breakdown: bool = False
    presets: tuple[str, ...] = ()
    hydra_args: tuple[str, ...] = ()
    output: BenchmarkOutputConfig = field(default_factory=BenchmarkOutputConfig)
    launcher: BenchmarkLauncherConfig = field(default_factory=BenchmarkLauncherConfig)

    @property
    def workflow(self) -> Literal["runtime"]:
        return "runtime"


@dataclass(frozen=True)
class BenchmarkStartupRequest(_RunOptions):
    """Launch an environment up to its first step, and measure and profile each phase."""

    task: str
    num_envs: int | None = None
    seed: int | None = None
    top_n: int | None = None
    """Functions to report in each phase. None means 30, or 5 with a whitelist; 0 leaves the profile out."""
    whitelist_config: Path | None = None
    presets: tuple[str, ...] = ()
    hydra_args: tuple[str, ...] = ()
    output: BenchmarkOutputConfig = field(default_factory=BenchmarkOutputConfig)
    launcher: BenchmarkLauncherConfig = field(default_factory=BenchmarkLauncherConfig)
    _: KW_ONLY
    keep_profiles: bool = False
    """Write a `.prof` file for each phase."""

    @property
    def workflow(self) -> Literal["startup"]:
        return "startup"


@dataclass(frozen=True, kw_only=True)
class _AgentOptions(_RunOptions):
    trust_checkpoint: bool = False
    """Open a checkpoint that needs full unpickling, which runs whatever code it holds."""
    frontend: Literal["torch", "warp"] = "torch"


@dataclass(frozen=True)
class BenchmarkTrainingRequest(_AgentOptions):
    """Train a policy with an RL library, and measure how fast it runs and learns."""

    backend: BenchmarkRlLibrary
    task: str
    agent: str | None = None
    num_envs: int | None = None
    seed: int | None = None
    max_iterations: int | None = None
    warmup_steps: int = 1
    ray_proc_id: int | None = None
    video: bool = False
    video_length: int | None = 200
    video_interval: int | None = 2000
    export_io_descriptors: bool = False
    capture_env_sensors: int = 0
    capture_env_sensors_length: int = 200
    capture_env_sensors_interval: int = 2000
    capture_env_sensors_format: Literal["tensorboard", "file"] = "tensorboard"
    ema_alpha: float = 0.1
    keep_series: bool = True
    check_success: bool = False
    success_threshold: float | None = None
    success_window: int | None = None
    measure_synchronized_step_breakdown: bool = False
    presets: tuple[str, ...] = ()
    backend_args: tuple[str, ...] = ()
    hydra_args: tuple[str, ...] = ()
    output: BenchmarkOutputConfig = field(default_factory=BenchmarkOutputConfig)
    launcher: BenchmarkLauncherConfig = field(default_factory=BenchmarkLauncherConfig)
    _: KW_ONLY
    checkpoint: str | None = None
    """Resume from this file, or from `latest`. The budget counts from there."""
    run_timestamp: str | None = None
    """Starts the name of the run's folder, in place of the time."""

    @property
    def workflow(self) -> Literal["training"]:
        return "training"


@dataclass(frozen=True)
class BenchmarkPlayRequest(_AgentOptions):
    """Step an environment with a trained policy, and measure its throughput and its episodes."""

    backend: BenchmarkRlLibrary
    task: str
    checkpoint: str | None = None
    """A file, or `latest`. None means the one that Isaac Lab publishes for the task."""
    agent: str | None = None
    num_envs: int | None = None
    num_steps: int = 100
    warmup_steps: int = 1
    seed: int | None = None
    measure_synchronized_step_breakdown: bool = False
    presets: tuple[str, ...] = ()
    backend_args: tuple[str, ...] = ()
    hydra_args: tuple[str, ...] = ()
    output: BenchmarkOutputConfig = field(default_factory=BenchmarkOutputConfig)
    launcher: BenchmarkLauncherConfig = field(default_factory=BenchmarkLauncherConfig)
    _: KW_ONLY
    video: bool = False
    video_length: int | None = None

    @property
    def workflow(self) -> Literal["play"]:
        return "play"


AgentRequest = BenchmarkTrainingRequest | BenchmarkPlayRequest
BenchmarkRequest = BenchmarkRuntimeRequest | BenchmarkStartupRequest | BenchmarkTrainingRequest | BenchmarkPlayRequest

REQUEST_TYPES: dict[str, type[BenchmarkRequest]] = {
    "runtime": BenchmarkRuntimeRequest,
    "startup": BenchmarkStartupRequest,
    "training": BenchmarkTrainingRequest,
    "play": BenchmarkPlayRequest,
}


def asks_for_diagnostic(request: BenchmarkRequest) -> bool:
    return not isinstance(request, BenchmarkStartupRequest) and request.measure_synchronized_step_breakdown
