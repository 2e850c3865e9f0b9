"""The base of every model, and where each model occurs inside a bundle."""

import inspect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import InitErrorDetails, PydanticCustomError

from isaaclab_bench.schema.models.fields import plain_json
from isaaclab_bench.schema.models.rules import broken_invariants, joint_invariant

_Steps = tuple[str | int, ...]


@dataclass(frozen=True)
class Reading:
    """The validation context of stored data, whose unknown keys are kept."""

    enforce_rules: bool = True


READING = Reading()


if TYPE_CHECKING:
    _PositionalModel = BaseModel
else:

    class _Positional(type(BaseModel)):
        """Takes fields by position too, as Isaac Lab's dataclasses do.

        A custom `__init__` would do, but pydantic would then call it for every nested value that it reads.
        """

        def __call__(cls, *args, **kwargs):
            return super().__call__(**(cls.__signature__.bind_partial(*args, **kwargs).arguments if args else kwargs))

        @property
        def __signature__(cls):
            return inspect.Signature(
                inspect.Parameter(
                    name,
                    inspect.Parameter.POSITIONAL_OR_KEYWORD,
                    annotation=field.annotation,
                    default=inspect.Parameter.empty if field.is_required() else field.get_default(),
                )
                for name, field in cls.model_fields.items()
            )

        @__signature__.setter
        def __signature__(cls, keyword_only):
            """Pydantic assigns its own keyword-only signature, which is not the true one here."""

    class _PositionalModel(BaseModel, metaclass=_Positional):
        model_config = ConfigDict(defer_build=True)


class Model(_PositionalModel):
    # Building validators on first use keeps `validate` from paying for kinds that it never meets.
    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)

    def model_post_init(self, context: Any, /) -> None:
        all_rules_hold = joint_invariant(type(self))
        if not self.__pydantic_extra__ and (all_rules_hold is None or all_rules_hold(self)):
            return  # The usual case, which runs for every object of every file.
        reading = isinstance(context, Reading)
        if unknown := self.model_extra:
            if not reading:
                rows = [((key,), "extra_forbidden", "Unknown field", value) for key, value in unknown.items()]
                raise validation_error(type(self).__name__, rows)
            plain_json(unknown)
        if (not reading or context.enforce_rules) and (broken := broken_invariants(self)):
            blamed = [(rule.steps, rule.id, rule.message, rule.blamed_value(self)) for rule in broken]
            raise validation_error(type(self).__name__, blamed)


def doc(description: str, default: Any = ..., /) -> Any:
    """Declare a field with the description that the JSON Schema and the format reference show."""
    return Field(default, description=description)


def validation_error(model: str, errors: Iterable[tuple[tuple[str, ...], str, str, Any]]) -> ValidationError:
    """Build an error that names the faulty fields, from (location, error type, message, value) rows."""
    details = [
        InitErrorDetails(type=PydanticCustomError(kind, "{why}", {"why": why}), loc=location, input=value)
        for location, kind, why, value in errors
    ]
    return ValidationError.from_exception_data(model, details)


def places(model: type[Model], steps: _Steps = ()) -> Iterator[tuple[type[Model], _Steps]]:
    """Yield every place that can hold a model. `*` stands for each member of a list or map."""
    yield model, steps
    for name, part, many in _parts(model):
        yield from places(part, (*steps, name, "*") if many else (*steps, name))


def occurrences(
    model: type[Model], data: Any, steps: _Steps = ()
) -> Iterator[tuple[type[Model], _Steps, dict[str, Any]]]:
    """Yield every object in raw JSON that stands where a model belongs, valid or not."""
    if not isinstance(data, dict):
        return
    yield model, steps, data
    for name, part, many in _parts(model):
        value = data.get(name)
        if not many:
            yield from occurrences(part, value, (*steps, name))
        elif isinstance(value, dict | list):
            for key, member in value.items() if isinstance(value, dict) else enumerate(value):
                yield from occurrences(part, member, (*steps, name, key))


@cache
def _parts(model: type[Model]) -> tuple[tuple[str, type[Model], bool], ...]:
    """List each field that holds a model, with that model and whether it holds a list or map of them."""
    nested = ((name, _nested_model(field.annotation)) for name, field in model.model_fields.items())
    return tuple((name, *found) for name, found in nested if found)


def _nested_model(annotation: Any, many: bool = False) -> tuple[type[Model], bool] | None:
    origin = get_origin(annotation)
    if origin is None and isinstance(annotation, type) and issubclass(annotation, Model):
        return annotation, many
    inner = (_nested_model(argument, many or origin in (list, dict)) for argument in get_args(annotation))
    return next(filter(None, inner), None)
