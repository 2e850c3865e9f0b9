"""An env's config as flat text, so that two sides can be told apart by it."""

from __future__ import annotations

import dataclasses
import inspect
import itertools
import numbers
import os
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Any

from isaaclab_bench._text import shortened
from isaaclab_bench.envs.env import attribute
from isaaclab_bench.measure.code import short_path

_MOST_VALUES = 10_000
_DEEPEST = 12
_LONGEST = 200


def _text(value: object) -> str:
    """Another object goes by its type, since its `repr` may hold an address."""
    if isinstance(value, str | os.PathLike):
        return short_path(text) if os.path.isabs(text := str(value)) else text  # noqa: PTH117
    if value is None or isinstance(value, numbers.Number | Enum | slice):
        return str(value)
    if isinstance(value, list | tuple | set | frozenset):
        texts = [_text(each) for each in itertools.islice(value, _LONGEST)]
        return f"[{', '.join(texts if isinstance(value, list | tuple) else sorted(texts))}]"
    named: Any = value if inspect.isroutine(value) or inspect.isclass(value) else type(value)
    return f"{getattr(named, '__module__', '')}:{getattr(named, '__qualname__', '')}"


def _members(value: Any) -> Mapping[Any, Any] | None:
    if dataclasses.is_dataclass(value) and not inspect.isclass(value):
        # Isaac Lab's configs also gain attributes that are no fields.
        fields = {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
        return fields | getattr(value, "__dict__", {})
    if isinstance(value, list | tuple) and any(_members(each) is not None for each in value):
        return dict(enumerate(value))
    return value if isinstance(value, Mapping) else None


def _values(value: object, path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    if (members := _members(value)) is None or len(path) == _DEEPEST:
        yield ".".join(path), shortened(_text(value), _LONGEST)
        return
    for key, member in members.items():
        if not str(key).startswith("_"):
            yield from _values(member, (*path, str(key)))


def config_values(native: Any) -> dict[str, str]:
    """Return each value of the env's `cfg`, or else of the arguments that Gymnasium made it with, by its path."""
    config = attribute(native, "cfg")
    if _members(config) is None:
        config = getattr(config, "__dict__", None) or getattr(attribute(native, "spec"), "kwargs", {})
    return dict(itertools.islice(_values(config, ()), _MOST_VALUES))
