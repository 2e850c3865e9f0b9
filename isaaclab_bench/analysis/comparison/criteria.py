"""Which metrics are compared, which of them decide, and what may differ between the sides."""

from __future__ import annotations

import numbers
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from isaaclab_bench.analysis.ab_tests import AbPlace
from isaaclab_bench.analysis.runs import Run
from isaaclab_bench.errors import UsageError, did_you_mean
from isaaclab_bench.schema.metrics import EXTRA_PREFIX, METRICS, Metric, extra_metric, headline_metric, metric_named
from isaaclab_bench.schema.workload import FIELDS, HARDWARE, PARALLELISM

DEFAULT_THRESHOLD = 0.05

# The last part of a key in `extra` is often a unit, which tells whether more is better.
_BETTER_BY_UNIT: dict[str, Literal["higher", "lower"]] = {
    **dict.fromkeys(("fps", "hz", "per_s"), "higher"),
    **dict.fromkeys(("s", "ms", "us", "ns", "bytes", "kb", "mb", "gb"), "lower"),
}
_NEVER_ALLOWED = ("kind", "measurement_mode", "timing")
# What follows from a difference is allowed with it. A backend is chosen through presets, and brings its own settings.
_IMPLIED = {
    "hardware": (*HARDWARE, *PARALLELISM),
    **dict.fromkeys(("physics_backend", "rendering_backend"), ("presets", "engine_settings", "frame")),
    **dict.fromkeys(("presets", "overrides", "engine_settings"), ("frame",)),
    **dict.fromkeys(("cpu", "cores"), PARALLELISM),
    **dict.fromkeys(("world_size", "rl_library"), ("threads",)),
    "task": ("frame", "threads"),
}
MIXED_VERSIONS = "versions"
ALLOWABLE = (*(name for name in FIELDS if name not in _NEVER_ALLOWED), "hardware", MIXED_VERSIONS)

Metrics = Iterable[str] | Mapping[str, float | None]


@dataclass(frozen=True)
class Criterion:
    metric: Metric
    threshold: float
    decides: bool


def check_threshold(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise UsageError(f"{name} must be a fraction between 0 and 1, such as 0.05 for 5%, not {value!r}.", field=name)
    return float(value)


def _listed(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _require_known(name: str, known: Sequence[str], complaint: str, field: str) -> None:
    if name not in known:
        message = f"{complaint} {name!r}.{did_you_mean(str(name), known)} Choose from {', '.join(known)}."
        raise UsageError(message, field=field)


def _metric_choices() -> dict[str, list[Metric]]:
    """Return the rows of the table that each name of `--metric` makes decide."""
    choices: dict[str, list[Metric]] = {}
    for metric in METRICS.values():
        for name in filter(None, (metric.alias, metric.name)) if metric.better else ():
            choices.setdefault(name, []).append(metric)
    return choices


def _extra(name: str) -> Metric:
    """Read `extra.KEY`, `extra.KEY:higher` or `extra.KEY:lower`."""
    key = name.removeprefix(EXTRA_PREFIX)
    for stated in ("higher", "lower"):
        if key.endswith(f":{stated}"):
            return extra_metric(key.removesuffix(f":{stated}"), stated)
    for unit, better in _BETTER_BY_UNIT.items():
        if f"_{key.lower()}".endswith(f"_{unit}"):
            return extra_metric(key, better)
    name = name.partition(":")[0]
    raise UsageError(f"Say which way is better for {name}: write {name}:higher or {name}:lower.", field="metrics")


def _metrics_named(name: str) -> list[Metric]:
    if isinstance(name, str) and name.startswith(EXTRA_PREFIX):
        return [_extra(name)]
    if isinstance(name, str) and name.startswith("phase_") and (phase := metric_named(name)):
        return [phase]
    _require_known(name, [*_metric_choices(), "phase_NAME_s", f"{EXTRA_PREFIX}KEY"], "There is no metric", "metrics")
    return _metric_choices()[name]


class Criteria:
    def __init__(self, threshold: float | None, metrics: Metrics = (), allow_different: Iterable[str] = ()) -> None:
        self.threshold = DEFAULT_THRESHOLD if threshold is None else check_threshold("threshold", threshold)
        self.has_threshold = threshold is not None
        self._asked = {name: _metrics_named(name) for name in _listed(metrics)}
        self.metrics: dict[str, float | None] = {}
        self._deciding: dict[str, Criterion] = {}
        for name, rows in self._asked.items():
            given = metrics[name] if isinstance(metrics, Mapping) else None
            self.metrics[name] = None if given is None else check_threshold(name, given)
            for metric in rows:
                own = self.metrics[name] or metric.threshold or self.threshold
                self._deciding[metric.name] = Criterion(metric, own, decides=True)
        allowed = _listed(allow_different)
        for name in allowed:
            _require_known(name, ALLOWABLE, "The sides cannot be allowed to differ in", "allow_different")
        self.allowed = frozenset(field for name in allowed for field in (name, *_IMPLIED.get(name, ())))

    def or_those_of(self, place: AbPlace) -> Criteria:
        """Return these, with what an A/B test was judged by in place of what was not given."""
        threshold = self.threshold if self.has_threshold else place.threshold
        return Criteria(threshold, self.metrics or place.metrics)

    @property
    def deciding(self) -> list[str]:
        """These metrics count beside the headline figure."""
        return list(self._deciding)

    def alone(self, kind: str) -> list[Criterion]:
        """Return what was named, or else the headline figure, for a question that is about one thing."""
        return list(self._deciding.values()) or [Criterion(headline_metric(kind), self.threshold, decides=True)]

    def _named_by_files(self) -> list[str]:
        return [name for name in self._deciding if name not in METRICS]

    def require_present(self, runs: Sequence[Run]) -> None:
        """Refuse a phase or a key of `extra` that no run has, since a gate on a misspelt one would always pass."""
        completed = [run for run in runs if run.status == "completed"]
        known = {name for run in completed for name in run.further}
        for name in self._named_by_files() if completed else ():
            if name not in known:
                raise UsageError(f"No run has a number at {name}.{did_you_mean(name, known)}", field="metrics")

    def absent_from(self, names: Collection[str]) -> list[str]:
        """Return what was asked to count, and is none of these metrics."""
        return [asked for asked, rows in self._asked.items() if not any(metric.name in names for metric in rows)]

    def is_named(self, metric: str) -> bool:
        """Say whether it was asked for by its own name, and not by one that covers several."""
        return metric in self._asked

    def for_runs(self, runs: Sequence[Run]) -> Iterator[Criterion]:
        """Yield the headline figure first. What no run measured is left out, unless the verdict was to rest on it."""
        names = [*dict.fromkeys(name for run in runs for name in run.metrics)]
        names += [
            name for name in self._named_by_files() if name not in names and any(name in run.further for run in runs)
        ]
        for index, name in enumerate(names):
            if name in self._deciding:
                yield self._deciding[name]
            elif (metric := metric_named(name)) and not index:
                yield Criterion(metric, self.threshold, decides=True)
            elif metric and metric.better and any(run.value(name) is not None for run in runs):
                yield Criterion(metric, metric.threshold or self.threshold, decides=False)
