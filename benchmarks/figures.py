"""A measured figure, and the bound that it must keep."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_most: float = math.inf
    at_least: float = -math.inf
    detail: str = ""

    @property
    def holds(self) -> bool:
        return self.at_least <= self.value <= self.at_most

    def _shown(self, value: float) -> str:
        return f"{value:.2%}" if self.unit == "share" else f"{value:,.{0 if abs(value) >= 100 else 3}f} {self.unit}"

    def __str__(self) -> str:
        bounds = (("at least", self.at_least), ("at most", self.at_most))
        wanted = " and ".join(f"{word} {self._shown(bound)}" for word, bound in bounds if math.isfinite(bound))
        remarks = "; ".join(filter(None, (wanted, self.detail)))
        line = f"{'ok    ' if self.holds else 'MISSED'}  {self.name}: {self._shown(self.value)}"
        return f"{line} ({remarks})" if remarks else line


def report(figures: Iterable[Figure]) -> int:
    """Prints each as it comes, and returns the exit code."""
    missed = 0
    for figure in figures:
        print(figure, flush=True)
        missed += not figure.holds
    return int(missed > 0)
