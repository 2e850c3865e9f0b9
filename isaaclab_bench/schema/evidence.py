"""The `evidence` block: all that this package records beyond schema 1.4."""

from typing import Annotated, Literal

from pydantic import Field

from isaaclab_bench.schema.base import Model, doc
from isaaclab_bench.schema.fields import (
    Count,
    Flag,
    Integer,
    JsonData,
    NonNegative,
    NonNegatives,
    Text,
    VersionOne,
)
from isaaclab_bench.schema.learner import AgentInfo, EpisodeFigures, TrainingFigures
from isaaclab_bench.schema.machine import Disturbance, GitState, GpuFigures, HostFigures, Ranks

EVIDENCE_VERSION = "1.0"

BundleKind = Literal["runtime", "training", "play", "startup"]
FailureCause = Literal["exception", "signal", "exit", "timeout", "interrupt"]
Pointer = Annotated[Text, Field(pattern="^/")]


class EngineInfo(Model):
    """What stepped the environment."""

    name: Text = doc("`isaaclab`, `mjlab`, `gymnasium`, `builtin` or `factory`. More may be added.")
    version: Text | None = doc("Version of the engine.", None)
    device: Text | None = doc("Device of the environment, such as `cpu` or `cuda:0`.", None)
    asynchronous: Flag | None = doc("Whether a step can return with work still queued.", None)
    settings: dict[Text, Text] = doc("Choices that change what is measured, such as the vectorization mode.", {})


class StepTimes(Model):
    """The distribution of single steps, and their course over the run."""

    basis: Literal["completion", "submission"] = doc(
        "`submission` on an asynchronous device: the time to queue a step, not to finish it."
    )
    count: Count = doc("Number of steps behind these figures.")
    min_s: NonNegative = doc("Fastest step, in seconds.")
    p50_s: NonNegative = doc("Median step, in seconds.")
    p90_s: NonNegative = doc("90th percentile, in seconds.")
    p99_s: NonNegative = doc("99th percentile, in seconds.")
    max_s: NonNegative = doc("Slowest step, in seconds.")
    closing_drain_s: NonNegative | None = doc(
        "Wait for queued work after the last step, in seconds. The rates include it; these figures do not.", None
    )
    sample_s: NonNegatives = doc("Mean step time of consecutive blocks of steps, in seconds.", [])
    sample_block_steps: Count = doc("Number of steps in a block. The last block can be shorter.", 1)
    steady_state: Flag | None = doc(
        "Whether the start of the window ran within 10% of the pace of its second half. Null when the steps are "
        "too few, or are submission times.",
        None,
    )


class StartupFigures(Model):
    """How startup was measured: its wall times without the profiler, and its functions in a second run."""

    kernel_caches_cold: Flag | None = doc(
        "Whether the timed run compiled kernels. Null if it used no compiler whose cache is known.", None
    )
    kernel_cache_writes: dict[Text, Count] = doc("Number of files that the timed run added to each cache in use.", {})
    profiled_times_s: dict[Text, NonNegative] = doc(
        "Each phase's time in the profiled run, in seconds. The functions' times are parts of these.", {}
    )
    profile_paths: dict[Text, Text] = doc("The cProfile file of each phase, if they were kept.", {})


class Failure(Model):
    """Why a run did not complete."""

    cause: FailureCause = doc(
        "An exception, a fatal signal, an exit without a result, the time limit, or Ctrl-C or SIGTERM."
    )
    message: Text = doc("What happened, as one line.")
    phase: Text | None = doc("What the run was doing.", None)
    signal: Text | None = doc("Name of the signal, if there was one.", None)
    exit_code: Integer | None = doc("Exit status of the worker process, if it ended by itself.", None)
    details: Text | None = doc("The traceback, or else the last output of the worker.", None)


class Source(Model):
    """The older file that this bundle was upgraded from."""

    schema_version: Text = doc("The file's own label.")
    shape: Text = doc("The shape that it had, since one label covers several.")
    replaced: dict[Text, JsonData] = doc(
        "Each value that the upgrade moved, changed or had no place for, keyed by its JSON Pointer in that file.", {}
    )


class Evidence(Model):
    """What isaaclab_bench records beyond schema 1.4."""

    kind: BundleKind = doc("Kind of the bundle.")
    version: VersionOne = doc("Version of this block.", EVIDENCE_VERSION)
    tool_version: Text | None = doc("Version of isaaclab_bench that timed the run. Null if something else did.", None)
    run_uuid: Text | None = doc("Unique id of the run.", None)
    labels: dict[Text, Text] = doc("The user's own labels.", {})
    engine: EngineInfo | None = doc("What stepped the environment.", None)
    request: dict[Text, JsonData] | None = doc("The request that reproduces the run.", None)
    task_repository: GitState | None = doc("The checkout that defines the task.", None)
    packages: dict[Text, Text] = doc("Versions that `versions` has no field for.", {})
    steps: StepTimes | None = doc("Distribution of single steps.", None)
    startup: StartupFigures | None = doc("How startup was measured.", None)
    agent: AgentInfo | None = doc("The agent, in training and play.", None)
    training: TrainingFigures | None = doc("The course of training.", None)
    episodes: EpisodeFigures | None = doc("The episodes of a play run.", None)
    ranks: Ranks | None = doc("The ranks of a multi-GPU run.", None)
    host: HostFigures | None = doc("CPU and memory figures.", None)
    gpus: list[GpuFigures] = doc("Figures of each visible GPU.", [])
    disturbances: list[Disturbance] = doc("What may have slowed the run.", [])
    notices: list[Text] = doc("What the user was told about the run.", [])
    failure: Failure | None = doc("Why the run did not complete.", None)
    source: Source | None = doc("The older file that this bundle was upgraded from.", None)
    unmeasured: list[Pointer] = doc(
        "JSON Pointers of values that were not measured. Where the schema demands a number there, it is 0.", []
    )
    unmeasured_reasons: dict[Text, Text] = doc("Why, keyed by a JSON Pointer that covers all that lies inside it.", {})
    non_finite: dict[Text, Literal["NaN", "Infinity", "-Infinity"]] = doc(
        "Values that strict JSON cannot hold, keyed by the JSON Pointer where they stood.", {}
    )
