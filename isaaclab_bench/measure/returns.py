"""The one rule for when training has reached a return. The worker, the bundle and `learning` all apply it."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterable
from fractions import Fraction

from isaaclab_bench.measure.episodes import EpisodeMeans

_LEAST_SHARE = 2 / 3
"""The episodes behind a mean must account for this share of the frames of their iterations."""


def least_episodes(num_envs: int) -> int:
    """Return 100, or one for each env if that is more. A few envs would take too long for 100, and need four each."""
    return max(num_envs, min(4 * num_envs, 100), 10)


class RecentReturn:
    """The mean return of the fewest latest iterations whose episodes are enough, and fill most of their frames.

    Short episodes end first, and many may do so while the long ones are under way. Those fill few of the frames.
    That can flatter only where longer episodes earn less. Where they have been earning more, the count alone will do.
    """

    def __init__(self, num_envs: int) -> None:
        self.episodes = least_episodes(num_envs)
        # These four are running totals. The returns are exact, since a target may be the highest return there is.
        self._counts, self._returns, self._lengths, self._surplus = [0], [Fraction(0)], [0.0], [0.0]
        self._known: tuple[float, float] | None = None
        """These are the mean return and length of the last episodes that filled their frames, or else of the first."""
        # A surplus is the frames in finished episodes, less the share that they must fill. A start is an iteration.
        # Of the starts that leave enough episodes, a later one with no more surplus serves wherever an earlier does.
        self._starts: list[int] = []
        self._next_start = 0

    def add(self, frames: int, ended: EpisodeMeans) -> float | None:
        """Take an iteration, and return the mean, or None if the episodes do not give one yet."""
        count, reward, length = ended.count, ended.reward, ended.length
        if reward is None or length is None or not math.isfinite(reward):
            count, reward, length = 0, 0.0, 0.0
        counts, returns, surplus, starts = self._counts, self._returns, self._surplus, self._starts
        counts.append(counts[-1] + count)
        returns.append(returns[-1] + count * Fraction(reward))
        self._lengths.append(self._lengths[-1] + count * length)
        # Some envs spend a frame on each reset.
        surplus.append(surplus[-1] + count * (length + 1) - _LEAST_SHARE * frames)
        while counts[-1] - counts[self._next_start] >= self.episodes:
            while starts and surplus[starts[-1]] >= surplus[self._next_start]:
                starts.pop()
            starts.append(self._next_start)
            self._next_start += 1
        if not starts:
            return None
        latest, fitting = self._means_since(starts[-1]), bisect_right(starts, surplus[-1], key=surplus.__getitem__)
        if self._known is None or fitting == len(starts):
            self._known = latest
        if latest[0] > self._known[0] and latest[1] > self._known[1]:
            return latest[0]
        return self._means_since(starts[fitting - 1])[0] if fitting else None

    def _means_since(self, start: int) -> tuple[float, float]:
        count = self._counts[-1] - self._counts[start]
        returns, lengths = self._returns[-1] - self._returns[start], self._lengths[-1] - self._lengths[start]
        return float(returns / count), lengths / count


def recent_returns(num_envs: int, frames: Iterable[int], episodes: Iterable[EpisodeMeans]) -> list[float | None]:
    recent = RecentReturn(num_envs)
    return [recent.add(count, ended) for count, ended in zip(frames, episodes, strict=True)]


def reaches(mean: float | None, target: float) -> bool:
    return mean is not None and mean >= target


def iterations_until(means: Iterable[float | None], target: float) -> int | None:
    return next((number for number, mean in enumerate(means, start=1) if reaches(mean, target)), None)
