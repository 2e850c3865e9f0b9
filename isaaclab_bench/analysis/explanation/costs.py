"""Where one side's step goes, as the mean of its runs."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.explanation.result import Explanation, PartCost
from isaaclab_bench.analysis.runs import run_of, title_of
from isaaclab_bench.measure.parts import AROUND_ENV, DEVICE, ENV, UNATTRIBUTED
from isaaclab_bench.schema import BenchmarkBundle, HostSync, Limit, PartTime, Profile
from isaaclab_bench.schema.step_tree import Leaf, function_source, leaves, part_paths, step_seconds

_MOST_FUNCTIONS = 20
_DEEPEST_FUNCTION = 3
_SMALLEST_SHARE = 0.01
_LARGEST_COST_OF_TIMERS = 0.05


def profile_of(bundle: BenchmarkBundle) -> Profile | None:
    profile = bundle.evidence.profile if bundle.evidence else None
    return profile if profile and step_seconds(profile) else None


def short_name(function: str) -> str:
    """Return the name without module and class, which an override shares with the method that it replaces."""
    return function.rpartition(":")[2].rpartition(".")[2]


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None


class Side:
    """Profiled runs of one workload."""

    def __init__(self, bundles: Sequence[BenchmarkBundle]) -> None:
        self.bundles = bundles
        self.runs = list(map(run_of, bundles))
        self.profiles = [profile for bundle in bundles if (profile := profile_of(bundle))]
        self.parts: dict[str, PartTime] = {part.name: part for each in self.profiles for part in each.parts}
        self.step_s = statistics.fmean(map(step_seconds, self.profiles))

    @cached_property
    def offers_parts(self) -> bool:
        return not self.parts.keys() <= {UNATTRIBUTED, DEVICE, ENV, *AROUND_ENV}

    def own_seconds(self, part: str) -> list[float]:
        return [sum(each.own_s for each in profile.parts if each.name == part) for profile in self.profiles]

    def calls(self, part: str) -> float | None:
        return _mean(each.calls_per_step for profile in self.profiles for each in profile.parts if each.name == part)

    @cached_property
    def leaves(self) -> list[Leaf]:
        found = (leaf for profile in self.profiles for leaf in leaves(profile))
        return [Leaf(each.parts, each.functions, each.line, each.seconds / len(self.profiles)) for each in found]

    def source_of(self, function: str, line: int = 0) -> str | None:
        return next(filter(None, (function_source(profile, function, line) for profile in self.profiles)), None)

    @cached_property
    def syncs(self) -> tuple[HostSync, ...] | None:
        counted = [bundle.evidence.syncs for bundle in self.bundles if bundle.evidence and bundle.evidence.syncs]
        alike: defaultdict[tuple[str, str, str], list[HostSync]] = defaultdict(list)
        for each in (place for syncs in counted for place in syncs.places):
            alike[each.source, each.call, each.part].append(each)
        places = (
            group[0].model_copy(update={"per_step": sum(each.per_step for each in group) / len(counted)})
            for group in alike.values()
        )
        return tuple(sorted(places, key=lambda each: -each.per_step)) if counted else None

    def syncs_in(self, names: Iterable[str]) -> float | None:
        """Count those of some parts or functions."""
        wanted = set(names)
        return (
            None
            if self.syncs is None
            else sum(each.per_step for each in self.syncs if {each.part, each.function} & wanted)
        )


@dataclass
class _Node:
    seconds: float = 0.0
    children: dict[str, _Node] = field(default_factory=dict)

    def add(self, path: Sequence[str], seconds: float) -> None:
        node = self
        for name in path:
            node = node.children.setdefault(name, _Node())
            node.seconds += seconds

    def names(self) -> Iterator[str]:
        for name, child in self.children.items():
            yield from (name, *child.names())


def _function_path(functions: Sequence[str]) -> Sequence[str]:
    """Leave out the `step` of each wrapper, and the env's own unless the time is its own."""
    steps = next((at for at, name in enumerate(functions) if short_name(name) != short_name(functions[0])), None)
    return functions[-1:] if steps is None else functions[steps:][:_DEEPEST_FUNCTION]


def _tree(side: Side) -> _Node:
    """Where the engine offers no parts, the larger functions take their place."""
    root, functions = _Node(), _Node()
    named = [
        (leaf, _function_path(leaf.functions) if leaf.parts[-1] == UNATTRIBUTED and not side.offers_parts else ())
        for leaf in side.leaves
    ]
    for leaf, path in named:
        functions.add(path[:1], leaf.seconds)
    whole_s = sum(each.seconds for each in functions.children.values())
    for leaf, path in named:
        is_large = path and functions.children[path[0]].seconds >= _SMALLEST_SHARE * whole_s
        root.add((*leaf.parts[:-1], *path) if is_large else leaf.parts, leaf.seconds)
    return root


def _rows(side: Side, node: _Node, parent: str | None, depth: int) -> Iterator[PartCost]:
    for name, child in sorted(node.children.items(), key=lambda item: -item[1].seconds):
        share, part = child.seconds / side.step_s, side.parts.get(name)
        if part or parent in (None, ENV) or share >= _SMALLEST_SHARE:
            source = part.source if part else side.source_of(name)
            inside = {name, *child.names(), *([UNATTRIBUTED] if name == ENV else [])}
            is_rest = name == UNATTRIBUTED and not side.offers_parts  # Its syncs are shown with their functions.
            syncs = side.syncs_in(() if is_rest else inside)
            yield PartCost(name, child.seconds, share, source, parent, depth, side.calls(name), syncs)
            yield from _rows(side, child, name, depth + 1)


def _functions(side: Side) -> Iterator[PartCost]:
    by_line: defaultdict[tuple[str, str], defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
    for leaf in side.leaves:
        if leaf.functions:
            by_line[leaf.parts[-1], leaf.functions[-1]][leaf.line] += leaf.seconds
    for (part, name), lines in sorted(by_line.items(), key=lambda item: -sum(item[1].values()))[:_MOST_FUNCTIONS]:
        seconds, source = sum(lines.values()), side.source_of(name, max(lines, key=lines.__getitem__))
        yield PartCost(name, seconds, seconds / side.step_s, source, part if side.offers_parts else None)


def _limit(profiles: Sequence[Profile]) -> Limit | None:
    limits = [profile.limit for profile in profiles if profile.limit]
    if not limits:
        return None
    agreeing = [each for each in limits if each.by == statistics.mode(limit.by for limit in limits)]
    times = {name: _mean(getattr(each, name) for each in agreeing) for name in ("step_s", "host_s")}
    return Limit(by=agreeing[0].by, **times)


def _notes(side: Side, unprofiled_s: float | None) -> Iterator[str]:
    first = side.profiles[0]
    if idle := [name for name in side.parts if side.calls(name) == 0 and not any(side.own_seconds(name))]:
        inner = {parent for path in part_paths(first).values() for parent in path[:-1]}
        if idle := [name for name in idle if name not in inner]:
            yield (
                f"These never ran in {plural(first.steps, 'timed step')}, so their cost is unknown: "
                f"{', '.join(sorted(idle))}. A longer run would show it."
            )
    if "vectorization_mode=async" in (side.runs[0].workload.engine_settings or ()):
        yield "The envs step in other processes. With vectorization_mode=sync, their functions show."
    if first.synchronized and side.offers_parts:
        yield "The device was waited for after each part, so a part's time is the host's and the device's together."
    if first.synchronized and unprofiled_s and (more := side.step_s / unprofiled_s - 1) > _LARGEST_COST_OF_TIMERS:
        yield f"The parts add up to {more:.0%} more than an unprofiled step, since host and device no longer overlap."


def _title(side: Side) -> str:
    return title_of(side.runs[0].workload).replace(", diagnostic", "")


def explain_side(side: Side) -> Explanation:
    unprofiled_s, evidence = _mean(each.unprofiled_step_s for each in side.profiles), side.bundles[0].evidence
    return Explanation(
        title=_title(side),
        step_s=side.step_s,
        unprofiled_step_s=unprofiled_s,
        parts=tuple(_rows(side, _tree(side), None, 0)),
        functions=tuple(_functions(side)),
        syncs=side.syncs,
        limit=_limit(side.profiles),
        kernels=tuple(side.profiles[0].kernels),
        steps_per_iteration=evidence.agent.steps_per_env if evidence and evidence.agent and evidence.training else None,
        notes=tuple(_notes(side, unprofiled_s)),
    )
