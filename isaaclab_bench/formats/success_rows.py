"""The three rows on which Isaac Lab's success gates rest."""

from __future__ import annotations

from isaaclab_bench.measure.records import Measurement, SingleMeasurement
from isaaclab_bench.measure.success import SuccessRateTracker
from isaaclab_bench.schema import Target, TrainingBundle

_NEVER = -1


def _works_at_the_end(bundle: TrainingBundle, target: Target) -> bool | None:
    """Whether the last window passes, since a policy can reach its target and then lose it. None if that is unknown."""
    if target.iteration is None:
        return False
    if target.iteration == bundle.runtime.iterations_completed:
        return True
    curve = bundle.learning.success_rate
    if curve and curve.series_per_iter is not None and target.window:
        tracker = SuccessRateTracker(target.threshold, target.window, 0)
        tracker.history = [value for value in curve.series_per_iter if value is not None]
        return tracker.converged
    return False if bundle.success_rate is not None and bundle.success_rate < target.threshold else None


def success_rows(bundle: TrainingBundle) -> list[Measurement]:
    """None for a task that reports no success, or for a bundle that does not say what counted as success."""
    training = bundle.evidence.training if bundle.evidence else None
    if training is None or (target := training.target) is None:
        return []
    rows: list[Measurement] = []
    if bundle.success_rate is not None:
        rows.append(SingleMeasurement("Success Rate (tail mean)", round(bundle.success_rate, 4), "float"))
    if (passed := _works_at_the_end(bundle, target)) is not None:
        iteration = target.iteration if passed and target.iteration is not None else _NEVER
        rows.append(SingleMeasurement("Success Converged At Iter", iteration, "int"))
        rows.append(SingleMeasurement("Success Passed", int(passed), "bool"))
    return rows
