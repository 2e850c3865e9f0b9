"""Named values with units: what recorders and custom producers report, and the flat formats write."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from isaaclab_bench.measure.plain import plain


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


MEASUREMENT_TYPES: dict[str, type[Measurement]] = {
    kind.type: kind
    for kind in (SingleMeasurement, StatisticalMeasurement, BooleanMeasurement, DictMeasurement, ListMeasurement)
}
METADATA_TYPES: dict[str, type[MetadataBase]] = {
    kind.type: kind for kind in (StringMetadata, IntMetadata, FloatMetadata, DictMetadata)
}


def metadata_record(name: str, data: object) -> MetadataBase:
    """The record that fits a value. A bool is kept as 0 or 1, a list as JSON text, and any other object as its text."""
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


@dataclass
class MeasurementData:
    """All that one recorder has to report."""

    measurements: list[Measurement] = field(default_factory=list)
    metadata: list[MetadataBase] = field(default_factory=list)
    artefacts: list[tuple[Path, str]] = field(default_factory=list)
