"""The names of `isaaclab.benchmark.interfaces`."""

from isaaclab_bench.formats.records import MeasurementData
from isaaclab_bench.recorders.base import MeasurementDataRecorder

__all__ = ["MeasurementData", "MeasurementDataRecorder"]
