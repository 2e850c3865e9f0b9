"""Series in, a bundle's aggregates out, with a reason for each number that was not measured."""

from __future__ import annotations

from isaaclab_bench.machine.memory import GIB
from isaaclab_bench.measure.statistics import RunningStats
from isaaclab_bench.schema.models.measured import MeanStd


def _in_gib(series: RunningStats, peak: float | None = None) -> MeanStd:
    return MeanStd(mean=series.mean / GIB, std=series.std / GIB, peak=(series.peak if peak is None else peak) / GIB)


class Summary:
    """Each method takes the JSON Pointer at which its result will stand."""

    def __init__(self) -> None:
        self.unmeasured: dict[str, str] = {}

    def percent(self, pointer: str, series: RunningStats, why_empty: str) -> MeanStd:
        self._mark(pointer, series, why_empty)
        return MeanStd(mean=series.mean, std=series.std)

    def gib(self, pointer: str, series: RunningStats, why_empty: str, peak: float | None = None) -> MeanStd:
        self._mark(pointer, series, why_empty)
        return _in_gib(series, peak)

    def optional_gib(self, pointer: str, series: RunningStats, why_empty: str) -> MeanStd | None:
        self._mark(pointer, series, why_empty)
        return _in_gib(series) if series.n else None

    def mark_deviation(self, pointer: str, samples: int) -> None:
        if samples < 2:
            self.unmeasured[f"{pointer}/std"] = "A deviation needs two samples, and the window gave fewer."

    def _mark(self, pointer: str, series: RunningStats, why_empty: str) -> None:
        if series.n:
            self.mark_deviation(pointer, series.n)
        else:
            self.unmeasured[pointer] = why_empty
