"""The names of `isaaclab.benchmark.metrics`, less those that read TensorBoard logs."""

from isaaclab_bench.measure.aggregates import ema, mean_std, mean_std_peak
from isaaclab_bench.measure.episodes import (
    SUCCESS_RATE_LOG_TAGS,
    SuccessRateTracker,
    check_convergence,
    get_success_rate_log,
    success_rate_step_value,
)

__all__ = [
    "SUCCESS_RATE_LOG_TAGS",
    "SuccessRateTracker",
    "check_convergence",
    "ema",
    "get_success_rate_log",
    "mean_std",
    "mean_std_peak",
    "success_rate_step_value",
]
