"""Turns the pairs of a trial into a loss. Losses add up along a path, and a gain is a negative one."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from isaaclab_bench.analysis.ab_tests import interim_analyses
from isaaclab_bench.analysis.comparison.judging import Judgement, judge
from isaaclab_bench.schema.metrics import Metric

Values = Mapping[str, Sequence[tuple[float, float]]]
"""It has the baseline's and the candidate's value in each pair, by metric."""


@dataclass(frozen=True)
class Loss:
    mean: float = 0.0
    error: float = 0.0
    """This is the standard error."""

    def __add__(self, other: Loss) -> Loss:
        return Loss(self.mean + other.mean, math.hypot(self.error, other.error))

    def __sub__(self, other: Loss) -> Loss:
        return self + Loss(-other.mean, other.error)


@dataclass(frozen=True)
class Gauge:
    metric: Metric
    threshold: float
    max_pairs: int
    unit: float | None = None
    """A figure that can be 0 or less is measured in multiples of this, and any other in logarithms."""

    @classmethod
    def of(cls, metric: Metric, threshold: float, max_pairs: int, first: Values) -> Gauge:
        pairs = first[metric.name]
        is_linear = metric.is_count or metric.is_signed or min(map(min, pairs)) <= 0
        return cls(metric, threshold, max_pairs, (abs(fmean(old for old, _ in pairs)) or 1) if is_linear else None)

    @property
    def _sign(self) -> int:
        return -1 if self.metric.better == "higher" else 1

    def losses(self, values: Values) -> list[float]:
        pairs, unit = values[self.metric.name], self.unit
        return [self._sign * ((new - old) / unit if unit else math.log(new / old)) for old, new in pairs]

    def ratio(self, loss: float) -> float:
        return 1 + self._sign * loss if self.unit else math.exp(self._sign * loss)

    @property
    def threshold_loss(self) -> float:
        return self.threshold if self.unit else self._sign * math.log1p(self._sign * self.threshold)

    def judged(self, values: Values, smallest_loss: float | None = None) -> Judgement:
        """Judge as `ab` does, by the threshold unless another loss is given."""
        old, new = zip(*values[self.metric.name], strict=True)
        if self.metric.is_count and any(new) and not any(old):
            return Judgement("regression", 0.0, fmean(new), None)
        return judge(
            old,
            new,
            threshold=self.threshold if smallest_loss is None else round(abs(self.ratio(smallest_loss) - 1), 12),
            analyses=len(interim_analyses(self.max_pairs)),
            higher_is_better=self.metric.better == "higher",
            is_signed=self.metric.is_signed,
            paired=True,
        )

    def is_settled(self, values: Values, smallest_loss: float | None = None) -> bool:
        is_analysed = len(values[self.metric.name]) in interim_analyses(self.max_pairs)
        return is_analysed and self.judged(values, smallest_loss).verdict != "inconclusive"

    def is_worse(self, judgement: Judgement) -> bool:
        """A loss that lies next to the threshold is inconclusive, but real."""
        ends = (judgement.low, judgement.high)
        is_real = all(end is not None and self._sign * (end - 1) > 0 for end in ends)
        return judgement.verdict == "regression" or (judgement.verdict == "inconclusive" and is_real)
