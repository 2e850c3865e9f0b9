"""Field types. They follow JSON Schema: `3.0` is an integer, while `"3"` and `true` are not numbers."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    Field,
    GetCoreSchemaHandler,
    PlainValidator,
    Strict,
    ValidationError,
    WithJsonSchema,
)
from pydantic_core import CoreSchema, InitErrorDetails, PydanticCustomError, PydanticKnownError, core_schema

from isaaclab_bench.schema.pointers import walk

SCALAR_TYPES = frozenset((float, int, str, bool, type(None)))
LARGEST_COUNT = 2**53 - 1  # Above it, JavaScript cannot tell integers apart.

_LEAP_YEAR = "(?:[1-8][0-9](?:0[48]|[2468][048]|[13579][26])|(?:[2468][048]|[1357][26])00)"
_DAY = "(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
_CLOCK = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_ZONE = "(?:Z|[+-](?:[01][0-9]|2[0-3]):?[0-5][0-9])"
_TIMESTAMP = rf"^(?:[1-8][0-9]{{3}}-{_DAY}|{_LEAP_YEAR}-02-29)[T ]{_CLOCK}:[0-5][0-9](?:\.[0-9]+)?{_ZONE}?$"
_is_timestamp = re.compile(_TIMESTAMP).fullmatch


@dataclass(frozen=True)
class _FromPython:
    """Converts a value before it is validated. Strict validation, which the reader tries first, saves that call."""

    convert: Callable[[Any], Any]

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        plain = handler(source)
        return core_schema.lax_or_strict_schema(
            core_schema.no_info_before_validator_function(self.convert, plain), plain
        )


def python_scalar(value: Any) -> Any:
    """Unwrap a NumPy scalar without importing NumPy."""
    return value.item() if type(value) is not float and getattr(value, "shape", None) == () else value


def _python_scalars(series: Any) -> Any:
    """Unwrap the NumPy scalars in a series. This costs far less than a validator call for each value."""
    if isinstance(series, str | bytes | Mapping) or not isinstance(series, Iterable):
        return series
    is_plain = type(series) is list and SCALAR_TYPES.issuperset(map(type, series))
    return series if is_plain else [python_scalar(value) for value in series]


def _integer(value: Any) -> Any:
    if type(value) is int:
        return value
    value = python_scalar(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _extra_value(value: Any) -> bool | int | float | str:
    value = python_scalar(value)
    if not isinstance(value, bool | int | float | str):
        raise PydanticCustomError("scalar_type", "Input should be a number, a string or a boolean")
    if isinstance(value, float) and not math.isfinite(value):
        raise PydanticKnownError("finite_number")
    return value


def _is_json_value(value: Any) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) for key in value)  # Any other key would come back from a file as text.
    return value is None or isinstance(value, bool | int | float | str | list)


def _is_plain(value: Any) -> bool:
    """Check for plain JSON types quickly, without tracking where each value stands."""
    kind = type(value)
    if kind is dict:
        return all(type(key) is str for key in value) and all(map(_is_plain, value.values()))
    if kind is list:
        return all(map(_is_plain, value))
    return math.isfinite(value) if kind is float else kind in SCALAR_TYPES


def plain_json(value: Any) -> Any:
    """Refuse free-form data that strict JSON cannot hold, blaming each such value where it stands."""
    if _is_plain(value):
        return value
    errors: list[InitErrorDetails] = []
    for steps, leaf in walk(value):
        if isinstance(leaf, float) and not math.isfinite(leaf):
            errors.append({"type": "finite_number", "loc": steps, "input": leaf})
        elif not _is_json_value(leaf):
            not_json = PydanticCustomError("json_type", "Input should be plain JSON")
            errors.append({"type": not_json, "loc": steps, "input": leaf})
    if errors:
        raise ValidationError.from_exception_data("JSON", errors)
    return value


def instant(timestamp: str) -> datetime:
    """Parse an ISO 8601 timestamp. One without a zone is in UTC."""
    moment = datetime.fromisoformat(timestamp)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _timestamp(text: str) -> str:
    if not _is_timestamp(text):
        raise PydanticCustomError("timestamp", "Input should be an ISO 8601 time, such as 2026-09-01T10:00:00+00:00")
    return text


def _in_utc(text: str) -> str:
    """Convert a timestamp to UTC, so that `Z` or an offset reads as the same bundle."""
    if text.endswith("+00:00"):
        return text
    normalized = instant(text).isoformat()
    return normalized if _is_timestamp(normalized) else text


def _pattern_schema(pattern: str) -> WithJsonSchema:
    # In some regular expression dialects `$` also matches before a final newline.
    return WithJsonSchema({"type": "string", "pattern": pattern, "not": {"pattern": "\\n"}})


def matching(pattern: str) -> tuple[Any, WithJsonSchema]:
    """Return the annotations for text that must match `pattern` whole, in every language."""
    return Field(pattern=pattern), _pattern_schema(pattern)


Text = Annotated[str, Strict()]
Flag = Annotated[bool, Strict(), _FromPython(python_scalar)]
# Unwrapped first, since pydantic would take a NumPy boolean for a float.
Number = Annotated[float, Strict(), Field(allow_inf_nan=False), _FromPython(python_scalar)]
NonNegative = Annotated[float, Strict(), Field(allow_inf_nan=False, ge=0), _FromPython(python_scalar)]
Fraction = Annotated[float, Strict(), Field(allow_inf_nan=False, ge=0, le=1), _FromPython(python_scalar)]
_Finite = Annotated[float, Strict(), Field(allow_inf_nan=False)]
NumbersWithGaps = Annotated[list[_Finite | None], _FromPython(_python_scalars)]
NonNegatives = Annotated[list[Annotated[_Finite, Field(ge=0)]], _FromPython(_python_scalars)]
Integer = Annotated[int, Strict(), _FromPython(_integer)]
Count = Annotated[int, Strict(), Field(ge=0, le=LARGEST_COUNT), _FromPython(_integer)]
PositiveCount = Annotated[int, Strict(), Field(ge=1, le=LARGEST_COUNT), _FromPython(_integer)]
Timestamp = Annotated[Text, AfterValidator(_timestamp), _pattern_schema(_TIMESTAMP)]
UtcTimestamp = Annotated[Timestamp, AfterValidator(_in_utc)]
VersionOne = Annotated[Text, *matching(r"^1\.[0-9]{1,4}$")]
JsonData = Annotated[Any, AfterValidator(plain_json)]
ExtraValue = Annotated[
    float | int | str | bool,
    PlainValidator(_extra_value),
    WithJsonSchema({"anyOf": [{"type": "number"}, {"type": "string"}, {"type": "boolean"}]}),
]
