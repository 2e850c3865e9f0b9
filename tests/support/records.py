"""One measurement of every kind."""

from isaaclab_bench import (
    BooleanMeasurement,
    DictMeasurement,
    ListMeasurement,
    SingleMeasurement,
    StatisticalMeasurement,
)

EVERY_KIND = [
    SingleMeasurement("count", 3, "ops"),
    SingleMeasurement("label", "warm", ""),
    StatisticalMeasurement("step", 2.0, 0.5, 10, "ms"),
    BooleanMeasurement("correct", False),
    DictMeasurement("parts", {"a": 1.5}),
    ListMeasurement("samples", [1.0, 2.0]),
]
