"""Which functions are to blame for the time that a part has gained.

Time is gained where a function runs, but that may be a helper which is only called more. So each gain is followed up
through the callers that brought it, to the nearest function that was edited or is new.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from isaaclab_bench.analysis.explanation.costs import Side, short_name
from isaaclab_bench.analysis.intervals import Sample, mean_margin
from isaaclab_bench.schema import Profile

_Path = tuple[str, ...]
"""A part, and then the functions inside it from the outermost on."""

_NOISE_RISK = 0.05
_SMALLEST_GAIN = 0.03
_SMALLEST_SHARE = 0.15
_MOST = 0.5


@dataclass(frozen=True)
class Blame:
    function: str
    shares: Sequence[float]
    """These are its shares of what the part has gained, in each pair."""
    line: str | None
    """This line holds most of that."""
    called_from: str | None
    is_new: bool

    @property
    def share(self) -> float:
        return fmean(self.shares)


def _by_path(profiles: Sequence[Profile]) -> dict[_Path, float]:
    seconds: defaultdict[_Path, float] = defaultdict(float)
    for stack in (stack for profile in profiles for stack in profile.stacks):
        seconds[(stack.part, *stack.functions)] += stack.sampled_s / len(profiles)
    return seconds


def _own_seconds(profile: Profile, part: str) -> defaultdict[str, float]:
    seconds: defaultdict[str, float] = defaultdict(float)
    for stack in profile.stacks:
        if stack.part == part:
            seconds[(part, *stack.functions)[-1]] += stack.sampled_s
    return seconds


def _by_caller(paths: Mapping[_Path, float], function: str) -> defaultdict[str, float]:
    seconds: defaultdict[str, float] = defaultdict(float)
    for path, time in paths.items():
        if function in path[1:]:
            seconds[path[path.index(function, 1) - 1]] += time
    return seconds


def _by_line(side: Side, part: str, name: str, inner: set[_Path]) -> dict[tuple[str, int, str], float]:
    """Return the time that functions of this short name spend in those calls, by function, line and its text."""
    seconds: defaultdict[tuple[str, int, str], float] = defaultdict(float)
    for profile in side.profiles:
        for stack in (each for each in profile.stacks if each.part == part):
            for at, (function, line) in enumerate(zip(stack.functions, stack.lines, strict=False)):
                if short_name(function) == name and tuple(stack.functions[at + 1 :]) in inner:
                    texts = profile.functions[function].line_digests if function in profile.functions else {}
                    seconds[function, line, texts.get(str(line), "")] += stack.sampled_s / len(side.profiles)
    return seconds


def sum_by_pair(series: Iterable[Iterable[float]]) -> list[float]:
    return list(map(sum, zip(*series, strict=True)))


def _digests(side: Side) -> dict[str, str | None]:
    listed = [(name, each.digest) for profile in side.profiles for name, each in profile.functions.items()]
    return dict(listed) | {name: digest for name, digest in listed if digest}


class Blamer:
    def __init__(self, baseline: Side, candidate: Side) -> None:
        self._sides = baseline, candidate
        self._old, self._new = _by_path(baseline.profiles), _by_path(candidate.profiles)
        self._old_digests, self._new_digests = _digests(baseline), _digests(candidate)
        self._old_names = set(map(short_name, self._old_digests))

    def _is_new(self, function: str) -> bool:
        """An override is not new, but another version of the method that it replaces."""
        is_override = "." in function.rpartition(":")[2] and short_name(function) in self._old_names
        return function not in self._old_digests and not is_override

    def _is_edited(self, function: str) -> bool:
        old, new = self._old_digests.get(function, "absent"), self._new_digests.get(function)
        return old == "absent" or bool(old and new and old != new)

    def _is_helper(self, function: str, gain: float) -> bool:
        """It also works for a caller whose calls take as long as before, so it is not what has changed."""
        old, new = _by_caller(self._old, function), _by_caller(self._new, function)
        return any(seconds > _SMALLEST_SHARE * gain and new[caller] < 1.25 * seconds for caller, seconds in old.items())

    def _culprit(self, functions: _Path, gain: float) -> str:
        at = next((at for at in reversed(range(len(functions))) if self._is_edited(functions[at])), None)
        if at is None:
            return next((each for each in reversed(functions) if not self._is_helper(each, gain)), functions[0])
        while at and self._is_new(functions[at]) and self._is_new(functions[at - 1]):
            at -= 1
        return functions[at]

    def _gains(self, part: str, added_s: float) -> Iterator[tuple[str, list[float]]]:
        """Yield each function whose own time has grown, with the growth in each pair."""
        old, new = ([_own_seconds(profile, part) for profile in side.profiles] for side in self._sides)
        for function in dict.fromkeys(name for each in new for name in each):
            gains = [after[function] - before[function] for before, after in zip(old, new, strict=True)]
            if fmean(gains) > max(_SMALLEST_GAIN * added_s, mean_margin(Sample.of(gains), _NOISE_RISK) or 0.0):
                yield function, [max(each, 0.0) for each in gains]

    def _flows(self, part: str, inner: _Path, gain: float) -> Iterator[tuple[_Path, float]]:
        """Share a gain out among the whole stacks that end in `inner`, caller by caller."""
        grown: defaultdict[str | None, float] = defaultdict(float)
        for paths, sign in ((self._new, 1), (self._old, -1)):
            for path, seconds in paths.items():
                if path[0] == part and len(path) > len(inner) and path[-len(inner) :] == inner:
                    grown[path[-len(inner) - 1] if len(path) > len(inner) + 1 else None] += sign * seconds
        largest = max(grown.values(), default=0.0)
        callers = {name: each for name, each in grown.items() if each > max(_SMALLEST_SHARE * largest, 0)}
        for caller, each in callers.items():
            share = gain * each / sum(callers.values())
            yield from [(inner, share)] if caller is None else self._flows(part, (caller, *inner), share)

    def _line(self, part: str, function: str, stacks: set[_Path], gain: float) -> str | None:
        """Return the line that holds most of the gain. An edit moves the lines below it, so they go by their text."""
        inner = {stack[stack.index(function) + 1 :] for stack in stacks if function in stack}
        old, new = (_by_line(side, part, short_name(function), inner) for side in self._sides)
        before: defaultdict[str, float] = defaultdict(float)
        for (_, _, text), seconds in old.items():
            before[text] += seconds
        grown = {line: seconds - before[text] for (name, line, text), seconds in new.items() if name == function}
        line = max(grown, key=grown.__getitem__, default=0)
        return self._sides[1].source_of(function, line) if line and grown[line] > _MOST * gain else None

    def _blame(self, part: str, function: str, stacks: set[_Path], gains: list[float], wholes: list[float]) -> Blame:
        gain, shares = fmean(gains), [each / whole for each, whole in zip(gains, wholes, strict=True)]
        callers = [*{stack[at - 1] for stack in stacks if (at := stack.index(function))}]
        called_from = self._line(part, callers[0], stacks, gain) if len(callers) == 1 else None
        # The baseline's record may lack a function that it calls rarely, but that one has no edited caller.
        is_new = self._is_new(function) and any(map(self._is_edited, callers))
        return Blame(function, shares, self._line(part, function, stacks, gain), called_from, is_new)

    def blame(self, part: str, added_s: float) -> list[Blame]:
        """Return the largest first. Shares add up to 1, unless the samples leave most of the gain unexplained."""
        flows: defaultdict[str, list[list[float]]] = defaultdict(list)
        stacks: defaultdict[str, set[_Path]] = defaultdict(set)
        for function, grown in self._gains(part, added_s):
            if function == part:
                flows[part].append(grown)
            for stack, share in self._flows(part, (function,), 1.0):
                culprit = self._culprit(stack, share * fmean(grown))
                flows[culprit].append([share * each for each in grown])
                stacks[culprit].add(stack)
        gains = {name: sum_by_pair(each) for name, each in flows.items()}
        least = _SMALLEST_SHARE * max(map(fmean, gains.values()), default=0.0)
        large = {name: each for name, each in gains.items() if fmean(each) >= least}
        totals = sum_by_pair(large.values())
        wholes = [total if total and fmean(totals) > _MOST * added_s else added_s for total in totals]
        found = (self._blame(part, name, stacks[name], each, wholes) for name, each in large.items())
        return sorted((each for each in found if each.function != part), key=lambda each: -each.share)
