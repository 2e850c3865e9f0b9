"""The `evidence` block: all that this package records beyond schema 1.4."""

from typing import Annotated, Literal

from pydantic import Field

from isaaclab_bench.schema.models.base import Model, doc
from isaaclab_bench.schema.models.fields import (
    Count,
    Flag,
    Integer,
    JsonData,
    NonNegative,
    NonNegatives,
    Number,
    Text,
    VersionOne,
)
from isaaclab_bench.schema.models.machine import Disturbance, GitState, GpuFigures, HostFigures, Ranks
from isaaclab_bench.schema.models.memory import Memory
from isaaclab_bench.schema.models.profile import HostSyncs, Profile


class Adjustment(Model):
    """A value of the agent's config that did not fit the run."""

    key: Text = doc("The value's dotted path in the config.")
    configured: Count = doc("What the config held, as a count.")
    used: Count = doc("What the run used, as a count.")


class AgentInfo(Model):
    """The agent that was trained or played."""

    algorithm: Text = doc("Name of the algorithm, such as `ppo` or `mappo`, or `unknown`.")
    config: Text = doc(
        "Name of the task's own config, `default` for the one that isaaclab_bench ships, or `own` in a recorded loop."
    )
    steps_per_env: Count = doc("Number of steps in one rollout.")
    adjustments: list[Adjustment] = doc("Batch sizes that were changed to fit the number of environments.", [])
    library_imports_s: NonNegative | None = doc("Importing the RL library, in seconds.", None)
    creation_s: NonNegative | None = doc("Building the agent and loading its checkpoint, in seconds.", None)
    hyperparameters: dict[Text, JsonData] = doc(
        "The agent's config as it was built, after overrides and adjustments, by dotted path. The seed, the budget "
        "and the output folder are left out. Since 1.1.",
        {},
    )


class Target(Model):
    """When the policy first worked: `window` success values in a row at `threshold` or above."""

    threshold: Number = doc("Success that counts as working, as a fraction.")
    window: Count = doc("Number of values in a row.")
    stops_training: Flag = doc("Whether training was to stop there.")
    holds_at_end: Flag | None = doc(
        "Whether the last values pass too. A policy can reach its target and lose it.", None
    )
    iteration: Count | None = doc("Number of iterations until then. Null if it was not reached.", None)
    frames: Count | None = doc("Number of frames until then.", None)
    time_s: NonNegative | None = doc("Training time until then, in seconds. Startup is no part of it.", None)


class ReturnTarget(Model):
    """When the mean return of the latest episodes first reached `threshold`."""

    threshold: Number = doc("Return that counts as working, in the task's reward unit.")
    episodes: Count = doc("Least number of episodes in that mean.")
    stops_training: Flag = doc("Whether training was to stop there.")
    holds_at_end: Flag | None = doc("Whether the last episodes pass too. Null if they were too few.", None)
    iteration: Count | None = doc("Number of iterations until then. Null if it was not reached.", None)
    frames: Count | None = doc("Number of frames until then.", None)
    time_s: NonNegative | None = doc("Training time until then, in seconds. Startup is no part of it.", None)


class TrainingFigures(Model):
    """The course of training. Null means not measured."""

    first_iteration_s: NonNegative | None = doc("Time of the first iteration, in seconds.", None)
    one_off_s: NonNegative | None = doc(
        "What the first iteration took beyond the median of the others, such as compilation, in seconds.", None
    )
    steady_fps: NonNegative | None = doc("Total rate without the first iteration, in frames per second.", None)
    iteration_times_s: NonNegatives | None = doc("Time of each iteration, in seconds.", None)
    collection_times_s: NonNegatives | None = doc("Time of each iteration's rollout, in seconds.", None)
    episodes_per_iter: list[Count] | None = doc("Number of episodes behind each entry of the curves.", None)
    target: Target | None = doc("Time to a working policy. Null if the task reports no success.", None)
    diverged_at_iteration: Count | None = doc("Number of the iteration whose update left weights not finite.", None)
    checkpoint_iteration: Count | None = doc(
        "Number of iterations that had finished when the checkpoint was saved.", None
    )
    checkpoint_time_s: NonNegative = doc("Time spent saving checkpoints, in seconds. No iteration includes it.", 0.0)
    total_frames: Count | None = doc(
        "Number of frames in all iterations, if they differ in length, as a recorded loop's can. "
        "`runtime.steps_per_iteration` is then their rounded mean. Since 1.1.",
        None,
    )
    frames_per_iter: list[Count] | None = doc("Number of frames in each iteration, if they differ. Since 1.1.", None)
    return_target: ReturnTarget | None = doc("Time to the request's `target_return`. Since 1.1.", None)


class EpisodeFigures(Model):
    """The episodes behind a play bundle's `reward` and `ep_length`, which pool them and so favour short ones."""

    count: Count = doc("Number of finished episodes.")
    envs: Count = doc("Number of environments that finished at least one.")
    reward_by_env: Number | None = doc("Mean return with each such environment weighted equally, in its unit.", None)
    length_by_env: NonNegative | None = doc("Mean length with each such environment weighted equally, in steps.", None)


EVIDENCE_VERSION = "1.1"

BundleKind = Literal["runtime", "training", "play", "startup"]
FailureCause = Literal["exception", "signal", "exit", "timeout", "interrupt"]
Pointer = Annotated[Text, Field(pattern="^/")]


class EngineInfo(Model):
    """What stepped the environment."""

    name: Text = doc("The engine, such as `isaaclab` or `factory`. `other` is a recorded env of no known engine.")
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
        "Whether the start of the window ran within 10% of the pace of its second half, and no step stalled. Null "
        "when the steps are too few, or are submission times.",
        None,
    )


class Stall(Model):
    """A step, or a stretch of steps, that took much of the timed window. The rates include it."""

    step: Count = doc("Number of the timed step, or in training of the iteration, counted from 1.")
    time_s: NonNegative = doc("Its time, in seconds.")
    share: NonNegative = doc("Its share of the timed window, as a fraction.")
    steps: Count = doc("Number of steps or iterations in the stretch that begins at `step`.", 1)


class Frame(Model):
    """What one step of one environment holds. Null means that the environment does not state it."""

    step_s: NonNegative | None = doc("Simulated time of the step, in seconds.", None)
    physics_step_s: NonNegative | None = doc("Simulated time of one physics step, in seconds.", None)
    frame_skip: NonNegative | None = doc("Number of physics steps in the step, also called decimation.", None)
    substeps: NonNegative | None = doc("Number of the solver's substeps.", None)


class Reset(Model):
    """What happens to an environment whose episode has ended. Null means that it does not state it."""

    mode: Literal["same_step", "next_step", "disabled"] | None = doc(
        "When it restarts. With `next_step`, one frame in each episode is a reset. With `disabled`, the loop does it.",
        None,
    )
    state: Literal["new", "new_in_every_step", "cached"] | None = doc(
        "Where it restarts from: a newly drawn state, one that every step draws for all environments whether it is "
        "needed or not, or its first state again.",
        None,
    )


class Lockstep(Model):
    """A run that took turns with the other side of an A/B test. Its time is that of its own turns."""

    turns: Count = doc("Number of turns.")
    interrupted_s: NonNegative = doc(
        "Time within the turns for which other programs held the CPU, in seconds. The rates leave it out; the "
        "figures of single steps do not."
    )
    drain_s: NonNegative = doc("Wait for queued work at the ends of the turns, in seconds. The rates include it.")


class StartupFigures(Model):
    """How startup was measured: its wall times without the profiler, and its functions in a second run."""

    kernel_caches_cold: Flag | None = doc(
        "Whether the timed run compiled kernels. Null if it used no compiler whose cache is known, or Kit or OVRTX, "
        "whose shader caches are not watched.",
        None,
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
    request: dict[Text, JsonData] | None = doc(
        "The request that reproduces the run. For a loop of the user's own, its `workflow` is `record`.", None
    )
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
    rl_library: Text | None = doc("The RL library, if `run.framework` has no name for it. Since 1.1.", None)
    lockstep: Lockstep | None = doc("The turns, if the run was one side of a pair in lockstep. Since 1.1.", None)
    state_finite: Flag | None = doc(
        "Whether the last step's observations held no NaN, and its rewards were finite. With "
        "`allow_nan_observations` it covers the rewards alone. Null if that was not checked. Since 1.1.",
        None,
    )
    frame: Frame | None = doc("What a frame holds. Since 1.1.", None)
    threads: dict[Text, Count] = doc("Number of threads that each math library was allowed. Since 1.1.", {})
    stalls: list[Stall] = doc("Steps and stretches that took much of the timed window. Since 1.1.", [])
    syncs: HostSyncs | None = doc("The host's synchronizations with the device, if they were counted. Since 1.1.", None)
    profile: Profile | None = doc("Where a step's time went. It makes the run a diagnostic. Since 1.1.", None)
    reset: Reset | None = doc("What a reset holds. Since 1.1.", None)
    memory: Memory | None = doc("Memory over time, and whether it leaks. Since 1.1.", None)
