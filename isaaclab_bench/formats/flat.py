"""The flat formats, as strict JSON."""

from __future__ import annotations

import copy
import itertools
import json
import logging
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from isaaclab_bench._text import printable
from isaaclab_bench.formats.records import (
    BooleanMeasurement,
    DictMeasurement,
    DictMetadata,
    ListMeasurement,
    Measurement,
    MetadataBase,
    SingleMeasurement,
    StatisticalMeasurement,
    TestPhase,
    plain,
)
from isaaclab_bench.formats.results import FlatResult
from isaaclab_bench.schema.unmeasured import is_non_finite, spelling

NON_FINITE = "non_finite"
_VALUE_FIELDS = ("value", "data")

_Record = TypeVar("_Record", Measurement, MetadataBase)


def _finite(value: Any, place: str, found: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item, f"{place}/{key}", found) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item, f"{place}/{index}", found) for index, item in enumerate(value)]
    if is_non_finite(value):
        found[place] = spelling(value)
        return None
    return value


def _strict_record(record: _Record, found: dict[str, str]) -> _Record:
    strict = copy.copy(record)
    for field, value in vars(record).items():
        place = record.name if field in _VALUE_FIELDS else f"{record.name}/{field}"
        try:
            setattr(strict, field, _finite(plain(value), place, found))
        except TypeError as error:
            raise ValueError(f"{record.name!r} cannot be written: {error}") from None
    return strict


def strict_phase(phase: TestPhase) -> TestPhase:
    """A copy with plain values. NaN and infinities become None, and the metadata `non_finite` says what each was."""
    found: dict[str, str] = {}
    measurements = [_strict_record(record, found) for record in phase.measurements]
    metadata = [_strict_record(record, found) for record in phase.metadata]
    if found:
        metadata.append(DictMetadata(NON_FINITE, found))
    return TestPhase(phase.phase_name, measurements, metadata)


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


def phase_list(report: FlatResult) -> str:
    return json_text(phase_records(report.workflow_name, report.phases.values()))


def omniperf(report: FlatResult) -> str:
    name_lists_left_out("omniperf", report.phases.values())
    return json_text({name: kpis(phase) for name, phase in report.phases.items()})


def osmo(report: FlatResult) -> dict[str, str]:
    """The text of each phase's file, by what its name adds to the stem."""
    name_lists_left_out("osmo", report.phases.values())
    suffixes = [f"_{part}" for part in phase_file_parts(report.phases)] if len(report.phases) > 1 else [""]
    return {suffix: json_text(kpis(phase)) for suffix, phase in zip(suffixes, report.phases.values(), strict=True)}


def phase_file_parts(phase_names: Iterable[str]) -> list[str]:
    """A distinct piece of a file name for each phase: its name, less what some file system refuses."""
    parts: dict[str, str] = {}
    for name in phase_names:
        safe = re.sub(r'[\x00-\x1f/\\:*?"<>|\ud800-\udfff]', "_", name).encode()[:80].decode(errors="ignore")
        candidates = itertools.chain([safe], (f"{safe}_{number}" for number in itertools.count(2)))
        part = next(part for part in candidates if part.casefold() not in parts)
        parts[part.casefold()] = part
    return list(parts.values())
