"""Isaac Lab's records: named values with units, grouped in phases. Recorders make them, and formatters write them."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from isaaclab_bench._text import printable

_log = logging.getLogger(__name__)


@dataclass
class Measurement:
    """The base class of measured values."""

    name: str


@dataclass
class SingleMeasurement(Measurement):
    value: float | int | str
    unit: str
    type: str = "single"


@dataclass
class StatisticalMeasurement(Measurement):
    """The mean and sample standard deviation of `n` samples."""

    mean: float
    std: float
    n: int
    unit: str
    type: str = "statistical"


@dataclass
class BooleanMeasurement(Measurement):
    bvalue: bool
    type: str = "boolean"


@dataclass
class DictMeasurement(Measurement):
    value: dict[Any, Any]
    type: str = "dict"


@dataclass(repr=False)
class ListMeasurement(Measurement):
    value: list[Any]
    type: str = "list"

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r}, length={len(self.value)})"


@dataclass
class MetadataBase:
    """The base class of facts that describe a measurement."""

    name: str


@dataclass
class StringMetadata(MetadataBase):
    data: str | None
    type: str = "string"


@dataclass
class IntMetadata(MetadataBase):
    data: int
    type: str = "int"


@dataclass
class FloatMetadata(MetadataBase):
    data: float
    type: str = "float"


@dataclass
class DictMetadata(MetadataBase):
    data: dict[Any, Any]
    type: str = "dict"


MEASUREMENT_TYPES: dict[str, type[Measurement]] = {
    kind.type: kind
    for kind in (SingleMeasurement, StatisticalMeasurement, BooleanMeasurement, DictMeasurement, ListMeasurement)
}
METADATA_TYPES: dict[str, type[MetadataBase]] = {
    kind.type: kind for kind in (StringMetadata, IntMetadata, FloatMetadata, DictMetadata)
}


@dataclass
class MeasurementData:
    """Everything that one recorder has recorded."""

    measurements: list[Measurement] = field(default_factory=list)
    metadata: list[MetadataBase] = field(default_factory=list)
    artefacts: list[tuple[Path, str]] = field(default_factory=list)


def plain(value: Any) -> Any:
    """Copy a value into JSON's types. Arrays, tensors, tuples and paths convert; others raise `TypeError`."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    match value:
        case str() | int() | float() | None:
            return value
        case os.PathLike():
            return os.fsdecode(value)
        case list() | tuple():
            return [plain(item) for item in value]
        case Mapping():
            return {_plain_key(key): plain(item) for key, item in value.items()}
    raise TypeError(f"JSON has no form for a {type(value).__name__}")


def _plain_key(key: Any) -> Any:
    converted = plain(key)
    if isinstance(converted, list | dict):
        raise TypeError(f"JSON has no form for the key {key!r}")
    return converted


def metadata_record(name: str, data: object) -> MetadataBase:
    """Build the record that fits a value. A bool becomes 0 or 1, a list JSON text, and any other object its text."""
    try:
        data = plain(data)
    except TypeError as error:
        if isinstance(data, Mapping | list | tuple):
            raise ValueError(f"Metadata {name!r} cannot be written: {error}.") from None
        data = str(data)
    match data:
        case str() | None:
            return StringMetadata(name, data)
        case int():
            return IntMetadata(name, int(data))
        case float():
            return FloatMetadata(name, data)
        case dict():
            return DictMetadata(name, data)
    return StringMetadata(name, json.dumps(data))


def _inferred_type(row: Mapping[str, Any]) -> str:
    """Infer the type of a row that does not state it."""
    if "value" in row:
        return type(row["value"]).__name__ if isinstance(row["value"], dict | list) else "single"
    return "boolean" if "bvalue" in row else "statistical"


def _parse_measurement(row: Mapping[str, Any]) -> Measurement:
    kind = MEASUREMENT_TYPES.get(row.get("type", "")) or MEASUREMENT_TYPES[_inferred_type(row)]
    try:
        return kind(**{part.name: row[part.name] for part in fields(kind) if part.name != "type"})
    except KeyError as error:
        raise ValueError(f"The measurement {row.get('name')!r} has no {error}.") from None


@dataclass
class TestPhase:
    """A named group of records, which is the unit that the flat formats write."""

    __test__ = False  # The name is Isaac Lab's. This keeps pytest from collecting it.

    phase_name: str
    measurements: list[Measurement] = field(default_factory=list)
    metadata: list[MetadataBase] = field(default_factory=list)

    def get_metadata_field(self, name: str, default: Any = KeyError) -> Any:
        """Return the first metadata value of that name, ignoring case. Raises `KeyError` unless a default is given."""
        # As in Isaac Lab, a key may also start with the name of the phase.
        for prefix in ("", f"{self.phase_name} "):
            for record in self.metadata:
                if record.name.casefold() == f"{prefix}{name}".casefold():
                    return getattr(record, "data", None)
        if default is KeyError:
            raise KeyError(name)
        return default

    @classmethod
    def metadata_from_dict(cls, m: Mapping[str, Any]) -> list[MetadataBase]:
        """Build the records of `{"metadata": [{"name": ..., "data": ...}, ...]}`."""
        for entry in m["metadata"]:
            if not isinstance(entry, Mapping) or not entry.keys() >= {"name", "data"}:
                raise ValueError(f"Each metadata entry needs a 'name' and 'data', which {entry!r} lacks.")
        return [metadata_record(entry["name"], entry["data"]) for entry in m["metadata"]]

    @classmethod
    def from_json(cls, m: Mapping[str, Any]) -> TestPhase:
        """Read one element of the `json` formatter's array, with all its records."""
        return cls(m["phase_name"], [_parse_measurement(row) for row in m["measurements"]], cls.metadata_from_dict(m))

    @classmethod
    def aggregate_json_files(cls, json_folder_path: str | Path) -> list[TestPhase]:
        """Read the phases of each `metrics*.json` in the folder, in name order. A bad file is skipped and logged."""
        phases: list[TestPhase] = []
        for path in sorted(Path(json_folder_path).iterdir()):
            if path.match("metrics*.json") and path.is_file():
                try:
                    phases += [cls.from_json(phase) for phase in json.loads(path.read_bytes())]
                except (ValueError, TypeError, KeyError, AttributeError) as error:
                    _log.warning("%s is not a list of phases, and is skipped: %r", printable(path), error)
        return phases


class TestPhaseEncoder(json.JSONEncoder):
    """Lets `json.dumps` take phases and their records."""

    __test__ = False

    def default(self, o: object) -> Any:
        return vars(o) if isinstance(o, TestPhase | Measurement | MetadataBase) else plain(o)
