"""The aggregate that every measured series becomes."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, core_schema

from isaaclab_bench.schema.base import Model, doc, refuse
from isaaclab_bench.schema.fields import NonNegative, Number


class MeanStd(Model):
    """An aggregate of samples, in the unit of the field that holds it."""

    mean: Number = doc("Average, or work over time for a rate. In the unit of the parent field.")
    std: NonNegative = doc("Sample standard deviation (divisor n - 1; 0 for one sample). In the same unit.")
    peak: Number | None = doc("Largest sample, so the slowest one for a time. In the same unit.", None)


@dataclass(frozen=True)
class NotNegative:
    """Bounds an aggregate where it is used, since the same class also holds rewards, which can be negative."""

    zero_mean_allowed: bool = True
    has_peak: bool = True

    def _check(self, stats: Any) -> Any:
        mean, peak = stats.mean, stats.peak if self.has_peak else None
        errors = []
        if mean <= 0 and (mean < 0 or not self.zero_mean_allowed):
            bound = "greater than or equal to 0" if self.zero_mean_allowed else "greater than 0"
            errors.append((("mean",), "minimum", f"Input should be {bound}", mean))
        if peak is not None and peak < 0:
            errors.append((("peak",), "minimum", "Input should be greater than or equal to 0", peak))
        if errors:
            raise refuse(type(stats).__name__, errors)
        return stats

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self._check, handler(source))

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        bound = "minimum" if self.zero_mean_allowed else "exclusiveMinimum"
        properties: dict[str, Any] = {"mean": {"description": "In the parent's unit.", "type": "number", bound: 0}}
        if self.has_peak:
            properties["peak"] = {"description": "In the parent's unit.", "type": ["number", "null"], "minimum": 0}
        return {**handler(schema), "type": "object", "properties": properties}


NonNegativeStats = Annotated[MeanStd, NotNegative()]
PositiveStats = Annotated[MeanStd, NotNegative(zero_mean_allowed=False)]
