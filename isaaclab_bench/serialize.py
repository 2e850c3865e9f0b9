"""The name of `isaaclab.benchmark.serialize`."""

from isaaclab_bench.schema import write_bundle_file

__all__ = ["write_bundle_file"]
