"""What counts as a working policy in a training run."""

from __future__ import annotations

from isaaclab_bench.measure.episodes import DEFAULT_THRESHOLD, DEFAULT_WINDOW, SuccessRateTracker
from isaaclab_bench.options.requests import BenchmarkTrainingRequest


def tracker_for(request: BenchmarkTrainingRequest) -> SuccessRateTracker:
    """The probe supplies its values, so it counts no steps."""
    threshold = DEFAULT_THRESHOLD if request.success_threshold is None else request.success_threshold
    return SuccessRateTracker(threshold, request.success_window or DEFAULT_WINDOW, num_steps_per_env=0)
