"""Reads the rewards, the ends and the success of a step for the episode probe, in one way for every loop."""

from __future__ import annotations

import functools
import numbers
import operator
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from isaaclab_bench.measure.episodes import EpisodeMeans, logged_success


class Probe(Protocol):
    def record(self, rewards: Any, done: Any, truncated: Any, success: Any) -> None: ...

    def record_quiet(self, steps: int, rewards: Any) -> None:
        """Add steps in which no episode ended, with the sum of their rewards."""

    def restart(self) -> None: ...

    def count_unjudged_as_failed(self) -> None: ...

    def take(self, *, of_all_ranks: bool = ...) -> EpisodeMeans: ...


class Outcomes:
    """Several agents are joined into one. `convert` gives an array of the probe's library, with `flag` for bool."""

    def __init__(self, probe: Probe, num_envs: int, convert: Callable[[Any], Any], flag: object) -> None:
        self.probe = probe
        self._num_envs = num_envs
        self._convert = convert
        self._flag = flag
        self._has_flagged_success = False
        self._no_flags = bytes(num_envs)

    def is_quiet(self, terminated: Any, truncated: Any) -> bool:
        """Say whether the host can see that no episode ended, as in most steps. Bytes are the quickest way to look."""
        are_on_host = type(terminated) is type(truncated) is np.ndarray
        return are_on_host and terminated.tobytes() == truncated.tobytes() == self._no_flags

    def record(self, rewards: Any, terminated: Any, truncated: Any, info: Mapping[str, Any]) -> tuple[Any, ...]:
        """Return the rewards, and the flags `terminated`, `truncated` and `done`, each with a value for each env."""
        is_quiet = self.is_quiet(terminated, truncated)
        rewards = self._joined(rewards, operator.add)
        terminated, truncated = self._joined(terminated, operator.and_), self._joined(truncated, operator.and_)
        done, success = terminated | truncated, self._success(info)
        if is_quiet:
            self.probe.record_quiet(1, rewards)
        else:
            self.probe.record(rewards, done, truncated, success)
        return rewards, terminated, truncated, done

    def _joined(self, values: Any, combine: Callable[[Any, Any], Any]) -> Any:
        if not hasattr(values, "ndim") and isinstance(values, Mapping):  # The first test is the quicker one.
            return functools.reduce(combine, (self._joined(each, combine) for each in values.values()))
        array = self._convert(values)
        array = array != 0 if combine is operator.and_ and array.dtype != self._flag else array
        return array if array.ndim == 1 else array.reshape(self._num_envs)

    def _success(self, info: Mapping[str, Any]) -> Any:
        """Return Isaac Lab's mean over the envs that just finished, or Gymnasium's flag for each env."""
        logged = logged_success(info.get("log") or {})
        value = self._success_flags(info) if logged is None else logged
        if value is None or isinstance(value, numbers.Real):
            return None if value is None else float(value)
        return self._convert(value).reshape(-1)

    def _success_flags(self, info: Mapping[str, Any]) -> Any:
        """Some envs set the flag only when they succeed, so an episode without one has failed."""
        flags = (info.get("final_info") or info).get("is_success")
        if flags is None:
            return 0.0 if self._has_flagged_success else None
        if not self._has_flagged_success:
            self._has_flagged_success = True
            self.probe.count_unjudged_as_failed()
        return flags
