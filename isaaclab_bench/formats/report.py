"""What the formatters are given."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from isaaclab_bench.measure.phases import TestPhase
from isaaclab_bench.measure.records import Measurement, MetadataBase, StringMetadata, metadata_record
from isaaclab_bench.schema import BenchmarkBundle

INFO_PHASE = "benchmark_info"


class Report:
    """Phases of named records in order of first use, and the bundle if there is one."""

    def __init__(self, workflow_name: str, started: datetime, info: Mapping[str, Any] | None = None) -> None:
        self.workflow_name = workflow_name
        self.phases: dict[str, TestPhase] = {}
        self.bundle: BenchmarkBundle | None = None
        # Isaac Lab's files name the workflow twice here, and hold local time without a zone.
        facts = {"workflow_name": workflow_name, "timestamp": started.astimezone().replace(tzinfo=None).isoformat()}
        records = (
            metadata_record(name, value) for name, value in {**facts, **(info or {})}.items() if value is not None
        )
        self.add(INFO_PHASE, metadata=records)

    def add(self, phase: str, measurements: Iterable[Measurement] = (), metadata: Iterable[MetadataBase] = ()) -> None:
        if phase not in self.phases:
            header: list[MetadataBase] = [
                StringMetadata("phase", phase),
                StringMetadata("workflow_name", self.workflow_name),
            ]
            self.phases[phase] = TestPhase(phase, [], header)
        self.phases[phase].measurements += measurements
        self.phases[phase].metadata += metadata
