"""Finds the imported runs that another file holds too. A flat file has no id, so its times must tell."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from isaaclab_bench.schema.models.bundles import BenchmarkBundle, StartupBundle
from isaaclab_bench.schema.models.fields import instant
from isaaclab_bench.schema.storage.flat.importing import WORKFLOW_NAME
from isaaclab_bench.schema.storage.flat.rows import SCRIPTS, SHAPES

_BUNDLE, _SCRIPT, _ROWS_OF_A_BUNDLE = range(3)
_ANY_ZONE = timedelta(hours=15)  # A flat file holds local time.


def is_imported(bundle: BenchmarkBundle) -> bool:
    return bool(bundle.evidence and bundle.evidence.source and bundle.evidence.source.shape in SHAPES)


@dataclass(frozen=True)
class Trace:
    """What every file of one run agrees on, and how much this one says."""

    key: Hashable
    started: datetime
    timed_s: float
    origin: int
    """Each origin can be made from those before it, with a loss."""
    lacks_series: bool

    def is_same_run(self, other: Trace) -> bool:
        """`other` has the same key. Two that were never imported have ids, which tell more."""
        if self.origin < other.origin:
            return other.is_same_run(self)
        if self.origin == other.origin:
            return (
                self.origin != _BUNDLE and self.started == other.started and math.isclose(self.timed_s, other.timed_s)
            )
        # A draft bundle's time comes from whole rates, and a run without a rate has no row for its time.
        tolerance = 1e-3 if self.origin == _SCRIPT else 1e-9
        agrees = not self.timed_s or math.isclose(self.timed_s, other.timed_s, rel_tol=tolerance)
        return agrees and abs(self.started - other.started) <= _ANY_ZONE


def trace_of(bundle: BenchmarkBundle) -> Trace:
    started, timed_s, launch = instant(bundle.run.start_time_utc), 0.0, (0.0, 0.0)
    if not isinstance(bundle, StartupBundle):
        startup, timed_s = bundle.runtime.startup_time_s, bundle.runtime.total_wall_time_s
        launch = startup.app_launch, startup.env_creation
    # Launch times are in nanoseconds, and no two runs share them. A run that died earlier has only its start.
    mark = tuple(f"{seconds:.11g}" for seconds in launch) if any(launch) else (started.second, started.microsecond)
    origin, source = _BUNDLE, bundle.evidence and bundle.evidence.source
    if is_imported(bundle):
        origin = _SCRIPT if (bundle.extra or {}).get(WORKFLOW_NAME) in SCRIPTS else _ROWS_OF_A_BUNDLE
    key = (bundle.kind, bundle.run.task, mark)
    return Trace(key, started, timed_s, origin, lacks_series=bool(source and source.shape == "omniperf"))


def also_among(traces: Sequence[Trace], others: Sequence[Trace]) -> list[bool]:
    """Say for each run whether `others` hold it too, where one of the two was imported."""
    alike: dict[Hashable, list[Trace]] = {}
    for other in others if any(each.origin != _BUNDLE for each in (*traces, *others)) else ():
        alike.setdefault(other.key, []).append(other)
    return [any(map(trace.is_same_run, alike.get(trace.key, ()))) for trace in traces]


def copies_among(traces: Sequence[Trace], stored: int = 0) -> set[int]:
    """Return the places of the imported runs that another holds too, with at least as much.

    Among runs of one origin, the first `stored` take precedence.
    """
    order = sorted(range(len(traces)), key=lambda at: (traces[at].origin, at >= stored, traces[at].lacks_series))
    kept: dict[Hashable, list[Trace]] = {}
    copies = set()
    for at in order:
        trace = traces[at]
        if trace.origin != _BUNDLE and any(map(trace.is_same_run, kept.get(trace.key, ()))):
            copies.add(at)
        else:
            kept.setdefault(trace.key, []).append(trace)
    return copies
