// Generated from the schemas by `make generated`. Do not edit.

/**
 * Whatever a valid file can hold.
 */
export type StoredBundle = BenchmarkBundle | DraftBundle;

/**
 * A bundle of any kind.
 */
export type BenchmarkBundle = PlayBundle | RuntimeBundle | StartupBundle | TrainingBundle;

/**
 * A bundle in the draft of schema 1.0.
 */
export type DraftBundle = DraftTrainingBundle | DraftStartupBundle;

/**
 * Learning curves.
 */
export interface DraftLearning {
  /**
   * Weight of the newest value in the moving average, as a fraction.
   */
  ema_alpha: number;
  /**
   * Mean episode return, in the task's reward unit.
   */
  reward: LearningCurve;
  /**
   * Mean episode length, in steps.
   */
  ep_length: LearningCurve;
}

/**
 * An aggregate of samples, in the unit of the field that holds it.
 */
export interface DraftMeanStd {
  /**
   * Average, in the unit of the parent field.
   */
  mean: number;
  /**
   * Standard deviation, in the same unit. For times and rates its divisor is n.
   */
  std: number;
}

/**
 * Load during training.
 */
export interface DraftResources {
  /**
   * Share of time in which a kernel ran on the GPU, in percent.
   */
  gpu_util_pct: DraftMeanStd;
  /**
   * GPU memory in use, in GiB.
   */
  gpu_mem_gb: MeanStdPeak;
  /**
   * CPU use, in percent of one core.
   */
  cpu_util_pct: DraftMeanStd;
  /**
   * Resident memory, in GiB.
   */
  ram_gb: MeanStdPeak;
}

/**
 * What was trained, when, and how it ended.
 */
export interface DraftRunIdentity {
  /**
   * Label of the run. A startup and a training file can share one.
   */
  run_id: string;
  /**
   * RL library. In a startup file it means nothing.
   */
  framework: "rsl_rl" | "skrl";
  /**
   * Physics engine, as an option named it. It was not detected.
   */
  backend: "physx" | "newton";
  /**
   * Task id.
   */
  task: string;
  /**
   * Random seed.
   */
  seed: number;
  /**
   * Number of parallel environments.
   */
  num_envs: number;
  /**
   * Training budget, in iterations.
   */
  max_iterations: number;
  /**
   * Start, in ISO 8601. A time without a zone is in UTC.
   */
  start_time_utc: string;
  /**
   * End, in ISO 8601. A time without a zone is in UTC.
   */
  end_time_utc: string;
  /**
   * End minus start, in seconds.
   */
  duration_s: number;
  /**
   * How the run ended.
   */
  status: "completed" | "interrupted" | "crashed";
}

/**
 * Speed of training.
 */
export interface DraftRuntime {
  /**
   * Launch costs, in seconds.
   */
  startup_phase_times_s: StartupTime;
  /**
   * Number of iterations.
   */
  iterations_completed: number;
  /**
   * Time of all iterations, in seconds.
   */
  total_wall_time_s: number;
  /**
   * Steps of one environment in one iteration.
   */
  steps_per_iteration: number;
  /**
   * Time of one iteration, in seconds.
   */
  iteration_time_s: DraftMeanStd;
  /**
   * Mean of the iterations' rates over all environments, in frames per second.
   */
  env_steps_per_s: DraftMeanStd;
  /**
   * Mean of the iterations' rates, in iterations per second.
   */
  iterations_per_s: DraftMeanStd;
}

/**
 * Installed software. Null means not installed, or not known.
 */
export interface DraftVersions {
  /**
   * Version of Isaac Lab, or `unknown`.
   */
  isaaclab: string;
  /**
   * Version of Isaac Sim.
   */
  isaacsim: string | null;
  /**
   * Version of Kit.
   */
  kit: string | null;
  /**
   * Version of Newton.
   */
  newton: string | null;
  /**
   * Version of Warp.
   */
  warp: string | null;
  /**
   * Version of MuJoCo Warp.
   */
  mjwarp: string | null;
  /**
   * Version of PyTorch, or `unknown`.
   */
  torch: string;
  /**
   * Version of rsl-rl-lib.
   */
  rsl_rl: string | null;
  /**
   * Version of skrl.
   */
  skrl: string | null;
  /**
   * Commit of the checkout that holds Isaac Lab.
   */
  git_commit: string | null;
  /**
   * Branch of that checkout.
   */
  git_branch: string | null;
  /**
   * Whether that checkout had changed or untracked files.
   */
  git_dirty: boolean;
}

/**
 * One visible GPU.
 */
export interface GpuDeviceInfo {
  /**
   * Model name.
   */
  name: string;
  /**
   * Memory capacity, in GiB.
   */
  mem_gb: number;
  /**
   * CUDA compute capability, as major.minor.
   */
  compute_cap: string;
}

/**
 * The machine.
 */
export interface Hardware {
  /**
   * Name of the machine.
   */
  hostname: string;
  /**
   * Visible GPUs, by CUDA ordinal. Empty without one.
   */
  gpu_devices: GpuDeviceInfo[];
  /**
   * CPU model.
   */
  cpu_name: string;
  /**
   * Number of logical CPUs of the host.
   */
  cpu_count: number;
  /**
   * Installed memory of the host, in GiB.
   */
  ram_gb: number;
}

/**
 * One quantity over the course of training, in the unit of the field that holds it.
 */
export interface LearningCurve {
  /**
   * Last value, in the parent's unit.
   */
  final_raw: number;
  /**
   * Last value of the exponential moving average, in the parent's unit.
   */
  final_ema: number;
  /**
   * The value at each iteration, in the parent's unit. A null entry was not measured, usually because no episode finished. Isaac Lab leaves such entries out.
   */
  series_per_iter: (number | null)[] | null;
}

/**
 * An aggregate of samples with their maximum, in the unit of the field that holds it.
 */
export interface MeanStdPeak {
  /**
   * Average, in the unit of the parent field.
   */
  mean: number;
  /**
   * Standard deviation, in the same unit.
   */
  std: number;
  /**
   * Largest sample, in the same unit.
   */
  peak: number;
}

/**
 * What it cost to reach the first step.
 */
export interface StartupTime {
  /**
   * Starting the simulator, in seconds.
   */
  app_launch: number;
  /**
   * Building the environment and its first reset, in seconds.
   */
  env_creation: number;
  /**
   * The first step, in seconds. Isaac Lab's training files hold a whole iteration.
   */
  first_step: number;
  /**
   * Importing the engine and the task, in seconds.
   */
  python_imports?: number | null;
  /**
   * Resolving the task's configuration, in seconds.
   */
  task_config?: number | null;
}

/**
 * A policy trained by an RL library, in the draft of schema 1.0.
 */
export interface DraftTrainingBundle {
  /**
   * What ran.
   */
  run: DraftRunIdentity;
  /**
   * Installed software.
   */
  versions: DraftVersions;
  /**
   * The machine.
   */
  hardware: Hardware;
  /**
   * Speed.
   */
  runtime: DraftRuntime;
  /**
   * Load.
   */
  resources: DraftResources;
  /**
   * Learning curves.
   */
  learning: DraftLearning;
  /**
   * Version of the format.
   */
  schema_version?: "1.0";
}

/**
 * One row of a profile.
 */
export interface CProfileFunction {
  /**
   * `dotted.module:function`, or a built-in's name.
   */
  name: string;
  /**
   * Time without callees, in seconds.
   */
  own_time_s: number;
  /**
   * Time with callees, in seconds.
   */
  cum_time_s: number;
  /**
   * Number of calls. 0 marks a whitelist pattern that matched nothing.
   */
  calls: number;
}

/**
 * Settings of the startup profiler.
 */
export interface DraftStartupConfig {
  /**
   * Number of rows kept for each phase.
   */
  top_n: number;
  /**
   * Path of the file that listed name patterns for each phase.
   */
  whitelist: string | null;
}

/**
 * One phase of startup.
 */
export interface StartupPhase {
  /**
   * Wall time, in seconds. In Isaac Lab's files the profiler inflates it.
   */
  total_time_s: number;
  /**
   * The costliest functions, largest own time first.
   */
  top_functions: CProfileFunction[];
}

/**
 * What was started, when, and how it ended.
 */
export interface StartupRunIdentity {
  /**
   * Label of the run. A startup and a training file can share one.
   */
  run_id: string;
  /**
   * RL library. In a startup file it means nothing.
   */
  framework: "rsl_rl" | "skrl";
  /**
   * Physics engine, as an option named it. It was not detected.
   */
  backend: "physx" | "newton";
  /**
   * Task id.
   */
  task: string;
  /**
   * Random seed.
   */
  seed: number;
  /**
   * Start, in ISO 8601. A time without a zone is in UTC.
   */
  start_time_utc: string;
  /**
   * End, in ISO 8601. A time without a zone is in UTC.
   */
  end_time_utc: string;
  /**
   * End minus start, in seconds.
   */
  duration_s: number;
  /**
   * How the run ended.
   */
  status: "completed" | "interrupted" | "crashed";
}

/**
 * The launch of an environment, profiled, in the draft of schema 1.0.
 */
export interface DraftStartupBundle {
  /**
   * What ran.
   */
  run: StartupRunIdentity;
  /**
   * Installed software.
   */
  versions: DraftVersions;
  /**
   * The machine.
   */
  hardware: Hardware;
  /**
   * Each phase by name.
   */
  phases: {
    [k: string]: StartupPhase;
  };
  /**
   * Settings of the profiler.
   */
  config: DraftStartupConfig;
  /**
   * Version of the format.
   */
  schema_version?: "1.0";
}

/**
 * A value of the agent's config that did not fit the run.
 */
export interface Adjustment {
  /**
   * The value's dotted path in the config.
   */
  key: string;
  /**
   * What the config held, as a count.
   */
  configured: number;
  /**
   * What the run used, as a count.
   */
  used: number;
}

/**
 * The agent that was trained or played.
 */
export interface AgentInfo {
  /**
   * Name of the algorithm, such as `ppo` or `mappo`, or `unknown`.
   */
  algorithm: string;
  /**
   * Name of the task's own config, `default` for the one that isaaclab_bench ships, or `own` in a recorded loop.
   */
  config: string;
  /**
   * Number of steps in one rollout.
   */
  steps_per_env: number;
  /**
   * Batch sizes that were changed to fit the number of environments.
   */
  adjustments?: Adjustment[];
  /**
   * Importing the RL library, in seconds.
   */
  library_imports_s?: number | null;
  /**
   * Building the agent and loading its checkpoint, in seconds.
   */
  creation_s?: number | null;
  /**
   * The agent's config as it was built, after overrides and adjustments, by dotted path. The seed, the budget and the output folder are left out. Since 1.1.
   */
  hyperparameters?: {
    [k: string]: unknown;
  };
}

/**
 * A line whose allocations were still alive when the run ended.
 */
export interface Allocation {
  /**
   * The line, as `file:line`. What a library allocates counts for the line that calls it.
   */
  source: string;
  /**
   * Where the memory is, such as `cpu` or `cuda:0`.
   */
  device: string;
  /**
   * What the line held at the end, of all that it allocated in the traced steps, in bytes.
   */
  kept_bytes: number;
  /**
   * Its steady growth in their second half, in bytes a step, or 0 without any.
   */
  bytes_per_step: number;
  /**
   * The line that called its function, as `file:line`.
   */
  called_from?: string | null;
}

/**
 * What tracing found.
 */
export interface Allocations {
  /**
   * Number of traced steps, which are the run's last.
   */
  steps: number;
  /**
   * Those that grow, the fastest first, and then those that hold the most.
   */
  lines?: Allocation[];
}

/**
 * Something on the machine that may have slowed the run.
 */
export interface Disturbance {
  /**
   * `cpu_load`, `cpu_throttled`, `swap`, `gpu_throttled` or `gpu_shared`. More may be added.
   */
  kind: string;
  /**
   * What was seen, as one line.
   */
  detail: string;
}

/**
 * What stepped the environment.
 */
export interface EngineInfo {
  /**
   * The engine, such as `isaaclab` or `factory`. `other` is a recorded env of no known engine.
   */
  name: string;
  /**
   * Version of the engine.
   */
  version?: string | null;
  /**
   * Device of the environment, such as `cpu` or `cuda:0`.
   */
  device?: string | null;
  /**
   * Whether a step can return with work still queued.
   */
  asynchronous?: boolean | null;
  /**
   * Choices that change what is measured, such as the vectorization mode.
   */
  settings?: {
    [k: string]: string;
  };
}

/**
 * The step calls alone. The four breakdown fields are set exactly in the synchronized mode.
 */
export interface EnvironmentStepTiming {
  /**
   * One step call over all environments, in seconds.
   */
  environment_step_time_s: MeanStd;
  /**
   * Rate of the step calls, in frames per second.
   */
  environment_step_fps: MeanStd;
  /**
   * Part of one step spent in simulation calls, in seconds.
   */
  simulation_step_time_s: MeanStd | null;
  /**
   * The rest of one step (actions, rewards, resets), in seconds.
   */
  outside_simulation_step_time_s: MeanStd | null;
  /**
   * That rest as a fraction of the step.
   */
  outside_simulation_step_fraction: number | null;
  /**
   * Number of timed step calls.
   */
  environment_step_calls: number;
  /**
   * Number of simulation calls inside them.
   */
  simulation_step_calls: number | null;
  /**
   * `host_return` lets the device run ahead. `serialized_synchronized` waits for it around every call, which makes all rates of the run diagnostic.
   */
  measurement_mode: "host_return" | "serialized_synchronized";
  /**
   * Number of leading step calls left untimed.
   */
  warmup_steps?: number;
}

/**
 * The episodes behind a play bundle's `reward` and `ep_length`, which pool them and so favour short ones.
 */
export interface EpisodeFigures {
  /**
   * Number of finished episodes.
   */
  count: number;
  /**
   * Number of environments that finished at least one.
   */
  envs: number;
  /**
   * Mean return with each such environment weighted equally, in its unit.
   */
  reward_by_env?: number | null;
  /**
   * Mean length with each such environment weighted equally, in steps.
   */
  length_by_env?: number | null;
}

/**
 * What isaaclab_bench records beyond schema 1.4.
 */
export interface Evidence {
  /**
   * Kind of the bundle.
   */
  kind: "runtime" | "training" | "play" | "startup";
  /**
   * Version of this block.
   */
  version?: string;
  /**
   * Version of isaaclab_bench that timed the run. Null if something else did.
   */
  tool_version?: string | null;
  /**
   * Unique id of the run.
   */
  run_uuid?: string | null;
  /**
   * The user's own labels.
   */
  labels?: {
    [k: string]: string;
  };
  /**
   * What stepped the environment.
   */
  engine?: EngineInfo | null;
  /**
   * The request that reproduces the run. For a loop of the user's own, its `workflow` is `record`.
   */
  request?: {
    [k: string]: unknown;
  } | null;
  /**
   * The checkout that defines the task.
   */
  task_repository?: GitState | null;
  /**
   * Versions that `versions` has no field for.
   */
  packages?: {
    [k: string]: string;
  };
  /**
   * Distribution of single steps.
   */
  steps?: StepTimes | null;
  /**
   * How startup was measured.
   */
  startup?: StartupFigures | null;
  /**
   * The agent, in training and play.
   */
  agent?: AgentInfo | null;
  /**
   * The course of training.
   */
  training?: TrainingFigures | null;
  /**
   * The episodes of a play run.
   */
  episodes?: EpisodeFigures | null;
  /**
   * The ranks of a multi-GPU run.
   */
  ranks?: Ranks | null;
  /**
   * CPU and memory figures.
   */
  host?: HostFigures | null;
  /**
   * Figures of each visible GPU.
   */
  gpus?: GpuFigures[];
  /**
   * What may have slowed the run.
   */
  disturbances?: Disturbance[];
  /**
   * What the user was told about the run.
   */
  notices?: string[];
  /**
   * Why the run did not complete.
   */
  failure?: Failure | null;
  /**
   * The older file that this bundle was upgraded from.
   */
  source?: Source | null;
  /**
   * JSON Pointers of values that were not measured. Where the schema demands a number there, it is 0.
   */
  unmeasured?: string[];
  /**
   * Why, keyed by a JSON Pointer that covers all that lies inside it.
   */
  unmeasured_reasons?: {
    [k: string]: string;
  };
  /**
   * Values that strict JSON cannot hold, keyed by the JSON Pointer where they stood.
   */
  non_finite?: {
    [k: string]: "NaN" | "Infinity" | "-Infinity";
  };
  /**
   * The RL library, if `run.framework` has no name for it. Since 1.1.
   */
  rl_library?: string | null;
  /**
   * The turns, if the run was one side of a pair in lockstep. Since 1.1.
   */
  lockstep?: Lockstep | null;
  /**
   * Whether the last step's observations held no NaN, and its rewards were finite. With `allow_nan_observations` it covers the rewards alone. Null if that was not checked. Since 1.1.
   */
  state_finite?: boolean | null;
  /**
   * What a frame holds. Since 1.1.
   */
  frame?: Frame | null;
  /**
   * Number of threads that each math library was allowed. Since 1.1.
   */
  threads?: {
    [k: string]: number;
  };
  /**
   * Steps and stretches that took much of the timed window. Since 1.1.
   */
  stalls?: Stall[];
  /**
   * The host's synchronizations with the device, if they were counted. Since 1.1.
   */
  syncs?: HostSyncs | null;
  /**
   * Where a step's time went. It makes the run a diagnostic. Since 1.1.
   */
  profile?: Profile | null;
  /**
   * What a reset holds. Since 1.1.
   */
  reset?: Reset | null;
  /**
   * Memory over time, and whether it leaks. Since 1.1.
   */
  memory?: Memory | null;
}

/**
 * Why a run did not complete.
 */
export interface Failure {
  /**
   * An exception, a fatal signal, an exit without a result, the time limit, or Ctrl-C or SIGTERM.
   */
  cause: "exception" | "signal" | "exit" | "timeout" | "interrupt";
  /**
   * What happened, as one line.
   */
  message: string;
  /**
   * What the run was doing.
   */
  phase?: string | null;
  /**
   * Name of the signal, if there was one.
   */
  signal?: string | null;
  /**
   * Exit status of the worker process, if it ended by itself.
   */
  exit_code?: number | null;
  /**
   * The traceback, or else the last output of the worker.
   */
  details?: string | null;
}

/**
 * What one step of one environment holds. Null means that the environment does not state it.
 */
export interface Frame {
  /**
   * Simulated time of the step, in seconds.
   */
  step_s?: number | null;
  /**
   * Simulated time of one physics step, in seconds.
   */
  physics_step_s?: number | null;
  /**
   * Number of physics steps in the step, also called decimation.
   */
  frame_skip?: number | null;
  /**
   * Number of the solver's substeps.
   */
  substeps?: number | null;
}

/**
 * A function that the steps called.
 */
export interface FunctionSource {
  /**
   * Where it is defined, as `file:line`.
   */
  source: string;
  /**
   * Checksum of its bytecode, which changes when it is edited.
   */
  digest?: string | null;
  /**
   * Checksum of each sampled line's text by its number, to find it if it moves.
   */
  line_digests?: {
    [k: string]: string;
  };
}

/**
 * A git checkout.
 */
export interface GitState {
  /**
   * Full hash of the commit.
   */
  commit: string;
  /**
   * Branch, or `HEAD` when detached.
   */
  branch?: string | null;
  /**
   * Date of the commit, in ISO 8601.
   */
  commit_date?: string | null;
  /**
   * Whether files were changed or untracked. Null if git did not say.
   */
  dirty?: boolean | null;
  /**
   * Whether a tracked file was changed. Null if that is not known.
   */
  edited?: boolean | null;
}

/**
 * One visible GPU. Null means not measured.
 */
export interface GpuFigures {
  /**
   * CUDA ordinal, as in `cuda:0`.
   */
  ordinal: number;
  /**
   * UUID of the GPU or MIG instance.
   */
  uuid?: string | null;
  /**
   * Version of the NVIDIA driver.
   */
  driver_version?: string | null;
  /**
   * Newest CUDA version that the driver supports.
   */
  cuda_version?: string | null;
  /**
   * Whether this is a MIG instance.
   */
  mig?: boolean;
  /**
   * Largest utilization sample, in percent.
   */
  util_peak_pct?: number | null;
  /**
   * Number of utilization samples.
   */
  util_samples?: number;
  /**
   * Number of memory samples.
   */
  mem_samples?: number;
  /**
   * Number of queries lost to a driver error.
   */
  missed_samples?: number;
  /**
   * The query behind the device-wide memory figure. `nvml_v1` includes the driver's reserve.
   */
  mem_source?: ("nvml_v2" | "nvml_v1") | null;
  /**
   * Memory held by the run's own processes, in GiB.
   */
  process_mem_gb?: MeanStd | null;
  /**
   * Power limit of the run's GPU, in watts. Since 1.1.
   */
  power_limit_w?: number | null;
  /**
   * Fraction of the samples in which that limit held the clocks down, as is normal under load. Since 1.1.
   */
  power_capped_fraction?: number | null;
  /**
   * Number of the run's other ranks with a process on this GPU. Since 1.1.
   */
  other_ranks?: number | null;
}

/**
 * The load of one GPU, from all processes on it.
 */
export interface GpuResources {
  /**
   * Share of time in which a kernel ran, in percent.
   */
  util_pct: MeanStd;
  /**
   * Memory in use, in GiB.
   */
  mem_gb: MeanStd;
}

/**
 * Whether memory keeps growing with the steps.
 */
export interface Growth {
  /**
   * `growing` steadily until the end, `stable` apart from what filled once or settled, or `unknown`.
   */
  verdict: "growing" | "stable" | "unknown";
  /**
   * The verdict with its figures, or why there is none, as one line.
   */
  summary: string;
  /**
   * Growth in the second half of the run, without single jumps, in bytes a step. Null if it was not judged.
   */
  bytes_per_step?: number | null;
  /**
   * The same, plus what an allocator's reserve could hide, in bytes a step.
   */
  at_most_bytes_per_step?: number | null;
  /**
   * If it is growing, the time until no memory is left, in seconds.
   */
  time_to_limit_s?: number | null;
}

/**
 * The CPU and memory of the host, and of the run's processes. Null means not measured.
 */
export interface HostFigures {
  /**
   * Number of physical cores of the host.
   */
  physical_cores?: number | null;
  /**
   * Number of logical CPUs of the host.
   */
  logical_cores?: number | null;
  /**
   * Number of logical CPUs that the run's affinity allowed.
   */
  usable_cores?: number | null;
  /**
   * CPU quota of the run's cgroup, in cores. Null without one.
   */
  cpu_limit_cores?: number | null;
  /**
   * Memory limit of the run's cgroup, in GiB. Null without one.
   */
  ram_limit_gb?: number | null;
  /**
   * Largest number of processes counted at once: the worker and its children.
   */
  processes?: number | null;
  /**
   * Number of samples behind the deviation of CPU use.
   */
  cpu_samples?: number;
  /**
   * Number of samples behind the memory figures.
   */
  ram_samples?: number;
  /**
   * Where the peak of `resources.ram_gb` comes from: the kernel's high-water mark over the timed window, the same over the life of the process, or the largest sample.
   */
  ram_peak_source?: ("kernel" | "kernel_lifetime" | "samples") | null;
  /**
   * Virtual memory, in GiB.
   */
  vms_gb?: MeanStd | null;
  /**
   * Memory that no other process shares, read once after the window, in GiB.
   */
  uss_gb?: number | null;
  /**
   * Resident memory with each shared page split among its users, read once after the window, in GiB.
   */
  pss_gb?: number | null;
  /**
   * CPU use of the run's other ranks on this host, in cores. Null without any. Since 1.1.
   */
  other_ranks_cores?: number | null;
  /**
   * What the system calls a CPU whose model it does not name, such as `aarch64`. Since 1.1.
   */
  cpu_family?: string | null;
}

/**
 * A line that makes the host wait for the device, or that would on a GPU.
 */
export interface HostSync {
  /**
   * The line, as `file:line`.
   */
  source: string;
  /**
   * What waits there, such as `item`, `bool` or `boolean mask`.
   */
  call: string;
  /**
   * The function around the line, as `module:name`.
   */
  function: string;
  /**
   * The part of the step that it lies in.
   */
  part: string;
  /**
   * Mean number of such calls in a step.
   */
  per_step: number;
  /**
   * Checksum of the line's text, to find it if it moves.
   */
  line_digest?: string | null;
}

/**
 * The synchronizations of some steps that were not timed.
 */
export interface HostSyncs {
  /**
   * Number of steps in which they were counted.
   */
  steps: number;
  /**
   * Mean number of all of them in a step.
   */
  per_step: number;
  /**
   * Each line, the most frequent first.
   */
  places?: HostSync[];
}

/**
 * A CUDA kernel or copy, as torch's profiler timed it.
 */
export interface Kernel {
  /**
   * Its name.
   */
  name: string;
  /**
   * Its time on the device, in seconds a step.
   */
  seconds_per_step: number;
  /**
   * Mean number of its launches in a step.
   */
  calls_per_step: number;
}

/**
 * Learning curves.
 */
export interface Learning {
  /**
   * Weight of the newest value in the moving average, as a fraction.
   */
  ema_alpha: number;
  /**
   * Mean episode return, in the task's reward unit.
   */
  reward: LearningCurve;
  /**
   * Mean episode length, in steps.
   */
  ep_length: LearningCurve;
  /**
   * Success, as a fraction. Null if the task reports none.
   */
  success_rate?: LearningCurve | null;
}

/**
 * Whether the host or the device sets the pace of the environment.
 */
export interface Limit {
  /**
   * The one that does.
   */
  by: "host" | "device";
  /**
   * One step among others, in seconds. Null where no work is queued.
   */
  step_s?: number | null;
  /**
   * The host's work in it, without its waits, in seconds.
   */
  host_s?: number | null;
}

/**
 * A run that took turns with the other side of an A/B test. Its time is that of its own turns.
 */
export interface Lockstep {
  /**
   * Number of turns.
   */
  turns: number;
  /**
   * Time within the turns for which other programs held the CPU, in seconds. The rates leave it out; the figures of single steps do not.
   */
  interrupted_s: number;
  /**
   * Wait for queued work at the ends of the turns, in seconds. The rates include it.
   */
  drain_s: number;
}

/**
 * An aggregate of samples, in the unit of the field that holds it.
 */
export interface MeanStd {
  /**
   * Average, or work over time for a rate. In the unit of the parent field.
   */
  mean: number;
  /**
   * Sample standard deviation (divisor n - 1; 0 for one sample). In the same unit.
   */
  std: number;
  /**
   * Largest sample, so the slowest one for a time. In the same unit.
   */
  peak?: number | null;
}

/**
 * RAM, and the memory of the run's GPU.
 */
export interface Memory {
  /**
   * Whether RAM leaks.
   */
  ram_growth: Growth;
  /**
   * Whether GPU memory leaks.
   */
  gpu_growth: Growth;
  /**
   * Resident memory. Null if it was not measured.
   */
  ram?: MemorySeries | null;
  /**
   * GPU memory. Null if it was not measured.
   */
  gpu?: MemorySeries | null;
  /**
   * Part of the device's memory that holds the random actions, in bytes.
   */
  action_pool_bytes?: number;
  /**
   * The lines, if they were traced. It makes the run a diagnostic.
   */
  allocations?: Allocations | null;
}

/**
 * Memory over the timed window, or in a startup run over the launch. The three lists belong together.
 */
export interface MemorySeries {
  /**
   * Whose memory it is: that of the run's processes, or of the whole GPU if NVML does not tell them apart.
   */
  scope: "run" | "device";
  /**
   * Time of each point since the first, in seconds.
   */
  times_s?: number[];
  /**
   * Number of timed steps that had been made by then.
   */
  steps?: number[];
  /**
   * Memory in use, in bytes. Of samples that were merged, it is the lowest.
   */
  used_bytes?: number[];
  /**
   * Most memory that was seen in use, the launch included, in bytes.
   */
  peak_bytes?: number | null;
  /**
   * What was in use at the end plus what was still free, in bytes.
   */
  limit_bytes?: number | null;
}

/**
 * One part of a step. The own times of all parts add up to the step.
 */
export interface PartTime {
  /**
   * Its name. That of a term is its path in the config, such as `rewards.alive`.
   */
  name: string;
  /**
   * Name of the part that it lies in. Null at the top.
   */
  parent?: string | null;
  /**
   * Its time without that of other parts, in seconds a step.
   */
  own_s?: number;
  /**
   * Mean number of its calls in a step. Null if it is no call.
   */
  calls_per_step?: number | null;
  /**
   * Where it is defined, as `file:line`.
   */
  source?: string | null;
}

/**
 * An environment stepped by a trained policy.
 */
export interface PlayBundle {
  /**
   * What ran.
   */
  run: RunIdentity;
  /**
   * Installed software.
   */
  versions: Versions;
  /**
   * The machine.
   */
  hardware: Hardware;
  /**
   * Speed.
   */
  runtime: Runtime;
  /**
   * Load.
   */
  resources: Resources;
  /**
   * Success, as a fraction. Null if the task reports none.
   */
  success_rate?: number | null;
  /**
   * Return of finished episodes, in the task's reward unit. Null without one.
   */
  reward?: MeanStd | null;
  /**
   * Length of finished episodes, in steps. Null without one.
   */
  ep_length?: MeanStd | null;
  /**
   * The policy file that was loaded.
   */
  checkpoint_path?: string | null;
  /**
   * Folder of the recorded videos.
   */
  video_path?: string | null;
  /**
   * Free-form flat values. No key is promised.
   */
  extra?: {
    [k: string]: number | string | boolean;
  } | null;
  /**
   * Version of the format.
   */
  schema_version?: string;
  /**
   * What isaaclab_bench records beyond schema 1.4.
   */
  evidence?: Evidence | null;
}

/**
 * Where the time of a step went. In training, an iteration's time is spread over its steps.
 */
export interface Profile {
  /**
   * Number of steps whose parts were timed.
   */
  steps: number;
  /**
   * Whether the device was waited for between parts, so that host and device took turns.
   */
  synchronized: boolean;
  /**
   * Each part.
   */
  parts: PartTime[];
  /**
   * What a step takes without the timers, in seconds.
   */
  unprofiled_step_s?: number | null;
  /**
   * The functions that were called, by `module:name`.
   */
  functions?: {
    [k: string]: FunctionSource;
  };
  /**
   * The costliest stacks of the sampling profiler, from steps of their own.
   */
  stacks?: SampledStack[];
  /**
   * What sets the pace.
   */
  limit?: Limit | null;
  /**
   * The costliest CUDA kernels, from steps of their own.
   */
  kernels?: Kernel[];
  /**
   * The values of the environment's config, by dotted path.
   */
  config?: {
    [k: string]: string;
  };
}

/**
 * One rank of a multi-GPU run. Null means not measured.
 */
export interface RankFigures {
  /**
   * Number of the rank.
   */
  rank: number;
  /**
   * Its machine.
   */
  hostname?: string | null;
  /**
   * Its device.
   */
  device?: string | null;
  /**
   * Time of its timed iterations, or of its whole startup, in seconds.
   */
  time_s?: number | null;
  /**
   * Its own frames over that time, in frames per second.
   */
  fps?: number | null;
  /**
   * Why it did not complete.
   */
  failure?: string | null;
}

/**
 * The ranks of a multi-GPU run. The total and the slowest are known only if all completed.
 */
export interface Ranks {
  /**
   * In order of rank.
   */
  each: RankFigures[];
  /**
   * All ranks' frames over the longest of their times, in frames per second.
   */
  total_fps?: number | null;
  /**
   * Number of the rank with the lowest rate, or the longest startup.
   */
  slowest?: number | null;
}

/**
 * What happens to an environment whose episode has ended. Null means that it does not state it.
 */
export interface Reset {
  /**
   * When it restarts. With `next_step`, one frame in each episode is a reset. With `disabled`, the loop does it.
   */
  mode?: ("same_step" | "next_step" | "disabled") | null;
  /**
   * Where it restarts from: a newly drawn state, one that every step draws for all environments whether it is needed or not, or its first state again.
   */
  state?: ("new" | "new_in_every_step" | "cached") | null;
}

/**
 * Load during the timed iterations.
 */
export interface Resources {
  /**
   * Share of time in which a kernel ran on the run's GPU, in percent.
   */
  gpu_util_pct: MeanStd;
  /**
   * Memory in use on that GPU by all processes, in GiB.
   */
  gpu_mem_gb: MeanStd;
  /**
   * CPU use of the run, in percent of one core.
   */
  cpu_util_pct: MeanStd;
  /**
   * Resident memory of the run, in GiB.
   */
  ram_gb: MeanStd;
  /**
   * Each visible GPU, keyed by CUDA ordinal.
   */
  devices?: {
    [k: string]: GpuResources;
  };
}

/**
 * When the mean return of the latest episodes first reached `threshold`.
 */
export interface ReturnTarget {
  /**
   * Return that counts as working, in the task's reward unit.
   */
  threshold: number;
  /**
   * Least number of episodes in that mean.
   */
  episodes: number;
  /**
   * Whether training was to stop there.
   */
  stops_training: boolean;
  /**
   * Whether the last episodes pass too. Null if they were too few.
   */
  holds_at_end?: boolean | null;
  /**
   * Number of iterations until then. Null if it was not reached.
   */
  iteration?: number | null;
  /**
   * Number of frames until then.
   */
  frames?: number | null;
  /**
   * Training time until then, in seconds. Startup is no part of it.
   */
  time_s?: number | null;
}

/**
 * The backends of a run.
 */
export interface RunConfig {
  /**
   * Physics engine.
   */
  physics_backend:
    "physx" | "newton_mjwarp" | "newton_kamino" | "ovphysx" | "mujoco" | "mujoco_warp" | "torch" | "other";
  /**
   * Camera renderer, or `none` without cameras.
   */
  rendering_backend?: "none" | "isaacsim_rtx" | "ovrtx" | "newton";
  /**
   * Presets in effect. Isaac Lab 3.0.0 leaves this empty whatever ran.
   */
  presets?: string[];
}

/**
 * What ran, when, and how it ended.
 */
export interface RunIdentity {
  /**
   * Label of the run. Not necessarily unique.
   */
  run_id: string;
  /**
   * RL library. Null in runtime and startup bundles.
   */
  framework: ("rsl_rl" | "rl_games" | "skrl" | "sb3") | null;
  /**
   * Backends and presets.
   */
  config: RunConfig;
  /**
   * Task id.
   */
  task: string;
  /**
   * Random seed. Isaac Lab also writes 0 when it set none.
   */
  seed: number;
  /**
   * Start, in ISO 8601. A time without a zone is in UTC.
   */
  start_time_utc: string;
  /**
   * End, in ISO 8601. A time without a zone is in UTC.
   */
  end_time_utc: string;
  /**
   * End minus start, in seconds.
   */
  duration_s: number;
  /**
   * How the run ended.
   */
  status: "completed" | "interrupted" | "crashed";
  /**
   * Number of parallel environments.
   */
  num_envs?: number | null;
  /**
   * Training budget, in iterations. Null in the other kinds.
   */
  max_iterations?: number | null;
}

/**
 * Speed. A frame is one step of one environment.
 */
export interface Runtime {
  /**
   * Launch costs, in seconds.
   */
  startup_time_s: StartupTime;
  /**
   * Number of timed iterations: steps, or in training rollouts with their updates.
   */
  iterations_completed: number;
  /**
   * Time of all timed iterations, in seconds.
   */
  total_wall_time_s: number;
  /**
   * Frames in one iteration, over all environments.
   */
  steps_per_iteration: number;
  /**
   * Time of one iteration, in seconds.
   */
  iteration_time_s: MeanStd;
  /**
   * Rate without the policy update, in frames per second.
   */
  collection_fps: MeanStd;
  /**
   * Rate with the policy update, in frames per second. The main figure.
   */
  total_fps: MeanStd;
  /**
   * Rate in iterations per second.
   */
  iterations_per_s: MeanStd;
  /**
   * Timing of the step calls alone.
   */
  environment_step_timing?: EnvironmentStepTiming | null;
}

/**
 * An environment stepped with random actions.
 */
export interface RuntimeBundle {
  /**
   * What ran.
   */
  run: RunIdentity;
  /**
   * Installed software.
   */
  versions: Versions;
  /**
   * The machine.
   */
  hardware: Hardware;
  /**
   * Speed.
   */
  runtime: Runtime;
  /**
   * Load.
   */
  resources: Resources;
  /**
   * Free-form flat values. No key is promised.
   */
  extra?: {
    [k: string]: number | string | boolean;
  } | null;
  /**
   * Version of the format.
   */
  schema_version?: string;
  /**
   * What isaaclab_bench records beyond schema 1.4.
   */
  evidence?: Evidence | null;
}

/**
 * Calls inside a part, without those of array libraries and of Python's own.
 */
export interface SampledStack {
  /**
   * Name of the part.
   */
  part: string;
  /**
   * The functions from the outermost on, as `module:name`.
   */
  functions: string[];
  /**
   * Number of the line that each was at, or 0 if that is unknown.
   */
  lines: number[];
  /**
   * Time of its samples, in seconds a step. It includes the sampler's own cost.
   */
  sampled_s: number;
}

/**
 * The older file that this bundle was upgraded from.
 */
export interface Source {
  /**
   * The file's own label.
   */
  schema_version: string;
  /**
   * The shape that it had, since one label covers several.
   */
  shape: string;
  /**
   * Each value that the upgrade moved, changed or had no place for, keyed by its JSON Pointer in that file.
   */
  replaced?: {
    [k: string]: unknown;
  };
}

/**
 * A step, or a stretch of steps, that took much of the timed window. The rates include it.
 */
export interface Stall {
  /**
   * Number of the timed step, or in training of the iteration, counted from 1.
   */
  step: number;
  /**
   * Its time, in seconds.
   */
  time_s: number;
  /**
   * Its share of the timed window, as a fraction.
   */
  share: number;
  /**
   * Number of steps or iterations in the stretch that begins at `step`.
   */
  steps?: number;
}

/**
 * The launch of an environment up to its first step, profiled.
 */
export interface StartupBundle {
  /**
   * What ran.
   */
  run: RunIdentity;
  /**
   * Installed software.
   */
  versions: Versions;
  /**
   * The machine.
   */
  hardware: Hardware;
  /**
   * Each phase by name, in the order in which they ran.
   */
  phases: {
    [k: string]: StartupPhase;
  };
  /**
   * Settings of the profiler.
   */
  config: StartupConfig;
  /**
   * Free-form flat values. No key is promised.
   */
  extra?: {
    [k: string]: number | string | boolean;
  } | null;
  /**
   * Version of the format.
   */
  schema_version?: string;
  /**
   * What isaaclab_bench records beyond schema 1.4.
   */
  evidence?: Evidence | null;
}

/**
 * Settings of the startup profiler.
 */
export interface StartupConfig {
  /**
   * Number of rows kept for each phase. Null only in a file newer than 1.4.
   */
  top_n: number | null;
  /**
   * Path of the file that listed name patterns for each phase.
   */
  whitelist: string | null;
}

/**
 * How startup was measured: its wall times without the profiler, and its functions in a second run.
 */
export interface StartupFigures {
  /**
   * Whether the timed run compiled kernels. Null if it used no compiler whose cache is known, or Kit or OVRTX, whose shader caches are not watched.
   */
  kernel_caches_cold?: boolean | null;
  /**
   * Number of files that the timed run added to each cache in use.
   */
  kernel_cache_writes?: {
    [k: string]: number;
  };
  /**
   * Each phase's time in the profiled run, in seconds. The functions' times are parts of these.
   */
  profiled_times_s?: {
    [k: string]: number;
  };
  /**
   * The cProfile file of each phase, if they were kept.
   */
  profile_paths?: {
    [k: string]: string;
  };
}

/**
 * The distribution of single steps, and their course over the run.
 */
export interface StepTimes {
  /**
   * `submission` on an asynchronous device: the time to queue a step, not to finish it.
   */
  basis: "completion" | "submission";
  /**
   * Number of steps behind these figures.
   */
  count: number;
  /**
   * Fastest step, in seconds.
   */
  min_s: number;
  /**
   * Median step, in seconds.
   */
  p50_s: number;
  /**
   * 90th percentile, in seconds.
   */
  p90_s: number;
  /**
   * 99th percentile, in seconds.
   */
  p99_s: number;
  /**
   * Slowest step, in seconds.
   */
  max_s: number;
  /**
   * Wait for queued work after the last step, in seconds. The rates include it; these figures do not.
   */
  closing_drain_s?: number | null;
  /**
   * Mean step time of consecutive blocks of steps, in seconds.
   */
  sample_s?: number[];
  /**
   * Number of steps in a block. The last block can be shorter.
   */
  sample_block_steps?: number;
  /**
   * Whether the start of the window ran within 10% of the pace of its second half, and no step stalled. Null when the steps are too few, or are submission times.
   */
  steady_state?: boolean | null;
}

/**
 * When the policy first worked: `window` success values in a row at `threshold` or above.
 */
export interface Target {
  /**
   * Success that counts as working, as a fraction.
   */
  threshold: number;
  /**
   * Number of values in a row.
   */
  window: number;
  /**
   * Whether training was to stop there.
   */
  stops_training: boolean;
  /**
   * Whether the last values pass too. A policy can reach its target and lose it.
   */
  holds_at_end?: boolean | null;
  /**
   * Number of iterations until then. Null if it was not reached.
   */
  iteration?: number | null;
  /**
   * Number of frames until then.
   */
  frames?: number | null;
  /**
   * Training time until then, in seconds. Startup is no part of it.
   */
  time_s?: number | null;
}

/**
 * A policy trained by an RL library.
 */
export interface TrainingBundle {
  /**
   * What ran.
   */
  run: RunIdentity;
  /**
   * Installed software.
   */
  versions: Versions;
  /**
   * The machine.
   */
  hardware: Hardware;
  /**
   * Speed.
   */
  runtime: Runtime;
  /**
   * Load.
   */
  resources: Resources;
  /**
   * Learning curves.
   */
  learning: Learning;
  /**
   * Success, as a fraction. Null if the task reports none.
   */
  success_rate?: number | null;
  /**
   * The policy file that was saved.
   */
  checkpoint_path?: string | null;
  /**
   * Folder of the recorded videos.
   */
  video_path?: string | null;
  /**
   * Free-form flat values. No key is promised.
   */
  extra?: {
    [k: string]: number | string | boolean;
  } | null;
  /**
   * Version of the format.
   */
  schema_version?: string;
  /**
   * What isaaclab_bench records beyond schema 1.4.
   */
  evidence?: Evidence | null;
}

/**
 * The course of training. Null means not measured.
 */
export interface TrainingFigures {
  /**
   * Time of the first iteration, in seconds.
   */
  first_iteration_s?: number | null;
  /**
   * What the first iteration took beyond the median of the others, such as compilation, in seconds.
   */
  one_off_s?: number | null;
  /**
   * Total rate without the first iteration, in frames per second.
   */
  steady_fps?: number | null;
  /**
   * Time of each iteration, in seconds.
   */
  iteration_times_s?: number[] | null;
  /**
   * Time of each iteration's rollout, in seconds.
   */
  collection_times_s?: number[] | null;
  /**
   * Number of episodes behind each entry of the curves.
   */
  episodes_per_iter?: number[] | null;
  /**
   * Time to a working policy. Null if the task reports no success.
   */
  target?: Target | null;
  /**
   * Number of the iteration whose update left weights not finite.
   */
  diverged_at_iteration?: number | null;
  /**
   * Number of iterations that had finished when the checkpoint was saved.
   */
  checkpoint_iteration?: number | null;
  /**
   * Time spent saving checkpoints, in seconds. No iteration includes it.
   */
  checkpoint_time_s?: number;
  /**
   * Number of frames in all iterations, if they differ in length, as a recorded loop's can. `runtime.steps_per_iteration` is then their rounded mean. Since 1.1.
   */
  total_frames?: number | null;
  /**
   * Number of frames in each iteration, if they differ. Since 1.1.
   */
  frames_per_iter?: number[] | null;
  /**
   * Time to the request's `target_return`. Since 1.1.
   */
  return_target?: ReturnTarget | null;
}

/**
 * Installed software. Null means not installed, or not known.
 */
export interface Versions {
  /**
   * Version of Isaac Lab, or `unknown`.
   */
  isaaclab: string;
  /**
   * Version of Isaac Sim, when Kit was running.
   */
  isaacsim: string | null;
  /**
   * Version of Kit, when it was running.
   */
  kit: string | null;
  /**
   * Version of Newton.
   */
  newton: string | null;
  /**
   * Version of Warp.
   */
  warp: string | null;
  /**
   * Version of MuJoCo Warp.
   */
  mjwarp: string | null;
  /**
   * Version of PyTorch, or `unknown`.
   */
  torch: string;
  /**
   * Version of rsl-rl-lib, used or not.
   */
  rsl_rl: string | null;
  /**
   * Version of rl-games, used or not.
   */
  rl_games: string | null;
  /**
   * Version of skrl, used or not.
   */
  skrl: string | null;
  /**
   * Version of stable-baselines3, used or not.
   */
  sb3: string | null;
  /**
   * Commit of the checkout that holds Isaac Lab.
   */
  git_commit: string | null;
  /**
   * Branch of that checkout, or `HEAD` when detached.
   */
  git_branch: string | null;
  /**
   * Whether that checkout had changed or untracked files. False without one; true if git did not say.
   */
  git_dirty: boolean;
  /**
   * Version of NumPy.
   */
  numpy?: string | null;
  /**
   * Version of isaaclab_newton.
   */
  isaaclab_newton?: string | null;
  /**
   * Version of isaaclab_physx.
   */
  isaaclab_physx?: string | null;
  /**
   * Version of isaaclab_ov.
   */
  isaaclab_ov?: string | null;
  /**
   * Version of isaaclab_tasks.
   */
  isaaclab_tasks?: string | null;
  /**
   * Version of isaaclab_rl.
   */
  isaaclab_rl?: string | null;
  /**
   * Version of ovrtx.
   */
  ovrtx?: string | null;
  /**
   * Version of ovphysx.
   */
  ovphysx?: string | null;
  /**
   * Version of MuJoCo.
   */
  mujoco?: string | null;
  /**
   * Version of cuda-bindings.
   */
  cuda_bindings?: string | null;
  /**
   * Version of usd-core.
   */
  usd_core?: string | null;
  /**
   * Version of usd-exchange.
   */
  usd_exchange?: string | null;
  /**
   * Text of the `VERSION` file in Isaac Lab's checkout.
   */
  isaaclab_release?: string | null;
}
