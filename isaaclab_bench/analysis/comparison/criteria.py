"""Which metrics are compared, which of them decide, and what may differ between the sides."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from isaaclab_bench.errors import UsageError, did_you_mean
from isaaclab_bench.schema.workload import FIELDS, HARDWARE


@dataclass(frozen=True)
class Measure:
    label: str
    unit: str
    higher_is_better: bool
    option: str | None = None
    """The name under which a user makes it decide."""


MEASURES = {
    "total_fps": Measure("Total FPS", "frames/s", True),
    "collection_fps": Measure("Collection FPS", "frames/s", True),
    "startup_time_s": Measure("Startup", "s", False, "startup"),
    "ram_peak_gb": Measure("RAM, peak", "GiB", False, "memory"),
    "gpu_mem_peak_gb": Measure("GPU memory, peak", "GiB", False, "memory"),
    "reward": Measure("Episode return", "", True, "reward"),
    "time_to_success_s": Measure("Time to success", "s", False, "time_to_success"),
}
OPTION_THRESHOLDS = {"memory": 0.10, "startup": 0.10, "reward": 0.10, "time_to_success": 0.20}

_NEVER_ALLOWED = ("kind", "measurement_mode", "timing")
# A backend is chosen through presets, and brings its own settings.
_IMPLIED = {
    "hardware": HARDWARE,
    "physics_backend": ("physics_backend", "presets", "engine_settings"),
    "rendering_backend": ("rendering_backend", "presets", "engine_settings"),
}
ALLOWABLE = (*(name for name in FIELDS if name not in _NEVER_ALLOWED), "hardware")

Metrics = Iterable[str] | Mapping[str, float | None]


@dataclass(frozen=True)
class Criterion:
    name: str
    measure: Measure
    threshold: float
    decides: bool


def checked_threshold(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise UsageError(f"{name} must be a fraction between 0 and 1, such as 0.05 for 5%, not {value!r}.")
    return float(value)


def _names(given: Iterable[str], known: Iterable[str], complaint: str) -> list[str]:
    names, known = [given] if isinstance(given, str) else list(given), list(known)
    for name in names:
        if name not in known:
            raise UsageError(f"{complaint} {name!r}.{did_you_mean(str(name), known)} Choose from {', '.join(known)}.")
    return names


class Criteria:
    def __init__(self, threshold: float, metrics: Metrics = (), allow_different: Iterable[str] = ()) -> None:
        self.threshold = checked_threshold("threshold", threshold)
        self._deciding = {}
        for name in _names(metrics, OPTION_THRESHOLDS, "There is no metric"):
            given = metrics[name] if isinstance(metrics, Mapping) else None
            self._deciding[name] = OPTION_THRESHOLDS[name] if given is None else checked_threshold(name, given)
        allowed = _names(allow_different, ALLOWABLE, "The sides cannot be allowed to differ in")
        self.allowed = frozenset(field for name in allowed for field in _IMPLIED.get(name, (name,)))

    def absent_from(self, names: Iterable[str]) -> list[str]:
        """The options that were asked to count, and that none of these metrics belongs to."""
        present = {MEASURES[name].option for name in names if name in MEASURES}
        return [option for option in self._deciding if option not in present]

    def for_metrics(self, names: Iterable[str]) -> Iterator[Criterion]:
        """The first name is the headline figure."""
        for index, name in enumerate(names):
            measure = MEASURES.get(name)
            if name.startswith("phase_"):
                yield Criterion(name, Measure(name[len("phase_") : -len("_s")], "s", False), self.threshold, False)
            elif measure and not index:
                yield Criterion(name, measure, self._deciding.get(measure.option or "", self.threshold), True)
            elif measure:
                threshold = (OPTION_THRESHOLDS | self._deciding).get(measure.option or "", self.threshold)
                yield Criterion(name, measure, threshold, measure.option in self._deciding)
