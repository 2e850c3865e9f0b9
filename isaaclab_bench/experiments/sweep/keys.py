"""The keys that a sweep file can set, and the requests that they become. All follow from the declared options."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import GenericAlias
from typing import Any, Literal, get_args, get_origin

from isaaclab_bench.options.option import Option, choices_of, flag_of, is_optional, options_of, value_type
from isaaclab_bench.options.requests import REQUEST_TYPES, BenchmarkRequest
from isaaclab_bench.options.values import build_request
from isaaclab_bench.rl.library import LIBRARIES, options_by_library

OVERRIDE_PATTERN = r"^\+?(env|agent)\..+"

_SELECTORS = ("physics", "renderer", "vectorization_mode")


@dataclass(frozen=True)
class Key:
    field: str
    """A `UsageError` about it has this field."""
    type: Any
    target: Literal["request", "library", "override"] = "request"
    is_negated: bool = False


def _type_in_file(option: Option) -> Any:
    kind = value_type(option)
    if get_origin(kind) is tuple:
        kind = get_args(kind)[0] | GenericAlias(list, get_args(kind)[0])
    elif get_origin(kind) is Mapping:
        kind = GenericAlias(dict, get_args(kind))
    elif kind is Path:
        kind = str
    return kind | None if is_optional(option) else kind


def _library_keys(workflow: str) -> dict[str, Key]:
    """Each is checked in full once the run's library is known."""
    keys: dict[str, Key] = {}
    for plugin, _ in LIBRARIES.usable():
        for name, option in options_by_library(workflow, plugin.name)[plugin.name].items():
            kind = type(choices[0]) if (choices := choices_of(option)) else option.type
            keys[name] = Key(name, keys[name].type | kind if name in keys else kind, "library")
    return keys


@functools.cache
def keys_of(workflow: str) -> dict[str, Key]:
    """Return a workflow's keys. An option goes by its field's name and by its flag's."""
    options = options_of(REQUEST_TYPES[workflow])
    keys = {name: Key(name, str, "override") for name in _SELECTORS}
    for name, option in options.items():
        if option.in_sweep:
            keys[flag_of(name, option)] = Key(name, _type_in_file(option), is_negated=option.default is True)
            keys[name] = Key(name, _type_in_file(option))
    return keys | _library_keys(workflow) if "library_options" in options else keys


@functools.cache
def all_keys() -> dict[str, Key]:
    return {name: key for workflow in reversed(REQUEST_TYPES) for name, key in keys_of(workflow).items()}


def is_override(name: str) -> bool:
    return re.match(OVERRIDE_PATTERN, name) is not None


def _as_tuple(value: str | list[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def fields_set_by(name: str, value: Any) -> Iterator[str]:
    """Yield each field, and each key of an override, that an error about this setting can name."""
    field = name.lstrip("+") if is_override(name) else all_keys()[name].field
    yield field
    if field in ("hydra_args", "backend_args"):
        yield from (token.partition("=")[0].lstrip("+-") for token in _as_tuple(value))


def request_with(workflow: str, settings: Mapping[str, Any]) -> BenchmarkRequest:
    options = options_of(REQUEST_TYPES[workflow])
    values: dict[str, Any] = {}
    overrides = []
    for name, value in settings.items():
        key = keys_of(workflow).get(name)
        if key is None or key.target == "override":
            overrides.append(f"{name}={value if isinstance(value, str) else json.dumps(value)}")
        elif key.target == "library":
            values.setdefault("library_options", {})[name] = value
        elif value is not None and get_origin(value_type(options[key.field])) is tuple:
            values[key.field] = _as_tuple(value)
        else:
            values[key.field] = not value if key.is_negated else value
    return build_request(workflow, values | {"hydra_args": (*values.get("hydra_args", ()), *overrides)})
