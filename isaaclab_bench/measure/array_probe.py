"""The episode probe for a loop that may have no torch. It changes no array in place, so JAX can compile it."""

from __future__ import annotations

import importlib
from typing import Any, Literal, NamedTuple

import numpy as np

from isaaclab_bench.measure.episodes import EpisodeMeans

_ArrayLibrary = Literal["numpy", "jax", "cupy"]


class _Running(NamedTuple):
    returns: Any
    lengths: Any
    in_episode: Any
    """It is 0 for an env whose next step is only its reset, and else 1."""


class _Sums(NamedTuple):
    returns: Any
    lengths: Any
    episodes: Any
    success: Any
    judged: Any


class ArrayProbe:
    """Keeps sums for each env, on the device of `rewards`. Only `take` reads them back."""

    def __init__(self, library: _ArrayLibrary, rewards: Any, *, resets_on_next_step: bool) -> None:
        xp = self.xp = importlib.import_module("jax.numpy" if library == "jax" else library)
        self._resets_on_next_step = resets_on_next_step
        zero = xp.zeros_like(xp.asarray(rewards), dtype=float).reshape(-1)
        self._running = self._at_start = _Running(zero, zero, zero + 1)
        self._sums = self._no_sums = _Sums(*[zero] * len(_Sums._fields))
        self._advance: Any = importlib.import_module("jax").jit(self._advanced) if library == "jax" else self._advanced

    def _advanced(
        self, running: _Running, sums: _Sums, rewards: Any, done: Any, success: Any
    ) -> tuple[_Running, _Sums]:
        returns, lengths = running.returns + rewards, running.lengths + running.in_episode
        where = self.xp.where  # Unlike a product, it also clears a NaN.
        sums = _Sums(
            sums.returns + where(done, returns, 0),
            sums.lengths + where(done, lengths, 0),
            sums.episodes + done,
            sums.success if success is None else sums.success + where(done, success, 0),
            sums.judged if success is None else sums.judged + done,
        )
        in_episode = (~done).astype(lengths.dtype) if self._resets_on_next_step else running.in_episode
        return _Running(where(done, 0, returns), where(done, 0, lengths), in_episode), sums

    def record(self, rewards: Any, done: Any, truncated: Any, success: Any) -> None:
        self._running, self._sums = self._advance(self._running, self._sums, rewards, done, success)

    def record_quiet(self, steps: int, rewards: Any) -> None:
        """Add steps in which no episode ended, with the sum of their rewards."""
        returns, lengths, in_episode = self._running
        self._running = _Running(returns + rewards, lengths + in_episode + (steps - 1), self._at_start.in_episode)

    def restart(self) -> None:
        self._running = self._at_start

    def count_unjudged_as_failed(self) -> None:
        self._sums = self._sums._replace(judged=self._sums.episodes)

    def take(self, *, of_all_ranks: bool = False) -> EpisodeMeans:
        sums, self._sums = self._sums, self._no_sums
        on_host = getattr(self.xp, "asnumpy", np.asarray)
        return EpisodeMeans.of_totals(*(float(on_host(each).sum(dtype=np.float64)) for each in sums))
