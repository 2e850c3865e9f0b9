"""The draft of schema 1.0: the first shape that Isaac Lab's scripts wrote, told by `run.backend`.

These models can be built and written. Reading a draft file upgrades it.
"""

from typing import Annotated, ClassVar, Literal

from isaaclab_bench.schema.models.base import Model, doc
from isaaclab_bench.schema.models.evidence import BundleKind
from isaaclab_bench.schema.models.fields import Count, Flag, Integer, NonNegative, Number, Text, Timestamp
from isaaclab_bench.schema.models.identity import GpuDeviceInfo, Hardware, RunStatus
from isaaclab_bench.schema.models.measured import (
    CProfileFunction,
    LearningCurve,
    NotNegative,
    StartupPhase,
    StartupTime,
)

__all__ = [
    "SCHEMA_VERSION",
    "Backend",
    "CProfileFunction",
    "Framework",
    "GpuDeviceInfo",
    "Hardware",
    "Learning",
    "LearningCurve",
    "MeanStd",
    "MeanStdPeak",
    "Resources",
    "RunIdentity",
    "RunStatus",
    "Runtime",
    "StartupBundle",
    "StartupConfig",
    "StartupPhase",
    "StartupPhaseTimes",
    "StartupRunIdentity",
    "TrainingBundle",
    "Versions",
]

SCHEMA_VERSION = "1.0"

Framework = Literal["rsl_rl", "skrl"]
Backend = Literal["physx", "newton"]


class DraftMeanStd(Model):
    """An aggregate of samples, in the unit of the field that holds it."""

    mean: Number = doc("Average, in the unit of the parent field.")
    std: NonNegative = doc("Standard deviation, in the same unit. For times and rates its divisor is n.")


class MeanStdPeak(Model):
    """An aggregate of samples with their maximum, in the unit of the field that holds it."""

    mean: Number = doc("Average, in the unit of the parent field.")
    std: NonNegative = doc("Standard deviation, in the same unit.")
    peak: Number = doc("Largest sample, in the same unit.")


_Stats = Annotated[DraftMeanStd, NotNegative(has_peak=False)]
_PeakStats = Annotated[MeanStdPeak, NotNegative()]

# Both identities end in these, after fields that only one has.
_START = doc("Start, in ISO 8601. A time without a zone is in UTC.")
_END = doc("End, in ISO 8601. A time without a zone is in UTC.")
_DURATION = doc("End minus start, in seconds.")
_STATUS = doc("How the run ended.")


class _Identity(Model):
    run_id: Text = doc("Label of the run. A startup and a training file can share one.")
    framework: Framework = doc("RL library. In a startup file it means nothing.")
    backend: Backend = doc("Physics engine, as an option named it. It was not detected.")
    task: Text = doc("Task id.")
    seed: Integer = doc("Random seed.")


class DraftRunIdentity(_Identity):
    """What was trained, when, and how it ended."""

    num_envs: Count = doc("Number of parallel environments.")
    max_iterations: Count = doc("Training budget, in iterations.")
    start_time_utc: Timestamp = _START
    end_time_utc: Timestamp = _END
    duration_s: NonNegative = _DURATION
    status: RunStatus = _STATUS


class StartupRunIdentity(_Identity):
    """What was started, when, and how it ended."""

    start_time_utc: Timestamp = _START
    end_time_utc: Timestamp = _END
    duration_s: NonNegative = _DURATION
    status: RunStatus = _STATUS


class DraftVersions(Model):
    """Installed software. Null means not installed, or not known."""

    isaaclab: Text = doc("Version of Isaac Lab, or `unknown`.")
    isaacsim: Text | None = doc("Version of Isaac Sim.")
    kit: Text | None = doc("Version of Kit.")
    newton: Text | None = doc("Version of Newton.")
    warp: Text | None = doc("Version of Warp.")
    mjwarp: Text | None = doc("Version of MuJoCo Warp.")
    torch: Text = doc("Version of PyTorch, or `unknown`.")
    rsl_rl: Text | None = doc("Version of rsl-rl-lib.")
    skrl: Text | None = doc("Version of skrl.")
    git_commit: Text | None = doc("Commit of the checkout that holds Isaac Lab.")
    git_branch: Text | None = doc("Branch of that checkout.")
    git_dirty: Flag = doc("Whether that checkout had changed or untracked files.")


class DraftRuntime(Model):
    """Speed of training."""

    startup_phase_times_s: StartupTime = doc("Launch costs, in seconds.")
    iterations_completed: Count = doc("Number of iterations.")
    total_wall_time_s: NonNegative = doc("Time of all iterations, in seconds.")
    steps_per_iteration: Count = doc("Steps of one environment in one iteration.")
    iteration_time_s: _Stats = doc("Time of one iteration, in seconds.")
    env_steps_per_s: _Stats = doc("Mean of the iterations' rates over all environments, in frames per second.")
    iterations_per_s: _Stats = doc("Mean of the iterations' rates, in iterations per second.")


class DraftResources(Model):
    """Load during training."""

    gpu_util_pct: _Stats = doc("Share of time in which a kernel ran on the GPU, in percent.")
    gpu_mem_gb: _PeakStats = doc("GPU memory in use, in GiB.")
    cpu_util_pct: _Stats = doc("CPU use, in percent of one core.")
    ram_gb: _PeakStats = doc("Resident memory, in GiB.")


class DraftLearning(Model):
    """Learning curves."""

    ema_alpha: Number = doc("Weight of the newest value in the moving average, as a fraction.")
    reward: LearningCurve = doc("Mean episode return, in the task's reward unit.")
    ep_length: LearningCurve = doc("Mean episode length, in steps.")


class DraftStartupConfig(Model):
    """Settings of the startup profiler."""

    top_n: Count = doc("Number of rows kept for each phase.")
    whitelist: Text | None = doc("Path of the file that listed name patterns for each phase.")


class DraftTrainingBundle(Model):
    """A policy trained by an RL library, in the draft of schema 1.0."""

    kind: ClassVar[BundleKind] = "training"

    run: DraftRunIdentity = doc("What ran.")
    versions: DraftVersions = doc("Installed software.")
    hardware: Hardware = doc("The machine.")
    runtime: DraftRuntime = doc("Speed.")
    resources: DraftResources = doc("Load.")
    learning: DraftLearning = doc("Learning curves.")
    schema_version: Literal["1.0"] = doc("Version of the format.", SCHEMA_VERSION)


class DraftStartupBundle(Model):
    """The launch of an environment, profiled, in the draft of schema 1.0."""

    kind: ClassVar[BundleKind] = "startup"

    run: StartupRunIdentity = doc("What ran.")
    versions: DraftVersions = doc("Installed software.")
    hardware: Hardware = doc("The machine.")
    phases: dict[Text, StartupPhase] = doc("Each phase by name.")
    config: DraftStartupConfig = doc("Settings of the profiler.")
    schema_version: Literal["1.0"] = doc("Version of the format.", SCHEMA_VERSION)


DraftBundle = DraftTrainingBundle | DraftStartupBundle
DRAFT_TYPES: dict[BundleKind, type[DraftBundle]] = {"training": DraftTrainingBundle, "startup": DraftStartupBundle}

# The draft's own names. The classes carry a prefix so that rules and errors tell them from those of 1.4.
Learning = DraftLearning
MeanStd = DraftMeanStd
Resources = DraftResources
RunIdentity = DraftRunIdentity
Runtime = DraftRuntime
StartupBundle = DraftStartupBundle
StartupConfig = DraftStartupConfig
StartupPhaseTimes = StartupTime
TrainingBundle = DraftTrainingBundle
Versions = DraftVersions
