"""The `isaaclab-bench` command: parse arguments, show progress, print results, choose the exit code."""

from isaaclab_bench.cli.dispatch import main

__all__ = ["main"]
