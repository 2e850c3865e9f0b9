"""The curves of throughput over the number of envs that could have given some runs.

The last few percent of throughput are smaller than the noise between runs, so neighbouring counts cannot settle them.
Each run therefore adds to one curve. Its shape is not known either: a grid of shapes is weighed by how well each
explains the runs, and curves are drawn by those weights. Where a count departs from all shapes by more than
its repeats differ, the curves follow it.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from isaaclab_bench.analysis.intervals import Sample

_ASSUMED_NOISE = 0.13
"""A run on a busy machine deviates by this much. It stands in where no count was repeated."""
_LEAST_NOISE = 0.005
_FEWEST_FITTED_COUNTS = 4
_FIT_WITHOUT_REPEATS, _MISFIT_RISK = 0.04, 0.05
_DRAWS = 1000

# A step takes the `power` norm of a fixed time and a time for each env: the sum where host and device take turns, and
# nearly the larger where they overlap. From `spills_at` times the count at which both are equal, an env may cost more
# by the share `spill`, as when a cache overflows, and `edge` says how suddenly. Each has its weight before any run.
_POWERS = {0.85: 0.05, 1.0: 0.7, 1.25: 0.08, 1.6: 0.06, 2.0: 0.05, 3.5: 0.03, 12.0: 0.03}
_SPILLS = list(itertools.product((0.25, 0.6, 1.5), np.geomspace(2, 90, 12), (2, 8)))
_KINDS = np.array(
    [(power, 0, 1, 1, 0.7 * weight) for power, weight in _POWERS.items()]
    + [(power, *spill, weight / len(_SPILLS)) for power, weight in ((1.0, 0.24), (1.6, 0.06)) for spill in _SPILLS]
)
_EVEN_FACTORS = np.geomspace(1 / 6, 6, 73)

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Cost:
    """A figure as `fixed + per_env * num_envs`, in seconds or in bytes."""

    fixed: float
    per_env: float

    def at(self, num_envs: float) -> float:
        return self.fixed + self.per_env * num_envs


def _shapes(even: float) -> tuple[Array, Array]:
    """Return a row of parameters for each shape, and their weights. The two times are equal near `even` envs."""
    grid = np.column_stack([np.tile(even * _EVEN_FACTORS, len(_KINDS)), np.repeat(_KINDS, _EVEN_FACTORS.size, axis=0)])
    return grid[:, :-1], grid[:, -1]


def _log_fps(shapes: Array, counts: ArrayLike) -> Array:
    even, power, spill, spills_at, edge = shapes.T[:, :, None]
    load = np.asarray(counts, dtype=np.float64) / even
    of_envs = load * (1 + spill / (1 + (spills_at / load) ** edge))
    curves: Array = np.log(load) - np.log1p(of_envs**power) / power
    return curves


class Curves:
    """It takes the FPS of each run, by count. The draws are seeded, so the same runs give the same answer."""

    def __init__(self, samples: Mapping[int, Sequence[float]]) -> None:
        logs = [Sample.of([math.log(fps) for fps in samples[count]]) for count in sorted(samples)]
        self.counts = np.array(sorted(samples), dtype=np.float64)
        self._runs = np.array([each.count for each in logs], dtype=np.float64)
        self._means = np.array([each.mean for each in logs])
        self._squares = sum(each.variance * (each.count - 1) for each in logs)
        self._freedom = int(sum(self._runs - 1))
        self._random = np.random.default_rng(0)
        self._shapes: Array | None = None
        misfits, own_share = np.tile(self._means, (_DRAWS, 1)), np.ones(len(logs))
        if len(logs) >= _FEWEST_FITTED_COUNTS:
            self._shapes, misfits, least_misfit = self._drawn_shapes()
            own_share = self._own_share(least_misfit)
        self._departures = own_share * misfits + np.sqrt(own_share) * self._drawn_errors()
        self.is_fitted = not own_share.any()

    def step_cost(self, up_to: float = math.inf) -> tuple[Cost, float]:
        """Fit the two times by their relative errors. Return them with the largest error, as a logarithm."""
        from scipy.optimize import nnls

        used = self.counts <= max(up_to, self.counts[1])
        columns = np.column_stack(
            [1 / self.counts, np.ones_like(self.counts)]
        )  # A frame takes fixed / count + per_env.
        expected = frame_s = np.exp(-self._means)
        for _ in range(2):  # Weights from the measured times alone would favour the runs that happened to be fast.
            weights = used * np.sqrt(self._runs) / expected
            costs = nnls(columns * weights[:, None], frame_s * weights)[0]
            expected = columns @ costs
        return Cost(*map(float, costs)), float(np.abs(np.log(expected / frame_s)).max())

    def _own_share(self, misfit: Array) -> Array:
        """Return the share of each count's misfit that is the curve's own, and no noise."""
        from scipy.special import fdtrc

        freedom = misfit.size - 2
        variance = self._runs @ misfit**2 / freedom
        if not self._freedom:
            return np.full(misfit.size, float(variance > _FIT_WITHOUT_REPEATS**2))
        noise = max(self._squares / self._freedom, _LEAST_NOISE**2)
        is_real = fdtrc(freedom, self._freedom, variance / noise) < _MISFIT_RISK
        own = is_real * (variance - noise) / self._runs.mean()
        shares: Array = own / (own + noise / self._runs)
        return shares

    def _drawn_shapes(self) -> tuple[Array, Array, Array]:
        """Return them with their misfits at the measured counts, and with those of the best shape."""
        cost, _ = self.step_cost()
        even = cost.fixed / cost.per_env if cost.per_env else math.inf
        shapes, weights = _shapes(min(max(even, self.counts[0] / 50), self.counts[-1] * 50))
        misfits = self._means - _log_fps(shapes, self.counts)
        misfits -= np.average(misfits, axis=1, weights=self._runs)[:, None]
        runs = self._runs.sum()
        squares = self._squares + misfits**2 @ self._runs + runs * _LEAST_NOISE**2
        weights = weights * (squares / squares.min()) ** ((1 - runs) / 2)  # This allows for any level of noise.
        drawn = self._random.choice(len(shapes), _DRAWS, p=weights / weights.sum())
        return shapes[drawn], misfits[drawn], misfits[squares.argmin()]

    def _drawn_errors(self) -> Array:
        noise = np.full((_DRAWS, 1), _ASSUMED_NOISE)
        if self._freedom:  # The noise is itself an estimate, as in Student's t.
            noise = np.sqrt(self._squares / self._random.chisquare(self._freedom, (_DRAWS, 1)))
        errors: Array = self._random.normal(0, np.clip(noise, _LEAST_NOISE, 10) / np.sqrt(self._runs))
        return errors

    def at(self, counts: ArrayLike) -> Array:
        """Return a row for each curve, in logarithms of FPS. Only the differences within a row have a meaning."""
        weights = [np.interp(np.log(counts), np.log(self.counts), row) for row in np.eye(self.counts.size)]
        curves: Array = self._departures @ np.array(weights)
        return curves if self._shapes is None else curves + _log_fps(self._shapes, counts)
