"""What a run measured: speed, load, learning and startup."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, core_schema

from isaaclab_bench.schema.models.base import Model, doc, validation_error
from isaaclab_bench.schema.models.fields import (
    Count,
    Fraction,
    NonNegative,
    Number,
    NumbersWithGaps,
    PositiveCount,
    Text,
)

_MeasurementMode = Literal["host_return", "serialized_synchronized"]


class MeanStd(Model):
    """An aggregate of samples, in the unit of the field that holds it."""

    mean: Number = doc("Average, or work over time for a rate. In the unit of the parent field.")
    std: NonNegative = doc("Sample standard deviation (divisor n - 1; 0 for one sample). In the same unit.")
    peak: Number | None = doc("Largest sample, so the slowest one for a time. In the same unit.", None)


@dataclass(frozen=True)
class NotNegative:
    """Bounds an aggregate where it is used, since the same class also holds rewards, which can be negative."""

    zero_mean_allowed: bool = True
    has_peak: bool = True

    def _check(self, stats: Any) -> Any:
        mean, peak = stats.mean, stats.peak if self.has_peak else None
        errors = []
        if mean <= 0 and (mean < 0 or not self.zero_mean_allowed):
            bound = "greater than or equal to 0" if self.zero_mean_allowed else "greater than 0"
            errors.append((("mean",), "minimum", f"Input should be {bound}", mean))
        if peak is not None and peak < 0:
            errors.append((("peak",), "minimum", "Input should be greater than or equal to 0", peak))
        if errors:
            raise validation_error(type(stats).__name__, errors)
        return stats

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self._check, handler(source))

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        bound = "minimum" if self.zero_mean_allowed else "exclusiveMinimum"
        properties: dict[str, Any] = {"mean": {"description": "In the parent's unit.", "type": "number", bound: 0}}
        if self.has_peak:
            properties["peak"] = {"description": "In the parent's unit.", "type": ["number", "null"], "minimum": 0}
        return {**handler(schema), "type": "object", "properties": properties}


NonNegativeStats = Annotated[MeanStd, NotNegative()]
PositiveStats = Annotated[MeanStd, NotNegative(zero_mean_allowed=False)]


class StartupTime(Model):
    """What it cost to reach the first step."""

    app_launch: NonNegative = doc("Starting the simulator, in seconds.")
    env_creation: NonNegative = doc("Building the environment and its first reset, in seconds.")
    first_step: NonNegative = doc("The first step, in seconds. Isaac Lab's training files hold a whole iteration.")
    python_imports: NonNegative | None = doc("Importing the engine and the task, in seconds.", None)
    task_config: NonNegative | None = doc("Resolving the task's configuration, in seconds.", None)


class EnvironmentStepTiming(Model):
    """The step calls alone. The four breakdown fields are set exactly in the synchronized mode."""

    environment_step_time_s: PositiveStats = doc("One step call over all environments, in seconds.")
    environment_step_fps: PositiveStats = doc("Rate of the step calls, in frames per second.")
    simulation_step_time_s: PositiveStats | None = doc("Part of one step spent in simulation calls, in seconds.")
    outside_simulation_step_time_s: NonNegativeStats | None = doc(
        "The rest of one step (actions, rewards, resets), in seconds."
    )
    outside_simulation_step_fraction: Fraction | None = doc("That rest as a fraction of the step.")
    environment_step_calls: PositiveCount = doc("Number of timed step calls.")
    simulation_step_calls: PositiveCount | None = doc("Number of simulation calls inside them.")
    measurement_mode: _MeasurementMode = doc(
        "`host_return` lets the device run ahead. `serialized_synchronized` waits for it around every call, "
        "which makes all rates of the run diagnostic."
    )
    warmup_steps: Count = doc("Number of leading step calls left untimed.", 0)


class Runtime(Model):
    """Speed. A frame is one step of one environment."""

    startup_time_s: StartupTime = doc("Launch costs, in seconds.")
    iterations_completed: Count = doc("Number of timed iterations: steps, or in training rollouts with their updates.")
    total_wall_time_s: NonNegative = doc("Time of all timed iterations, in seconds.")
    steps_per_iteration: Count = doc("Frames in one iteration, over all environments.")
    iteration_time_s: NonNegativeStats = doc("Time of one iteration, in seconds.")
    collection_fps: NonNegativeStats = doc("Rate without the policy update, in frames per second.")
    total_fps: NonNegativeStats = doc("Rate with the policy update, in frames per second. The main figure.")
    iterations_per_s: NonNegativeStats = doc("Rate in iterations per second.")
    environment_step_timing: EnvironmentStepTiming | None = doc("Timing of the step calls alone.", None)


class GpuResources(Model):
    """The load of one GPU, from all processes on it."""

    util_pct: NonNegativeStats = doc("Share of time in which a kernel ran, in percent.")
    mem_gb: NonNegativeStats = doc("Memory in use, in GiB.")


class Resources(Model):
    """Load during the timed iterations."""

    gpu_util_pct: NonNegativeStats = doc("Share of time in which a kernel ran on the run's GPU, in percent.")
    gpu_mem_gb: NonNegativeStats = doc("Memory in use on that GPU by all processes, in GiB.")
    cpu_util_pct: NonNegativeStats = doc("CPU use of the run, in percent of one core.")
    ram_gb: NonNegativeStats = doc("Resident memory of the run, in GiB.")
    devices: dict[Text, GpuResources] = doc("Each visible GPU, keyed by CUDA ordinal.", {})


class LearningCurve(Model):
    """One quantity over the course of training, in the unit of the field that holds it."""

    final_raw: Number = doc("Last value, in the parent's unit.")
    final_ema: Number = doc("Last value of the exponential moving average, in the parent's unit.")
    series_per_iter: NumbersWithGaps | None = doc(
        "The value at each iteration, in the parent's unit. A null entry was not measured, usually because no "
        "episode finished. Isaac Lab leaves such entries out."
    )


class Learning(Model):
    """Learning curves."""

    ema_alpha: Number = doc("Weight of the newest value in the moving average, as a fraction.")
    reward: LearningCurve = doc("Mean episode return, in the task's reward unit.")
    ep_length: LearningCurve = doc("Mean episode length, in steps.")
    success_rate: LearningCurve | None = doc("Success, as a fraction. Null if the task reports none.", None)


class CProfileFunction(Model):
    """One row of a profile."""

    name: Text = doc("`dotted.module:function`, or a built-in's name.")
    own_time_s: NonNegative = doc("Time without callees, in seconds.")
    cum_time_s: NonNegative = doc("Time with callees, in seconds.")
    calls: Count = doc("Number of calls. 0 marks a whitelist pattern that matched nothing.")


class StartupPhase(Model):
    """One phase of startup."""

    total_time_s: NonNegative = doc("Wall time, in seconds. In Isaac Lab's files the profiler inflates it.")
    top_functions: list[CProfileFunction] = doc("The costliest functions, largest own time first.")


class StartupConfig(Model):
    """Settings of the startup profiler."""

    top_n: Count | None = doc("Number of rows kept for each phase. Null only in a file newer than 1.4.")
    whitelist: Text | None = doc("Path of the file that listed name patterns for each phase.")
