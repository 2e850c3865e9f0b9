"""Statistics of a series that is not kept."""

from __future__ import annotations

import math
from dataclasses import dataclass


@dataclass
class RunningStats:
    """Count, mean, sample deviation and peak, in constant memory. All are 0 before the first sample."""

    n: int = 0
    mean: float = 0.0
    peak: float = 0.0
    squared_deviations: float = 0.0

    @property
    def std(self) -> float:
        return math.sqrt(self.squared_deviations / (self.n - 1)) if self.n > 1 else 0.0

    def add(self, value: float) -> None:
        self.merge(RunningStats(1, value, value))

    def merge(self, other: RunningStats) -> None:
        """Take in the samples of `other`, by Chan's update, which does not cancel as a sum of squares does."""
        if not other.n:
            return
        total = self.n + other.n
        shift = other.mean - self.mean
        self.peak = max(self.peak, other.peak) if self.n else other.peak
        self.squared_deviations += other.squared_deviations + shift * (shift * self.n * other.n / total)
        self.mean = min(self.mean + shift * (other.n / total), self.peak)
        self.n = total
