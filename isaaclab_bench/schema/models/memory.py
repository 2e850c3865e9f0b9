"""Memory over the course of a run, and whether it keeps growing."""

from typing import Literal

from isaaclab_bench.schema.models.base import Model, doc
from isaaclab_bench.schema.models.fields import Count, NonNegative, NonNegatives, PositiveCount, Text


class MemorySeries(Model):
    """Memory over the timed window, or in a startup run over the launch. The three lists belong together."""

    scope: Literal["run", "device"] = doc(
        "Whose memory it is: that of the run's processes, or of the whole GPU if NVML does not tell them apart."
    )
    times_s: NonNegatives = doc("Time of each point since the first, in seconds.", [])
    steps: list[Count] = doc("Number of timed steps that had been made by then.", [])
    used_bytes: list[Count] = doc("Memory in use, in bytes. Of samples that were merged, it is the lowest.", [])
    peak_bytes: Count | None = doc("Most memory that was seen in use, the launch included, in bytes.", None)
    limit_bytes: Count | None = doc("What was in use at the end plus what was still free, in bytes.", None)


class Growth(Model):
    """Whether memory keeps growing with the steps."""

    verdict: Literal["growing", "stable", "unknown"] = doc(
        "`growing` steadily until the end, `stable` apart from what filled once or settled, or `unknown`."
    )
    summary: Text = doc("The verdict with its figures, or why there is none, as one line.")
    bytes_per_step: NonNegative | None = doc(
        "Growth in the second half of the run, without single jumps, in bytes a step. Null if it was not judged.", None
    )
    at_most_bytes_per_step: NonNegative | None = doc(
        "The same, plus what an allocator's reserve could hide, in bytes a step.", None
    )
    time_to_limit_s: NonNegative | None = doc("If it is growing, the time until no memory is left, in seconds.", None)


class Allocation(Model):
    """A line whose allocations were still alive when the run ended."""

    source: Text = doc("The line, as `file:line`. What a library allocates counts for the line that calls it.")
    device: Text = doc("Where the memory is, such as `cpu` or `cuda:0`.")
    kept_bytes: Count = doc("What the line held at the end, of all that it allocated in the traced steps, in bytes.")
    bytes_per_step: NonNegative = doc("Its steady growth in their second half, in bytes a step, or 0 without any.")
    called_from: Text | None = doc("The line that called its function, as `file:line`.", None)


class Allocations(Model):
    """What tracing found."""

    steps: PositiveCount = doc("Number of traced steps, which are the run's last.")
    lines: list[Allocation] = doc("Those that grow, the fastest first, and then those that hold the most.", [])


class Memory(Model):
    """RAM, and the memory of the run's GPU."""

    ram_growth: Growth = doc("Whether RAM leaks.")
    gpu_growth: Growth = doc("Whether GPU memory leaks.")
    ram: MemorySeries | None = doc("Resident memory. Null if it was not measured.", None)
    gpu: MemorySeries | None = doc("GPU memory. Null if it was not measured.", None)
    action_pool_bytes: Count = doc("Part of the device's memory that holds the random actions, in bytes.", 0)
    allocations: Allocations | None = doc("The lines, if they were traced. It makes the run a diagnostic.", None)
