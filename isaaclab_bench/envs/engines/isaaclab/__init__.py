"""Isaac Lab: the engine, its presets, its launcher and its backends."""

from isaaclab_bench.envs.engines.isaaclab.engine import IsaacLabEngine

__all__ = ["IsaacLabEngine"]
