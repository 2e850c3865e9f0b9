"""Makes a phase fit strict JSON."""

from __future__ import annotations

import copy
from typing import Any, TypeVar

from isaaclab_bench.measure.phases import TestPhase
from isaaclab_bench.measure.plain import plain
from isaaclab_bench.measure.records import DictMetadata, Measurement, MetadataBase
from isaaclab_bench.schema.non_finite import is_non_finite, spelling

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
