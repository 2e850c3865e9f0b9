"""The flat JSON shapes."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable, Iterator
from typing import Any

from isaaclab_bench._text import printable
from isaaclab_bench.formats.names import phase_file_parts
from isaaclab_bench.formats.report import Report
from isaaclab_bench.formats.strict import strict_phase
from isaaclab_bench.measure.phases import TestPhase
from isaaclab_bench.measure.records import (
    BooleanMeasurement,
    DictMeasurement,
    ListMeasurement,
    SingleMeasurement,
    StatisticalMeasurement,
)

_log = logging.getLogger(__name__)


def json_text(value: Any) -> str:
    return json.dumps(value, indent=4, allow_nan=False)


def phase_records(workflow_name: str, phases: Iterable[TestPhase]) -> list[dict[str, Any]]:
    """Every record of every phase, each named after its workflow and phase."""

    def named(phase: TestPhase, records: Iterable[Any]) -> list[dict[str, Any]]:
        return [{**vars(record), "name": f"{workflow_name} {phase.phase_name} {record.name}"} for record in records]

    return [
        {
            "phase_name": phase.phase_name,
            "measurements": named(phase, phase.measurements),
            "metadata": named(phase, phase.metadata),
        }
        for phase in map(strict_phase, phases)
    ]


def _named_values(phase: TestPhase) -> Iterator[tuple[str, Any]]:
    for fact in phase.metadata:
        yield fact.name, getattr(fact, "data", None)
    for row in phase.measurements:
        if isinstance(row, SingleMeasurement | DictMeasurement):
            yield row.name, row.value
        elif isinstance(row, BooleanMeasurement):
            yield row.name, row.bvalue
        elif isinstance(row, StatisticalMeasurement):
            yield from ((f"{row.name}_{part}", getattr(row, part)) for part in ("mean", "std", "n"))


def kpis(phase: TestPhase) -> dict[str, Any]:
    """A phase as one object, less its lists. A repeated name holds its last value, and `NAME #1`... the earlier."""
    values: dict[str, list[Any]] = {}
    for name, value in _named_values(strict_phase(phase)):
        values.setdefault(name, []).append(value)
    flat = {name: repeats[-1] for name, repeats in values.items()}
    for name, repeats in values.items():
        if any(value != repeats[-1] for value in repeats):
            for number, value in enumerate(repeats[:-1], start=1):
                key = f"{name} #{number}"
                while key in flat:
                    key += "#"
                flat[key] = value
    return flat


def name_lists_left_out(format_name: str, phases: Iterable[TestPhase]) -> None:
    """Warn of what `kpis` has no place for."""
    lists = [
        f"{row.name!r} ({printable(phase.phase_name)})"
        for phase in phases
        for row in phase.measurements
        if isinstance(row, ListMeasurement)
    ]
    if lists:
        _log.warning(
            "%s files hold no lists, and leave out %s. The json format has them.", format_name, ", ".join(lists)
        )


def phase_list(report: Report) -> str:
    return json_text(phase_records(report.workflow_name, report.phases.values()))


def omniperf(report: Report) -> str:
    name_lists_left_out("omniperf", report.phases.values())
    return json_text({name: kpis(phase) for name, phase in report.phases.items()})


def osmo(report: Report) -> dict[str, str]:
    """The text of each phase's file, by what its name adds to the stem."""
    name_lists_left_out("osmo", report.phases.values())
    suffixes = [f"_{part}" for part in phase_file_parts(report.phases)] if len(report.phases) > 1 else [""]
    return {suffix: json_text(kpis(phase)) for suffix, phase in zip(suffixes, report.phases.values(), strict=True)}
