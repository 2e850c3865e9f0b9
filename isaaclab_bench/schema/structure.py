"""Where each model occurs inside a bundle."""

from collections.abc import Iterator
from functools import cache
from typing import Any, get_args, get_origin

from isaaclab_bench.schema.base import Model

Steps = tuple[str | int, ...]


def _nested_model(annotation: Any, many: bool = False) -> tuple[type[Model], bool] | None:
    origin = get_origin(annotation)
    if origin is None and isinstance(annotation, type) and issubclass(annotation, Model):
        return annotation, many
    inner = (_nested_model(argument, many or origin in (list, dict)) for argument in get_args(annotation))
    return next(filter(None, inner), None)


@cache
def _parts(model: type[Model]) -> tuple[tuple[str, type[Model], bool], ...]:
    """Each field that holds a model, with that model and whether it holds a list or map of them."""
    nested = ((name, _nested_model(field.annotation)) for name, field in model.model_fields.items())
    return tuple((name, *found) for name, found in nested if found)


def places(model: type[Model], steps: Steps = ()) -> Iterator[tuple[type[Model], Steps]]:
    """Every place that can hold a model. `*` stands for each member of a list or map."""
    yield model, steps
    for name, part, many in _parts(model):
        yield from places(part, (*steps, name, "*") if many else (*steps, name))


def occurrences(
    model: type[Model], data: Any, steps: Steps = ()
) -> Iterator[tuple[type[Model], Steps, dict[str, Any]]]:
    """Every object in raw JSON that stands where a model belongs, valid or not."""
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
