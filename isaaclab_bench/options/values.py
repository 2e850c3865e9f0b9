"""From plain values to a checked request, and from a request to plain JSON."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Mapping
from typing import Any, TypeVar

from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.option import check_value, options_of
from isaaclab_bench.options.requests import REQUEST_TYPES, BenchmarkRequest

_Config = TypeVar("_Config")


def _configs_in(kind: Any) -> dict[str, type]:
    owners = {option.owner for option in options_of(kind).values()}
    return {field.name: field.type for field in dataclasses.fields(kind) if field.name in owners}  # type: ignore[misc]


def build_request(workflow: str, values: Mapping[str, Any]) -> BenchmarkRequest:
    """Build a request from options by field name. Those of its output and launcher configs stand among the others."""
    kind = REQUEST_TYPES[workflow]
    options = options_of(kind)

    def held_by(owner: str | None) -> dict[str, Any]:
        return {name: value for name, value in values.items() if options[name].owner == owner}

    return kind(**held_by(None) | {name: config(**held_by(name)) for name, config in _configs_in(kind).items()})


def _checked(config: object, kind: type[_Config]) -> _Config:
    values = {
        name: check_value(name, option, getattr(config, name))
        for name, option in options_of(kind).items()
        if option.owner is None
    }
    for name, inner in _configs_in(kind).items():
        if not isinstance(given := getattr(config, name), inner):
            raise UsageError(f"{name} must be a {inner.__name__}, not {given!r}.", field=name)
        values[name] = _checked(given, inner)
    return kind(**values)


def check_request(request: object) -> BenchmarkRequest:
    """Return the request with plain values. A subclass becomes its base, since a worker may fail to import it."""
    for kind in REQUEST_TYPES.values():
        if isinstance(request, kind):
            return _checked(request, kind)
    raise UsageError(f"The request must be one of the Benchmark*Request classes, not {request!r}.")


def request_data(request: BenchmarkRequest) -> dict[str, Any]:
    """Return the request as plain JSON, for another interpreter or another machine."""
    ordered = {"workflow": request.workflow, "task": request.task, **dataclasses.asdict(request)}
    plain: dict[str, Any] = json.loads(json.dumps(ordered, default=os.fspath))
    return plain


def _flat(data: Mapping[str, Any]) -> dict[str, Any]:
    values = dict(data)
    for name in _configs_in(REQUEST_TYPES[values.pop("workflow")]):
        values |= values.pop(name)
    return values


def request_from(data: Mapping[str, Any]) -> BenchmarkRequest:
    """Undo `request_data`."""
    return check_request(build_request(data["workflow"], _flat(data)))


def with_values(request: BenchmarkRequest, given: Mapping[str, Any]) -> BenchmarkRequest:
    """Return the request with other options, by field name. Overrides, labels and library options add to its own."""
    values = _flat(request_data(request))
    if "duration" in given:
        del values["num_steps"]
    elif "num_steps" in given:
        del values["duration"]
    for name, value in given.items():
        if name == "hydra_args":
            values[name] = (*values[name], *value)
        else:
            values[name] = {**values[name], **value} if isinstance(value, Mapping) else value
    return build_request(request.workflow, values)


def shared_values(request: BenchmarkRequest, kind: Any) -> dict[str, Any]:
    """Return the request's values for the fields that another kind of request has too."""
    return {each.name: getattr(request, each.name) for each in dataclasses.fields(kind) if hasattr(request, each.name)}


def in_isaac_labs_form(request: BenchmarkRequest) -> BenchmarkRequest:
    """Return the request with the library's options in `backend_args`, where bundles and `plan_sweep` show them."""
    options: Mapping[str, Any] = getattr(request, "library_options", {})
    flags = tuple(f"--{name}" if value is True else f"--{name}={value}" for name, value in options.items())
    changes: dict[str, Any] = {"backend_args": flags, "library_options": {}} if flags else {}
    return dataclasses.replace(request, **changes)


def recorded_request(request: BenchmarkRequest) -> dict[str, Any]:
    """Return what a bundle keeps to reproduce the run. Where the results went is no part of that."""
    data = request_data(in_isaac_labs_form(request))
    return {
        name: value for name, value in data.items() if name not in ("output", "labels", "run_id", "library_options")
    }
