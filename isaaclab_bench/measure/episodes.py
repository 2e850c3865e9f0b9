"""The results of finished episodes as plain numbers, and the tests of whether a policy has learned its task."""

from __future__ import annotations

import math
import statistics
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

SUCCESS_RATE_LOG_TAGS = ("Metrics/success_rate", "Episode/Metrics/success_rate")
_NO_VARIATION = 999.9  # Isaac Lab's stand-in where the ratio is undefined.


@dataclass(frozen=True)
class EpisodeMeans:
    """The means over the episodes that finished in one iteration. They are None if no episode finished."""

    count: int
    reward: float | None
    length: float | None
    success: float | None

    @classmethod
    def of_totals(cls, returns: float, lengths: float, episodes: float, success: float, judged: float) -> EpisodeMeans:
        if not episodes:
            return cls(0, None, None, None)
        return cls(int(episodes), returns / episodes, lengths / episodes, success / judged if judged else None)


@dataclass(frozen=True)
class Spread:
    mean: float
    std: float
    peak: float
    by_env: float
    """The mean of the envs' own means, in which short episodes weigh no more than long ones."""


@dataclass(frozen=True)
class EpisodeSummary:
    count: int
    envs: int
    reward: Spread
    length: Spread
    success: float | None


def _to_float(value: Any) -> float:
    return float(value.item() if hasattr(value, "item") else value)


def logged_success(log: Mapping[str, Any]) -> Any:
    """Return what a log holds under the first success tag that it has, or None."""
    for tag in SUCCESS_RATE_LOG_TAGS:
        if tag in log:
            return log[tag]
    return None


def get_success_rate_log(log_data: Mapping[str, list[float]]) -> list[float] | None:
    """Return the series under a success tag, or None."""
    series: list[float] | None = logged_success(log_data)
    return series


def success_rate_step_value(extras_log: Mapping[str, Any]) -> float | None:
    """Return the value under a success tag, or None. A tensor is read back from its device."""
    value = logged_success(extras_log)
    return None if value is None else _to_float(value)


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
            self._total = self._total + (value.detach() if hasattr(value, "detach") else _to_float(value))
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


def check_convergence(
    rewards: Sequence[float | None], threshold: float, window_pct: float = 0.2, cv_threshold: float = 20.0
) -> dict[str, float | bool]:
    """Check whether the last `window_pct` share of a curve is high and steady. None entries are skipped.

    `cv` is the tail's sample deviation in percent of its mean. A tail that is not finite does not pass.
    """
    values = [float(reward) for reward in rewards if reward is not None]
    tail = values[-max(int(len(values) * window_pct), 1) :]
    if not tail or not all(map(math.isfinite, tail)):
        return {"tail_mean": math.nan if tail else 0.0, "cv": _NO_VARIATION, "passed": False}
    mean = statistics.mean(tail)
    deviation = statistics.stdev(tail) if tail[1:] else 0.0
    variation = 100 * deviation / abs(mean) if mean else _NO_VARIATION
    passed = bool(mean >= threshold and variation <= cv_threshold)
    return {"tail_mean": round(mean, 2), "cv": round(variation, 1), "passed": passed}
