"""Predicts the memory of a number of envs from that of others."""

from __future__ import annotations

import bisect
import statistics
from collections.abc import Mapping

from isaaclab_bench.analysis.scaling.curves import Cost

_MARGIN = 1.03
_LEAST_SPAN_BYTES = 16 * 2**20
"""A smaller rise may be the allocator's, and says nothing about the envs."""


class MemoryModel:
    """It takes the peak of each count, in bytes."""

    def __init__(self, peaks: Mapping[int, float]) -> None:
        self._peaks = dict(sorted(peaks.items()))
        counts, used = list(self._peaks), list(self._peaks.values())
        self.cost: Cost | None = None
        """It is None until the envs' part shows."""
        if used[-1] - min(used) >= _LEAST_SPAN_BYTES and (line := statistics.linear_regression(counts, used)).slope > 0:
            self.cost = Cost(max(line.intercept, 0), line.slope)

    def at_most(self, num_envs: int) -> float:
        """Return what a larger count may take: by the line, or more where the last counts rise faster than that."""
        points = list(self._peaks.items())
        count, used = points[-1]
        if len(points) == 1:
            return used * num_envs / count
        # Counts that lie close together would turn their noise into a steep slope.
        (near, at_near), (far, at_far) = (
            next((each for each in reversed(points) if each[0] <= count / part), points[0]) for part in (2, 4)
        )
        slope = max((used - at_near) / (count - near), 0)
        bend = max((slope - (at_near - at_far) / (near - far)) / (count - far), 0) if far < near else 0
        ahead = min(num_envs, 2 * count)  # Further out, a bend would rest on nothing.
        slope += bend * (ahead - near)
        return _MARGIN * max(used + slope * (num_envs - count), self.cost.at(num_envs) if self.cost else 0)

    def most_within(self, limit: float, up_to: int) -> int:
        """Return the largest count that is predicted to fit, and at least the largest that was measured."""
        start = max(self._peaks)
        return start + bisect.bisect_right(range(start + 1, up_to + 1), limit, key=self.at_most)
