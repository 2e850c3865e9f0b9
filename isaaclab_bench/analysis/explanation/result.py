"""The result of `explain`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from isaaclab_bench.schema import HostSync, Kernel, Limit
from isaaclab_bench.schema.workload import Difference


@dataclass(frozen=True)
class PartCost:
    """A part of the step, or a function. Its time and its syncs include those of the parts inside it."""

    name: str
    seconds_per_step: float
    share: float
    source: str | None
    parent: str | None = None
    """It is None at the top, where the parts add up to the step."""
    depth: int = 0
    calls_per_step: float | None = None
    syncs_per_step: float | None = None


@dataclass(frozen=True)
class Change:
    """What a part's own time, or a function's, gained on the candidate's side."""

    name: str
    source: str | None
    added_seconds_per_step: float
    low: float
    """With `high`, this is the 95% interval over the pairs."""
    high: float
    is_certain: bool
    """It is no noise, also after the correction for the number of parts and of interim analyses."""
    seconds_per_step: float
    """This is the candidate's."""
    is_new: bool = False
    parts: tuple[str, ...] = ()
    """The time was added in these."""
    function: str | None = None
    """This function holds most of the added time."""
    line: str | None = None
    """This line of it does, as `file:line`."""
    called_from: str | None = None
    """That function is called at this line, as `file:line`."""
    baseline_syncs: float | None = None
    syncs_per_step: float | None = None


@dataclass(frozen=True)
class Speed:
    """The candidate's frames a second over the baseline's, with the 95% interval."""

    ratio: float
    low: float
    high: float
    is_certain: bool
    added_seconds_per_step: float


@dataclass(frozen=True)
class Explanation:
    """Where the time of a step goes, and what changed in it. With two sides, that step is the candidate's."""

    title: str
    step_s: float
    """The parts at the top add up to this."""
    unprofiled_step_s: float | None
    parts: tuple[PartCost, ...]
    """Each is followed by those inside it, the costliest first. An env that offers none has functions here."""
    functions: tuple[PartCost, ...]
    """These are the costliest by their own time. `source` is the costliest line, and `parent` the part."""
    syncs: tuple[HostSync, ...] | None
    """It is None if they were not counted."""
    limit: Limit | None
    kernels: tuple[Kernel, ...]
    steps_per_iteration: int | None = None
    """Only training has it."""
    notes: tuple[str, ...] = ()
    pairs: int = 0
    speed: Speed | None = None
    """This and the following are known only with two sides."""
    causes: tuple[Change, ...] = ()
    """These certainly added time, the largest first."""
    changes: tuple[Change, ...] = ()
    """This is the own time of each part, the most added first."""
    new_parts: tuple[str, ...] = ()
    removed_parts: tuple[str, ...] = ()
    counts: tuple[Difference, ...] = ()
    """These are the syncs and the calls a step that differ."""
    config: tuple[Difference, ...] = ()
    versions: tuple[Difference, ...] = ()
    is_settled: bool = True
    """More pairs would not change which cause comes first."""
    output_paths: tuple[Path, ...] = ()

    @property
    def summary(self) -> str:
        from isaaclab_bench.analysis.explanation.wording import answer  # It imports this module.

        return answer(self)

    def __str__(self) -> str:
        from isaaclab_bench.analysis.explanation.rendering import plain_text

        return plain_text(self)
