"""Where the time of a step goes, and where its host waits for the device."""

from typing import Literal

from isaaclab_bench.schema.models.base import Model, doc
from isaaclab_bench.schema.models.fields import Count, Flag, NonNegative, PositiveCount, Text


class HostSync(Model):
    """A line that makes the host wait for the device, or that would on a GPU."""

    source: Text = doc("The line, as `file:line`.")
    call: Text = doc("What waits there, such as `item`, `bool` or `boolean mask`.")
    function: Text = doc("The function around the line, as `module:name`.")
    part: Text = doc("The part of the step that it lies in.")
    per_step: NonNegative = doc("Mean number of such calls in a step.")
    line_digest: Text | None = doc("Checksum of the line's text, to find it if it moves.", None)


class HostSyncs(Model):
    """The synchronizations of some steps that were not timed."""

    steps: PositiveCount = doc("Number of steps in which they were counted.")
    per_step: NonNegative = doc("Mean number of all of them in a step.")
    places: list[HostSync] = doc("Each line, the most frequent first.", [])


class PartTime(Model):
    """One part of a step. The own times of all parts add up to the step."""

    name: Text = doc("Its name. That of a term is its path in the config, such as `rewards.alive`.")
    parent: Text | None = doc("Name of the part that it lies in. Null at the top.", None)
    own_s: NonNegative = doc("Its time without that of other parts, in seconds a step.", 0.0)
    calls_per_step: NonNegative | None = doc("Mean number of its calls in a step. Null if it is no call.", None)
    source: Text | None = doc("Where it is defined, as `file:line`.", None)


class FunctionSource(Model):
    """A function that the steps called."""

    source: Text = doc("Where it is defined, as `file:line`.")
    digest: Text | None = doc("Checksum of its bytecode, which changes when it is edited.", None)
    line_digests: dict[Text, Text] = doc(
        "Checksum of each sampled line's text by its number, to find it if it moves.", {}
    )


class SampledStack(Model):
    """Calls inside a part, without those of array libraries and of Python's own."""

    part: Text = doc("Name of the part.")
    functions: list[Text] = doc("The functions from the outermost on, as `module:name`.")
    lines: list[Count] = doc("Number of the line that each was at, or 0 if that is unknown.")
    sampled_s: NonNegative = doc("Time of its samples, in seconds a step. It includes the sampler's own cost.")


class Limit(Model):
    """Whether the host or the device sets the pace of the environment."""

    by: Literal["host", "device"] = doc("The one that does.")
    step_s: NonNegative | None = doc("One step among others, in seconds. Null where no work is queued.", None)
    host_s: NonNegative | None = doc("The host's work in it, without its waits, in seconds.", None)


class Kernel(Model):
    """A CUDA kernel or copy, as torch's profiler timed it."""

    name: Text = doc("Its name.")
    seconds_per_step: NonNegative = doc("Its time on the device, in seconds a step.")
    calls_per_step: NonNegative = doc("Mean number of its launches in a step.")


class Profile(Model):
    """Where the time of a step went. In training, an iteration's time is spread over its steps."""

    steps: PositiveCount = doc("Number of steps whose parts were timed.")
    synchronized: Flag = doc("Whether the device was waited for between parts, so that host and device took turns.")
    parts: list[PartTime] = doc("Each part.")
    unprofiled_step_s: NonNegative | None = doc("What a step takes without the timers, in seconds.", None)
    functions: dict[Text, FunctionSource] = doc("The functions that were called, by `module:name`.", {})
    stacks: list[SampledStack] = doc("The costliest stacks of the sampling profiler, from steps of their own.", [])
    limit: Limit | None = doc("What sets the pace.", None)
    kernels: list[Kernel] = doc("The costliest CUDA kernels, from steps of their own.", [])
    config: dict[Text, Text] = doc("The values of the environment's config, by dotted path.", {})
