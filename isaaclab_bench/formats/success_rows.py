"""The three rows on which Isaac Lab's success gates rest."""

from __future__ import annotations

from isaaclab_bench.measure.records import Measurement, SingleMeasurement
from isaaclab_bench.schema import TrainingBundle

_NEVER = -1


def success_rows(bundle: TrainingBundle) -> list[Measurement]:
    """None for a task that reports no success, or for a bundle that does not say what counted as success."""
    training = bundle.evidence.training if bundle.evidence else None
    if training is None or (target := training.target) is None:
        return []
    rows: list[Measurement] = []
    if bundle.success_rate is not None:
        rows.append(SingleMeasurement("Success Rate (tail mean)", round(bundle.success_rate, 4), "float"))
    if (passed := target.holds_at_end) is not None:
        iteration = target.iteration if passed and target.iteration is not None else _NEVER
        rows.append(SingleMeasurement("Success Converged At Iter", iteration, "int"))
        rows.append(SingleMeasurement("Success Passed", int(passed), "bool"))
    return rows
