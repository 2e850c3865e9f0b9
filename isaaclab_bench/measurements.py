"""The names of `isaaclab.benchmark.measurements`."""

from isaaclab_bench.formats.records import (
    BooleanMeasurement,
    DictMeasurement,
    DictMetadata,
    FloatMetadata,
    IntMetadata,
    ListMeasurement,
    Measurement,
    MetadataBase,
    SingleMeasurement,
    StatisticalMeasurement,
    StringMetadata,
    TestPhase,
    TestPhaseEncoder,
)

__all__ = [
    "BooleanMeasurement",
    "DictMeasurement",
    "DictMetadata",
    "FloatMetadata",
    "IntMetadata",
    "ListMeasurement",
    "Measurement",
    "MetadataBase",
    "SingleMeasurement",
    "StatisticalMeasurement",
    "StringMetadata",
    "TestPhase",
    "TestPhaseEncoder",
]
