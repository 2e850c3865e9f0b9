"""A stored profile as paths from the step down to a function, whose times add up to the step."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from isaaclab_bench.schema.models.profile import Profile, SampledStack


@dataclass(frozen=True)
class Leaf:
    parts: tuple[str, ...]
    """These lead from the top to the part that holds the time."""
    functions: tuple[str, ...]
    line: int
    """The innermost function was at this line. It is 0 if that is unknown."""
    seconds: float


def step_seconds(profile: Profile) -> float:
    return sum(part.own_s for part in profile.parts)


def part_paths(profile: Profile) -> dict[str, tuple[str, ...]]:
    parents, paths = {part.name: part.parent for part in profile.parts}, {}
    for name in parents:
        path = [name]
        while (parent := parents.get(path[0])) in parents and parent not in path:
            path.insert(0, parent)
        paths[name] = tuple(path)
    return paths


def leaves(profile: Profile) -> Iterator[Leaf]:
    """A part's time is from its timer. The samples, which slow the step, only say how it is shared out."""
    stacks: defaultdict[str, list[SampledStack]] = defaultdict(list)
    for stack in profile.stacks:
        stacks[stack.part].append(stack)
    paths = part_paths(profile)
    for part in profile.parts:
        if not (sampled_s := sum(stack.sampled_s for stack in stacks[part.name])):
            yield Leaf(paths[part.name], (), 0, part.own_s)
            continue
        for stack in stacks[part.name]:
            line = stack.lines[-1] if stack.lines else 0
            yield Leaf(paths[part.name], tuple(stack.functions), line, part.own_s * stack.sampled_s / sampled_s)


def function_source(profile: Profile, function: str, line: int = 0) -> str | None:
    """Return `file:line` of its definition, or of that line in it."""
    if (known := profile.functions.get(function)) is None:
        return None
    return f"{known.source.rpartition(':')[0]}:{line}" if line else known.source
