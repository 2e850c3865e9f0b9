"""The contract between a recorder and the benchmark that owns it."""

from __future__ import annotations

from isaaclab_bench.measure.records import MeasurementData

__all__ = ["MeasurementData", "MeasurementDataRecorder"]


class MeasurementDataRecorder:
    """A recorder with nothing to report. Subclasses override what they need."""

    def update(self) -> None:
        """Take one sample. A recorder of fixed facts has none to take."""

    def get_data(self) -> MeasurementData:
        """The rows for all samples so far."""
        return MeasurementData()
