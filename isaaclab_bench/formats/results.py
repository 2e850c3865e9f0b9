"""The input of the formatters."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from isaaclab_bench.formats.records import Measurement, MetadataBase, StringMetadata, TestPhase, metadata_record
from isaaclab_bench.schema import BenchmarkBundle

INFO_PHASE = "benchmark_info"
NON_FINITE = "non_finite"  # The name of the metadata that lists each NaN and infinity.


class FlatResult:
    """Holds phases of named records in order of first use, and the bundle if there is one."""

    def __init__(self, workflow_name: str, started: datetime, info: Mapping[str, Any] | None = None) -> None:
        self.workflow_name = workflow_name
        self.phases: dict[str, TestPhase] = {}
        self.bundle: BenchmarkBundle | None = None
        # Isaac Lab's files name the workflow twice here, and hold local time without a zone.
        facts = {"workflow_name": workflow_name, "timestamp": started.astimezone().replace(tzinfo=None).isoformat()}
        self.add_facts({**facts, **(info or {})})

    def add_facts(self, facts: Mapping[str, Any]) -> None:
        """Describe the whole run. A fact that is None is left out."""
        self.add(INFO_PHASE, metadata=[metadata_record(name, data) for name, data in facts.items() if data is not None])

    def add(self, phase: str, measurements: Iterable[Measurement] = (), metadata: Iterable[MetadataBase] = ()) -> None:
        if phase not in self.phases:
            header: list[MetadataBase] = [
                StringMetadata("phase", phase),
                StringMetadata("workflow_name", self.workflow_name),
            ]
            self.phases[phase] = TestPhase(phase, [], header)
        self.phases[phase].measurements += measurements
        self.phases[phase].metadata += metadata

    def remove(self, measurements: Iterable[Measurement]) -> None:
        """Remove these records by identity, so that equal ones stay."""
        unwanted = set(map(id, measurements))
        for phase in self.phases.values():
            phase.measurements = [row for row in phase.measurements if id(row) not in unwanted]

    def copy(self) -> FlatResult:
        """Return a copy that can grow without changing this result."""
        copied = copy.copy(self)
        copied.phases = {
            name: TestPhase(name, list(phase.measurements), list(phase.metadata)) for name, phase in self.phases.items()
        }
        return copied
