"""Tells when a policy works."""

from __future__ import annotations

import statistics
import sys
from collections.abc import Mapping
from typing import Any

SUCCESS_RATE_LOG_TAGS = ("Metrics/success_rate", "Episode/Metrics/success_rate")
DEFAULT_THRESHOLD = 0.3
DEFAULT_WINDOW = 20


def logged_success(log: Mapping[str, Any]) -> Any:
    """What a log holds under the first success tag that it has, or None."""
    for tag in SUCCESS_RATE_LOG_TAGS:
        if tag in log:
            return log[tag]
    return None


class SuccessRateTracker:
    """Holds one success value for each iteration, and judges the last `window` of them against `threshold`."""

    def __init__(self, threshold: float, window: int, num_steps_per_env: int) -> None:
        if window < 1:
            raise ValueError(f"window must be at least 1, not {window}.")
        self.threshold = threshold
        self.window = window
        self.num_steps_per_env = num_steps_per_env
        self.history: list[float] = []
        self._steps = 0
        self._total: Any = 0.0
        self._samples = 0

    def record_step(self, extras: Mapping[str, Any]) -> None:
        """Count a step, and sample the success value in `extras["log"]`. A tensor stays on its device."""
        self._steps += 1
        if (value := logged_success(extras.get("log") or {})) is not None:
            self._total = self._total + (value.detach() if hasattr(value, "detach") else value)
            self._samples += 1

    def all_reduce_iteration(self, device: str) -> None:
        """Pool the open iteration over all ranks. Without a process group this does nothing."""
        torch = sys.modules.get("torch")
        if torch and torch.distributed.is_available() and torch.distributed.is_initialized():
            pooled = torch.tensor([float(self._total), self._samples], dtype=torch.float64, device=device)
            torch.distributed.all_reduce(pooled)
            self._total, self._samples = pooled[0].item(), round(pooled[1].item())

    def end_iteration(self) -> float | None:
        """Add the iteration's mean to `history` and return it. An iteration without samples adds nothing."""
        total, samples, self._total, self._samples = self._total, self._samples, 0.0, 0
        if samples:
            self.history.append(float(total) / samples)
        return self.history[-1] if samples else None

    @property
    def at_iteration_boundary(self) -> bool:
        return self.num_steps_per_env > 0 and not self._steps % self.num_steps_per_env

    @property
    def converged(self) -> bool:
        return sum(value >= self.threshold for value in self.history[-self.window :]) == self.window

    @property
    def current_iteration(self) -> int:
        return len(self.history)

    @property
    def tail_mean(self) -> float:
        """The mean of the last `window` values, or 0 without any."""
        return statistics.fmean(self.history[-self.window :] or [0.0])
