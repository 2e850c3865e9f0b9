"""The names of `isaaclab.benchmark.measurements`."""

from isaaclab_bench.measure.phases import TestPhase, TestPhaseEncoder
from isaaclab_bench.measure.records import (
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
