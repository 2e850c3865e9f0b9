"""Checks the records that users give to any producer class, and tells them which files were written."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from isaaclab_bench._text import printable
from isaaclab_bench.errors import UsageError
from isaaclab_bench.formats.formatters import Written
from isaaclab_bench.formats.records import (
    MEASUREMENT_TYPES,
    METADATA_TYPES,
    Measurement,
    MetadataBase,
    TestPhase,
    plain,
)

_log = logging.getLogger(__name__)

_NUMBER = (int, float)
_FIELD_TYPES: dict[str, dict[str, tuple[type, ...]]] = {
    "StatisticalMeasurement": {"mean": _NUMBER, "std": _NUMBER, "n": _NUMBER},
    "BooleanMeasurement": {"bvalue": (int,)},
    "DictMeasurement": {"value": (dict,)},
    "ListMeasurement": {"value": (list,)},
}


class OutputError(RuntimeError):
    """Some files could not be written. `output_paths` lists those that were."""

    def __init__(self, message: str, output_paths: tuple[Path, ...] = ()) -> None:
        super().__init__(message)
        self.output_paths = output_paths


def _checked(record: Any, kinds: Iterable[type], noun: str) -> Any:
    # By class name, so that the records of Isaac Lab and Isaac Sim pass too.
    by_name = {kind.__name__: kind for kind in kinds}
    kind = next((by_name[base.__name__] for base in type(record).__mro__ if base.__name__ in by_name), None)
    if kind is None:
        raise UsageError(f"{printable(repr(record))} is not {noun}. Use one of {', '.join(by_name)}.")
    if not isinstance(record, kind):
        fields = (field.name for field in dataclasses.fields(kind))
        record = kind(**{name: getattr(record, name) for name in fields if hasattr(record, name)})
    if not isinstance(record.name, str):
        raise UsageError(f"The name of a {kind.__name__} must be a string, not {record.name!r}.")
    try:
        values = plain(vars(record))
    except TypeError as error:
        raise UsageError(f"{record.name!r} cannot be written: {error}.") from None
    for field, types in _FIELD_TYPES.get(kind.__name__, {}).items():
        if not isinstance(values[field], (*types, type(None))):
            raise UsageError(f"The {field} of {record.name!r} cannot be a {type(values[field]).__name__}.")
    return record


def _as_iterable(given: Any) -> Iterable[Any]:
    if given is None:
        return ()
    return given if isinstance(given, Iterable) and not isinstance(given, str | Mapping) else (given,)


def checked_measurements(given: Any) -> list[Measurement]:
    """Return None, one record or several as a list. What cannot be written raises now, and not after the work."""
    return [_checked(record, MEASUREMENT_TYPES.values(), "a measurement") for record in _as_iterable(given)]


def checked_metadata(given: Any) -> list[MetadataBase]:
    return [_checked(record, METADATA_TYPES.values(), "metadata") for record in _as_iterable(given)]


def checked_phase_name(name: Any) -> str:
    if not isinstance(name, str) or not name:
        raise UsageError(f"A phase's name must be a string that is not empty, not {name!r}.")
    return name


def workflow_records(workflow_metadata: Mapping[str, Any] | None) -> list[MetadataBase]:
    """Build the records of `{"metadata": [{"name": ..., "data": ...}, ...]}`."""
    if not workflow_metadata:
        return []
    if unread := [key for key in workflow_metadata if key != "metadata"]:
        _log.warning("Only the 'metadata' list of workflow_metadata is read, not %s.", ", ".join(map(repr, unread)))
    return checked_metadata(TestPhase.metadata_from_dict({"metadata": workflow_metadata.get("metadata", [])}))


def print_paths(written: Written) -> tuple[Path, ...]:
    """Print each path. Raises `OutputError` if any file is missing."""
    for path in written.paths:
        print(f"Results written to: {printable(path)}")
    if written.failures:
        raise OutputError(" ".join(written.failures), written.paths)
    return written.paths
