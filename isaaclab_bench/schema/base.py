"""The base of every model: frozen, open to unknown keys only when read, and checked against the rules."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import InitErrorDetails, PydanticCustomError

from isaaclab_bench.schema.fields import plain_json
from isaaclab_bench.schema.rules import broken_invariants, joint_invariant


@dataclass(frozen=True)
class Reading:
    """The validation context of stored data, whose unknown keys are kept."""

    enforce_rules: bool = True


READING = Reading()


def refuse(model: str, errors: Iterable[tuple[tuple[str, ...], str, str, Any]]) -> ValidationError:
    """An error that blames fields by name, from (location, error type, message, value) rows."""
    details = [
        InitErrorDetails(type=PydanticCustomError(kind, "{why}", {"why": why}), loc=location, input=value)
        for location, kind, why, value in errors
    ]
    return ValidationError.from_exception_data(model, details)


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
        is_sound = joint_invariant(type(self))
        if not self.__pydantic_extra__ and (is_sound is None or is_sound(self)):
            return  # The usual case, which runs for every object of every file.
        reading = isinstance(context, Reading)
        if unknown := self.model_extra:
            if not reading:
                rows = [((key,), "extra_forbidden", "Unknown field", value) for key, value in unknown.items()]
                raise refuse(type(self).__name__, rows)
            plain_json(unknown)
        if (not reading or context.enforce_rules) and (broken := broken_invariants(self)):
            blamed = [(rule.steps, rule.id, rule.message, rule.blamed_value(self)) for rule in broken]
            raise refuse(type(self).__name__, blamed)


def doc(description: str, default: Any = ..., /) -> Any:
    """A field with the description that the JSON Schema and the format reference show."""
    return Field(default, description=description)
