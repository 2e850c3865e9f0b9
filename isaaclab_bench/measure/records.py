"""Named values with units: what recorders and custom producers report, and the flat formats write."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Measurement:
    """Base of all measured values."""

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
    """Base of all facts that describe a measurement."""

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


def metadata_record(name: str, data: object) -> MetadataBase:
    """The record that fits a plain value."""
    match data:
        case str() | None:
            return StringMetadata(name, data)
        case int():
            return IntMetadata(name, int(data))
        case float():
            return FloatMetadata(name, data)
        case dict():
            return DictMetadata(name, data)
    raise ValueError(f"Metadata {name!r} is a {type(data).__name__}; it must be a string, a number or a dict.")


@dataclass
class MeasurementData:
    """All that one recorder has to report."""

    measurements: list[Measurement] = field(default_factory=list)
    metadata: list[MetadataBase] = field(default_factory=list)
    artefacts: list[tuple[Path, str]] = field(default_factory=list)
