"""What to measure. The fields before each keyword-only marker are Isaac Lab's, in its order.

Each field is an option. Its flag, its check, its key in a sweep and its row in the reference follow from its
annotation, which is why this file does without `from __future__ import annotations`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from isaaclab_bench.errors import UsageError, did_you_mean
from isaaclab_bench.options.option import RequestOption as Option

BenchmarkRlLibrary = Literal["rl_games", "rsl_rl", "sb3", "skrl"]
BenchmarkVisualizer = Literal["kit", "newton", "rerun", "viser"]
BenchmarkFormatter = Literal["schema", "omniperf", "osmo", "json", "summary"]
# The bundle's names for backends stand here, where a worker can check them without importing pydantic.
PhysicsBackend = Literal[
    "physx", "newton_mjwarp", "newton_kamino", "ovphysx", "mujoco", "mujoco_warp", "torch", "other"
]
RenderingBackend = Literal["none", "isaacsim_rtx", "ovrtx", "newton"]

FORMATTERS: tuple[BenchmarkFormatter, ...] = get_args(BenchmarkFormatter)
_OLDER_NAMES: dict[str, BenchmarkFormatter] = {
    "JSONFileMetrics": "json",
    "LocalLogMetrics": "summary",
    "OmniPerfKPIFile": "omniperf",
    "OsmoKPIFile": "osmo",
}
DEFAULT_SEED = 42
SEED_LIMIT = 2**32  # NumPy's global generator takes no more.
DEFAULT_VIDEO_LENGTH = 200
DEFAULT_VIDEO_INTERVAL = 2000
DEFAULT_SUCCESS_THRESHOLD = 0.3
DEFAULT_SUCCESS_WINDOW = 20
MOST_COUNTED_STEPS = 300


def parse_formatters(names: str | Iterable[str]) -> tuple[BenchmarkFormatter, ...]:
    """Return the formatters in a list or a comma-separated string, in order and without repeats."""
    known = {str(name): name for name in FORMATTERS} | _OLDER_NAMES
    listed = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    wanted = [part.strip() for name in listed for part in str(name).split(",")]
    for name in filter(None, wanted):
        if name not in known:
            message = f"Unknown formatter {name!r}.{did_you_mean(name, known)} Choose from {', '.join(FORMATTERS)}."
            raise UsageError(message, field="formatters")
    return tuple(dict.fromkeys(known[name] for name in wanted if name))


def _parse_visualizers(text: str) -> tuple[str, ...]:
    names = tuple(filter(None, (name.strip().lower() for name in text.split(","))))
    return () if names == ("none",) else names


def _none_if_empty(value: object) -> object:
    return value or None


@dataclass(frozen=True)
class BenchmarkOutputConfig:
    """Says where results go, and in which formats."""

    path: Annotated[
        Path, Option("the folder for the results", flag="output_path", metavar="DIR", group="output", in_sweep=False)
    ] = Path()
    formatters: Annotated[
        tuple[BenchmarkFormatter, ...],
        Option(
            f"the formats to write, separated by commas: {', '.join(FORMATTERS)}",
            flag="benchmark_formatter",
            older_flag="benchmark_backend",
            metavar="NAMES",
            group="output",
            convert=parse_formatters,
            parse=parse_formatters,
            in_sweep=False,
        ),
    ] = ("schema",)
    _: KW_ONLY
    evidence: Annotated[
        bool,
        Option(
            "leave the evidence block out, for consumers that reject unknown keys",
            flag="no_evidence",
            group="output",
            in_sweep=False,
        ),
    ] = True
    schema_v1_output: Annotated[
        Path | None, Option("also write the bundle to this file, replacing it", group="output", in_sweep=False)
    ] = None

    def __post_init__(self) -> None:
        if not self.formatters:
            raise UsageError("At least one formatter is needed, or the run would write nothing.", field="formatters")


def _launcher(help: str, *, in_workload: bool = True, **details: Any) -> Option:
    return Option(help, group="Isaac Lab's launcher", in_workload=in_workload, **details)


def _animation_time(event: str) -> Option:
    flag = f"anim_recording_{event}_time"
    return _launcher(f"when the recording {event}s", flag=flag, metavar="SECONDS", minimum=0, in_workload=False)


@dataclass(frozen=True)
class BenchmarkLauncherConfig:
    """Holds the device, and Isaac Lab's launcher options. An engine refuses an option that it cannot honour."""

    device: Annotated[
        str | None,
        Option("cpu or cuda:N; by default cuda:0 where the engine can use one, else cpu", metavar="NAME", convert=str),
    ] = None
    enable_cameras: Annotated[bool, _launcher("allow camera sensors under Kit")] = False
    visualizers: Annotated[
        tuple[BenchmarkVisualizer, ...] | None,
        _launcher(
            "kit, newton, rerun or viser, separated by commas; none turns the task's own off",
            flag="visualizer",
            aliases=("--viz",),
            metavar="NAMES",
            parse=_parse_visualizers,
        ),
    ] = None
    max_visible_envs: Annotated[int | None, _launcher("environments that a visualizer shows", minimum=0)] = None
    experience: Annotated[str | None, _launcher("Kit's experience file", metavar="FILE", convert=_none_if_empty)] = None
    deterministic: Annotated[bool, _launcher("ask for reproducible physics and rendering")] = False
    animation_recording: Annotated[bool, _launcher("record a USD animation", flag="anim_recording_enabled")] = False
    animation_recording_start_time: Annotated[float | None, _animation_time("start")] = None
    animation_recording_stop_time: Annotated[float | None, _animation_time("stop")] = None
    kit_args: Annotated[
        str | None,
        _launcher("arguments for Kit, as one string", metavar="ARGS", takes_flags=True, convert=_none_if_empty),
    ] = None
    livestream: Annotated[
        Literal[0, 1, 2] | None,
        _launcher("0 is off, 1 public and 2 local", implied=0, parse=lambda text: None if text == "-1" else text),
    ] = None
    xr: Annotated[bool, _launcher("start Kit in XR mode")] = False
    verbose: Annotated[
        bool, _launcher("show verbose logs, and the worker's output from its first line", in_workload=False)
    ] = False
    info: Annotated[bool, _launcher("show info-level logs", in_workload=False)] = False


# Isaac Lab's order differs from request to request, so the options that several share cannot be inherited.
_Task = Annotated[
    str, Option("an Isaac Lab, mjlab or Gymnasium id, Bench-Cartpole-v0, engine:id or pkg.module:name", metavar="TASK")
]
_NumEnvs = Annotated[int | None, Option("parallel environments; by default the task's own count", minimum=1)]
_NumSteps = Annotated[int, Option("timed steps", minimum=1)]
_Duration = Annotated[
    float | None, Option("time steps for this long, in place of a number of them", above=0, metavar="SECONDS")
]
_WarmupSteps = Annotated[int, Option("untimed steps before the timed ones", minimum=0)]
_Seed = Annotated[
    int | None, Option("the seed; -1 picks one at random", minimum=-1, maximum=SEED_LIMIT - 1, implied=DEFAULT_SEED)
]
_SyncStep = Annotated[
    bool, Option("split each step at the simulation call, which makes the run a diagnostic", flag="measure_sync_step")
]
_Presets = Annotated[tuple[str, ...], Option("Isaac Lab's presets, which presets=NAME selects too", usage="python")]
_Overrides = Annotated[
    tuple[str, ...],
    Option("presets and overrides, such as physics=NAME", flag="overrides", usage="positional", metavar="KEY=VALUE"),
]
_Library = Annotated[
    str, Option("rsl_rl, rl_games, skrl, sb3, or a plug-in's library", flag="rl_library", metavar="NAME", group="agent")
]
_Agent = Annotated[str | None, Option("another of an Isaac Lab task's agent configs", metavar="KEY", group="agent")]
_BackendArgs = Annotated[
    tuple[str, ...], Option("the RL library's flags and overrides, as Isaac Lab's requests take them", usage="python")
]
_Video = Annotated[
    bool, Option("record clips, which slows the run", group="agent", in_backend_args=True, in_workload=True)
]
_VideoLength = Annotated[
    int | None,
    Option(
        "steps in a clip",
        minimum=1,
        implied=DEFAULT_VIDEO_LENGTH,
        group="agent",
        needs="video",
        in_backend_args=True,
        in_workload="video",
    ),
]


def _checkpoint(use: str) -> Option:
    return Option(
        f"{use}; latest is the newest one in logs/, here or in the output folder",
        metavar="FILE",
        group="agent",
        in_backend_args=True,
    )


def _training(help: str, **details: Any) -> Option:
    return Option(help, group="training", **details)


def _sensor_detail(help: str, **details: Any) -> Option:
    return _training(help, needs="capture_env_sensors", in_workload="capture_env_sensors", **details)


@dataclass(frozen=True, kw_only=True)
class _RunOptions:
    """Holds what every request takes beyond Isaac Lab's fields."""

    timeout: Annotated[
        float | None,
        Option("end a run that takes longer, startup included, as crashed", above=0, metavar="SECONDS", group="run"),
    ] = None
    labels: Annotated[
        Mapping[str, str], Option("a label to keep in the bundle; repeatable", flag="label", group="run")
    ] = field(default_factory=dict, hash=False)
    run_id: Annotated[str | None, Option("the run's name in the bundle", group="run", in_sweep=False)] = None
    in_process: Annotated[
        bool,
        Option(
            "use no worker process, as for a debugger; a segfault then leaves no bundle", group="run", in_sweep=False
        ),
    ] = False
    distributed: Annotated[
        bool, Option("be one rank under torchrun, as the *_multigpu commands arrange", group="run", in_sweep=False)
    ] = False


_AllowNan = Annotated[
    bool,
    Option("accept NaN in observations, as from a sensor without a reading; rewards are still checked", group="run"),
]
_CountSyncs = Annotated[
    bool, Option("count host synchronizations, in untimed steps before the timed ones", group="run")
]
_Profile = Annotated[
    bool,
    Option(
        "profile the step as explain does, which makes the run a diagnostic",
        usage="python",
        in_sweep=False,
        in_workload=True,
    ),
]
_TraceMemory = Annotated[
    bool,
    Option(
        "find the lines whose allocations stay, as explain --memory does, which makes the run a diagnostic",
        usage="python",
        in_sweep=False,
        in_workload=True,
    ),
]


@dataclass(frozen=True)
class BenchmarkRuntimeRequest(_RunOptions):
    """Step an environment with random actions, and measure its throughput."""

    task: _Task
    num_envs: _NumEnvs = None
    num_steps: _NumSteps = 1000
    warmup_steps: _WarmupSteps = 50
    seed: _Seed = None
    measure_synchronized_step_breakdown: _SyncStep = False
    presets: _Presets = ()
    hydra_args: _Overrides = ()
    output: BenchmarkOutputConfig = field(default_factory=BenchmarkOutputConfig)
    launcher: BenchmarkLauncherConfig = field(default_factory=BenchmarkLauncherConfig)
    _: KW_ONLY
    duration: _Duration = None
    allow_nan_observations: _AllowNan = False
    count_syncs: _CountSyncs = False
    profile: _Profile = False
    trace_memory: _TraceMemory = False

    @property
    def workflow(self) -> Literal["runtime"]:
        return "runtime"


@dataclass(frozen=True)
class BenchmarkStartupRequest(_RunOptions):
    """Launch an environment up to its first step, and measure and profile each phase."""

    task: _Task
    num_envs: _NumEnvs = None
    seed: _Seed = None
    top_n: Annotated[
        int | None,
        Option("functions in each phase: by default 30, or 5 with a whitelist; 0 profiles nothing", minimum=0),
    ] = None
    whitelist_config: Annotated[Path | None, Option("YAML of patterns for each phase, or isaaclab for ours")] = None
    presets: _Presets = ()
    hydra_args: _Overrides = ()
    output: BenchmarkOutputConfig = field(default_factory=BenchmarkOutputConfig)
    launcher: BenchmarkLauncherConfig = field(default_factory=BenchmarkLauncherConfig)
    _: KW_ONLY
    keep_profiles: Annotated[bool, Option("write a .prof file for each phase, as for snakeviz")] = False

    @property
    def workflow(self) -> Literal["startup"]:
        return "startup"


@dataclass(frozen=True, kw_only=True)
class _AgentOptions(_RunOptions):
    trust_checkpoint: Annotated[
        bool, Option("open a checkpoint that holds more than weights, and so can run code", group="agent")
    ] = False
    frontend: Annotated[
        Literal["torch", "warp"],
        Option("Isaac Lab's env frontend", group="agent", in_backend_args=True, in_workload=True),
    ] = "torch"
    library_options: Annotated[
        Mapping[str, Any], Option("the RL library's own options, by name", usage="python", in_sweep=False)
    ] = field(default_factory=dict, hash=False)
    allow_nan_observations: _AllowNan = False
    profile: _Profile = False
    trace_memory: _TraceMemory = False


@dataclass(frozen=True)
class BenchmarkTrainingRequest(_AgentOptions):
    """Train a policy with an RL library, and measure how fast it runs and learns."""

    backend: _Library
    task: _Task
    agent: _Agent = None
    num_envs: _NumEnvs = None
    seed: _Seed = None
    max_iterations: Annotated[
        int | None, _training("rollouts with their updates; by default the agent config's own", minimum=1)
    ] = None
    warmup_steps: Annotated[int, Option("steps left out of the step timing, but not of the iterations", minimum=0)] = 1
    ray_proc_id: Annotated[
        int | None, _training("a number to keep in the bundle, for Isaac Lab's Ray tuner", aliases=("-rid",), minimum=0)
    ] = None
    video: _Video = False
    video_length: _VideoLength = DEFAULT_VIDEO_LENGTH
    video_interval: Annotated[
        int | None,
        _training(
            "steps from one clip's start to the next; 0 records one clip",
            minimum=0,
            implied=DEFAULT_VIDEO_INTERVAL,
            needs="video",
            in_workload="video",
        ),
    ] = DEFAULT_VIDEO_INTERVAL
    export_io_descriptors: Annotated[bool, _training("export the IO descriptors of a manager-based Isaac Lab task")] = (
        False
    )
    capture_env_sensors: Annotated[
        int, _training("save the cameras' images of this many envs", minimum=0, in_workload=True)
    ] = 0
    capture_env_sensors_length: Annotated[int, _sensor_detail("steps in a capture", minimum=1)] = 200
    capture_env_sensors_interval: Annotated[int, _sensor_detail("steps between the starts", minimum=1)] = 2000
    capture_env_sensors_format: Annotated[Literal["tensorboard", "file"], _sensor_detail("where the images go")] = (
        "tensorboard"
    )
    ema_alpha: Annotated[
        float, _training("the weight of the newest value in a smoothed curve", minimum=0, maximum=1, metavar="WEIGHT")
    ] = 0.1
    keep_series: Annotated[bool, _training("keep only the final values of the curves", flag="no_series")] = True
    check_success: Annotated[bool, _training("stop when the policy works", in_workload=True)] = False
    success_threshold: Annotated[
        float | None,
        _training(
            "the success rate that counts as working",
            implied=DEFAULT_SUCCESS_THRESHOLD,
            metavar="RATE",
            in_workload="check_success",
        ),
    ] = None
    success_window: Annotated[
        int | None,
        _training(
            "how often in a row it must be reached",
            minimum=1,
            implied=DEFAULT_SUCCESS_WINDOW,
            in_workload="check_success",
        ),
    ] = None
    measure_synchronized_step_breakdown: _SyncStep = False
    presets: _Presets = ()
    backend_args: _BackendArgs = ()
    hydra_args: _Overrides = ()
    output: BenchmarkOutputConfig = field(default_factory=BenchmarkOutputConfig)
    launcher: BenchmarkLauncherConfig = field(default_factory=BenchmarkLauncherConfig)
    _: KW_ONLY
    checkpoint: Annotated[str | None, _checkpoint("resume from this file, and count the budget from there")] = None
    run_timestamp: Annotated[
        str | None, _training("the start of the name of the run's folder, in place of the time", in_backend_args=True)
    ] = None
    target_return: Annotated[
        float | None,
        _training(
            "the mean return that counts as working; --check_success then stops there",
            metavar="RETURN",
            takes_flags=True,
            in_workload="check_success",
        ),
    ] = None

    @property
    def workflow(self) -> Literal["training"]:
        return "training"


@dataclass(frozen=True)
class BenchmarkPlayRequest(_AgentOptions):
    """Step an environment with a trained policy, and measure its throughput and its episodes."""

    backend: _Library
    task: _Task
    checkpoint: Annotated[str | None, _checkpoint("the policy to play, by default the task's published one")] = None
    agent: _Agent = None
    num_envs: _NumEnvs = None
    num_steps: _NumSteps = 100
    warmup_steps: _WarmupSteps = 1
    seed: _Seed = None
    measure_synchronized_step_breakdown: _SyncStep = False
    presets: _Presets = ()
    backend_args: _BackendArgs = ()
    hydra_args: _Overrides = ()
    output: BenchmarkOutputConfig = field(default_factory=BenchmarkOutputConfig)
    launcher: BenchmarkLauncherConfig = field(default_factory=BenchmarkLauncherConfig)
    _: KW_ONLY
    video: _Video = False
    video_length: _VideoLength = None
    duration: _Duration = None
    count_syncs: _CountSyncs = False

    @property
    def workflow(self) -> Literal["play"]:
        return "play"


AgentRequest = BenchmarkTrainingRequest | BenchmarkPlayRequest
SteppedRequest = BenchmarkRuntimeRequest | BenchmarkPlayRequest
BenchmarkRequest = BenchmarkRuntimeRequest | BenchmarkStartupRequest | BenchmarkTrainingRequest | BenchmarkPlayRequest

REQUEST_TYPES: dict[str, type[BenchmarkRequest]] = {
    "runtime": BenchmarkRuntimeRequest,
    "startup": BenchmarkStartupRequest,
    "training": BenchmarkTrainingRequest,
    "play": BenchmarkPlayRequest,
}


def sets_its_length(request: SteppedRequest) -> bool:
    return request.duration is not None or request.num_steps != type(request).num_steps


def asks_for_length(request: BenchmarkRequest) -> bool:
    """Say whether it names its steps or its duration, which an experiment would otherwise choose."""
    return isinstance(request, SteppedRequest) and sets_its_length(request)


def asks_for_profile(request: BenchmarkRequest) -> bool:
    return not isinstance(request, BenchmarkStartupRequest) and request.profile


def traces_memory(request: BenchmarkRequest) -> bool:
    return not isinstance(request, BenchmarkStartupRequest) and request.trace_memory


def is_instrumented(request: BenchmarkRequest) -> bool:
    return asks_for_profile(request) or traces_memory(request)


def asks_for_diagnostic(request: BenchmarkRequest) -> bool:
    return not isinstance(request, BenchmarkStartupRequest) and request.measure_synchronized_step_breakdown
