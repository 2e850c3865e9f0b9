"""The name of `isaaclab.benchmark.profiling`."""

from isaaclab_bench.measure.profiling import parse_cprofile_stats

__all__ = ["parse_cprofile_stats"]
