"""The result of `scale`, and how it reads."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter

from isaaclab_bench._table import table
from isaaclab_bench._text import plural, printable, quantity
from isaaclab_bench.analysis.scaling.curves import Cost
from isaaclab_bench.analysis.scaling.throughput import ENOUGH_OF_THE_BEST, ScalingVerdict

Status = Literal["completed", "out_of_memory", "crashed"]
Stop = Literal["flat", "max_envs", "memory", "failure"]

_NOTABLE_FALL = 0.85
_STOPS = {
    "flat": "where the search ended",
    "max_envs": "where --max_envs ended the search",
    "memory": "where memory ended the search",
    "failure": "and the next count failed",
}


@dataclass(frozen=True)
class ScalePoint:
    """The runs of one count."""

    num_envs: int
    status: Status
    """A run that passed the memory limit is out of memory too."""
    runs: int
    fps: float | None
    """This is the mean. In training it leaves the first iteration out."""
    ram_bytes: int | None
    """This is the peak, the launch included, and so is `gpu_bytes`."""
    gpu_bytes: int | None
    failure: str | None = None


@dataclass(frozen=True)
class Scaling:
    """What `scale` found: the number of envs to use, and the largest that fits."""

    title: str
    verdict: ScalingVerdict
    recommended_num_envs: int | None
    """This is the smallest count within 95% of the best throughput, or None if no count fits."""
    low: int | None
    """With `high`, this is its 90% interval."""
    high: int | None
    largest_num_envs: int | None
    """This is the largest count that fits, up to `max_envs`."""
    largest_is: Literal["measured", "predicted", "lower_bound"]
    stopped_by: Stop
    step_s: Cost | None
    """Each of these three is None if the envs took too little of it to show."""
    ram_bytes: Cost | None
    gpu_bytes: Cost | None
    memory_limit_bytes: int | None
    """This is the limit on the run's device."""
    points: tuple[ScalePoint, ...]
    notes: tuple[str, ...]
    folder: Path

    @property
    def summary(self) -> str:
        return " ".join(sentences(self))

    def __str__(self) -> str:
        return plain_text(self)


def _largest(scaling: Scaling, largest: int) -> str:
    within = f" in {quantity(scaling.memory_limit_bytes, 'B')}" if scaling.memory_limit_bytes else ""
    if scaling.largest_is == "predicted":
        return f"About {largest:,} would fit{within}."
    if scaling.largest_is == "measured":
        return f"The most that fit{within} is {largest:,}."
    return f"At least {largest:,} fit{within}."


def sentences(scaling: Scaling) -> Iterator[str]:
    count, largest = scaling.recommended_num_envs, scaling.largest_num_envs
    if count is None or largest is None:
        yield f"No count fits: {scaling.points[0].failure}."
        return
    envs, interval = plural(count, "env"), f"{scaling.low:,} to {scaling.high:,}" if scaling.low else None
    if scaling.verdict == "flat":
        doubt = f" (90% interval: {interval})" * (scaling.low != scaling.high)
        yield f"Use {envs}: the fewest that give {ENOUGH_OF_THE_BEST:.0%} of the best throughput{doubt}."
    elif scaling.verdict == "still_rising":
        top = max(point.num_envs for point in scaling.points if point.status == "completed")
        yield f"Still rising at {plural(top, 'env')}, {_STOPS[scaling.stopped_by]}. Up to there, use {count:,}."
    elif interval:
        yield f"Cannot tell: the count to use may be {count:,}, but the runs are too noisy (90% interval: {interval})."
        yield "Longer runs or a quieter machine would narrow that."
    else:
        yield f"Cannot tell, since only one count ran: {envs}."
    rates = {point.num_envs: point.fps for point in scaling.points if point.fps}
    if scaling.verdict == "flat" and (share := rates[max(rates)] / max(rates.values())) < _NOTABLE_FALL:
        yield f"At {max(rates):,}, throughput has fallen to {share:.0%} of the best."
    yield _largest(scaling, largest)


def _rows(scaling: Scaling) -> Iterator[list[str]]:
    best = max((point.fps or 0 for point in scaling.points), default=0)
    for point in scaling.points:
        yield [
            f"{point.num_envs:,}",
            f"{point.runs:,}",
            quantity(point.fps, "frames/s"),
            f"{point.fps / best:.0%}" if point.fps else "n/a",
            quantity(point.ram_bytes, "B"),
            quantity(point.gpu_bytes, "B"),
            f"{point.status.replace('_', ' ')}: {point.failure}" if point.failure else "",
        ]


def costs(scaling: Scaling) -> Iterator[str]:
    named = (("A step", scaling.step_s, "s"), ("RAM", scaling.ram_bytes, "B"), ("GPU memory", scaling.gpu_bytes, "B"))
    for name, cost, unit in named:
        if cost:
            yield f"{name} takes {quantity(cost.fixed, unit)}, and {quantity(cost.per_env, unit)} more for each env."


def plain_text(scaling: Scaling, width: int | None = None) -> str:
    headers, rows = ("Envs", "Runs", "Throughput", "Of the best", "RAM", "GPU memory", "Note"), list(_rows(scaling))
    shown = [at for at in range(len(headers)) if any(row[at] not in ("", "n/a") for row in rows)]
    figures = [place for place, at in enumerate(shown) if headers[at] != "Note"]
    grid = table(
        ([row[at] for at in shown] for row in rows), headers=[headers[at] for at in shown], right=figures, width=width
    )
    lines = (*costs(scaling), *(f"note: {note}" for note in scaling.notes), f"The runs are in {scaling.folder}")
    return "\n".join((printable(f"{scaling.title}: {scaling.summary}"), grid, *map(printable, lines)))


def record(scaling: Scaling) -> dict[str, Any]:
    fields: dict[str, Any] = TypeAdapter(Scaling).dump_python(scaling, mode="json")
    return {"summary": scaling.summary, **fields}
