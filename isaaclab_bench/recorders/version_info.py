"""Isaac Lab's version recorder."""

from __future__ import annotations

from typing import Any

from isaaclab_bench.measure.records import MeasurementData
from isaaclab_bench.recorders import rows
from isaaclab_bench.recorders.base import MeasurementDataRecorder
from isaaclab_bench.recorders.loaded import loaded_versions
from isaaclab_bench.recorders.versions import isaaclab_checkout, versions_at


class VersionInfoRecorder(MeasurementDataRecorder):
    """Software versions and the state of Isaac Lab's checkout, as they were at construction."""

    def __init__(self) -> None:
        checkout = isaaclab_checkout()
        self._versions = rows.version_table(*versions_at(checkout, loaded_versions()))
        self._checkout = rows.checkout_table(checkout)

    def get_initial_data(self) -> dict[str, Any]:
        return {"version_metadata": dict(self._versions), "dev": dict(self._checkout)}

    def get_runtime_data(self) -> dict[str, Any]:
        return {}

    def get_data(self) -> MeasurementData:
        return MeasurementData(metadata=rows.version_metadata(self._versions, self._checkout))
