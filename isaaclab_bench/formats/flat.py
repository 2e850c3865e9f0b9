"""The flat JSON shapes."""

from __future__ import annotations

import json
from typing import Any

from isaaclab_bench.formats.report import Report


def _text(value: Any) -> str:
    return json.dumps(value, indent=4, allow_nan=False)


def phase_list(report: Report) -> str:
    """Every record of every phase, each named after its workflow and phase."""

    def named(phase: str, record: Any) -> dict[str, Any]:
        return {**vars(record), "name": f"{report.workflow_name} {phase} {record.name}"}

    return _text(
        [
            {
                "phase_name": name,
                "measurements": [named(name, record) for record in phase.measurements],
                "metadata": [named(name, record) for record in phase.metadata],
            }
            for name, phase in report.phases.items()
        ]
    )
