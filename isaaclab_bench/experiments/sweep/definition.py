"""The sweep file: the options that it can set, its model, and reading it."""

from __future__ import annotations

import dataclasses
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, create_model
from pydantic_core import ErrorDetails

from isaaclab_bench._yaml import YamlFile
from isaaclab_bench.envs import BenchmarkLauncherConfig, BenchmarkVisualizer
from isaaclab_bench.errors import UsageError, did_you_mean
from isaaclab_bench.options.requests import REQUEST_TYPES, BenchmarkRequest, BenchmarkRlLibrary
from isaaclab_bench.rl.arguments import LIBRARY_FLAGS, as_tokens

OVERRIDE_PATTERN = r"^\+?(env|agent)\..+"

_Texts = str | list[str]
_SELECTORS = ("physics", "renderer", "vectorization_mode")
_LAUNCHER = tuple(field.name for field in dataclasses.fields(BenchmarkLauncherConfig))
# The flags' names, where a request's field has another.
_FIELD_OF = {
    "rl_library": "backend",
    "measure_sync_step": "measure_synchronized_step_breakdown",
    "overrides": "hydra_args",
    "no_series": "keep_series",
}
_SET_BY_THE_SWEEP = ("output", "launcher", "in_process", "distributed", "run_id")
_SPELT_OUT: dict[str, Any] = {
    "BenchmarkRlLibrary": BenchmarkRlLibrary,
    "tuple[str, ...]": _Texts,
    "tuple[BenchmarkVisualizer, ...] | None": list[BenchmarkVisualizer] | None,
    "Path | None": str | None,
    "Mapping[str, str]": dict[str, str],
}


def _fields_of(config: type) -> dict[str, Any]:
    # The annotations are this package's own source text.
    return {
        field.name: _SPELT_OUT.get(str(field.type)) or eval(str(field.type), {"Literal": Literal})
        for field in dataclasses.fields(config)
        if field.name not in _SET_BY_THE_SWEEP
    }


def _options_of(workflow: str) -> dict[str, Any]:
    types = _fields_of(REQUEST_TYPES[workflow]) | _fields_of(BenchmarkLauncherConfig) | dict.fromkeys(_SELECTORS, str)
    types |= {flag: types[field] for flag, field in _FIELD_OF.items() if field in types}
    for name, flag in LIBRARY_FLAGS.items() if "backend" in types else ():
        if flag.in_play or workflow == "training":
            types[name] = bool if "action" in flag.parsing else int if flag.parsing.get("type") is int else str
    return types


OPTIONS = {workflow: _options_of(workflow) for workflow in REQUEST_TYPES}
"""For each workflow, the type of each option by name."""
ALL_OPTIONS = {name: kind for types in OPTIONS.values() for name, kind in types.items()}


def field_of(name: str) -> str:
    return _FIELD_OF.get(name, name)


def _token(key: str, value: Any) -> str:
    return f"{key}={value if isinstance(value, str) else json.dumps(value)}"


def _texts(value: _Texts) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def request_with(workflow: str, options: Mapping[str, Any]) -> BenchmarkRequest:
    named: dict[str, Any] = {
        field_of(name): (not value if name == "no_series" else value) for name, value in options.items()
    }
    tokens = [_token(key, value) for key, value in named.items() if key in _SELECTORS or key not in ALL_OPTIONS]
    own = {field.name for field in dataclasses.fields(REQUEST_TYPES[workflow])}
    fields = {name: value for name, value in named.items() if name in own}
    fields["hydra_args"] = (*_texts(named.get("hydra_args", [])), *tokens)
    fields["presets"] = _texts(named.get("presets", []))
    if "backend" in own:
        flags = {name: value for name, value in named.items() if value is not False}
        fields["backend_args"] = (*_texts(named.get("backend_args", [])), *as_tokens(flags))
    launcher = BenchmarkLauncherConfig(**{name: named[name] for name in _LAUNCHER if name in named})
    return REQUEST_TYPES[workflow](**fields, launcher=launcher)


Location = tuple[str | int, ...]
Refusal = Callable[[Iterable[str | int], str], UsageError]
SweepSource = str | os.PathLike[str] | Mapping[str, Any]

_STRICT = ConfigDict(extra="forbid", strict=True)


def _open_to_overrides(override: dict[str, Any]) -> ConfigDict:
    """Keys such as `env.decimation` are overrides. `read_definition` refuses any other that is no option."""
    closed: dict[str, Any] = {"additionalProperties": False, "patternProperties": {OVERRIDE_PATTERN: override}}
    return ConfigDict(extra="allow", strict=True, json_schema_extra=closed)


class _Overrides(BaseModel):
    model_config = _open_to_overrides({})
    __pydantic_extra__: dict[str, JsonValue]


class _OverrideLists(BaseModel):
    model_config = _open_to_overrides({"type": "array", "minItems": 1})
    __pydantic_extra__: dict[str, Annotated[list[JsonValue], Field(min_length=1)]]


def _with_options(title: str, base: type[BaseModel], *, as_lists: bool) -> Any:
    fields: dict[str, Any] = {
        name: (GenericAlias(list, kind), Field(default_factory=list, min_length=1))
        if as_lists
        else (kind, Field(default_factory=lambda: None))
        for name, kind in ALL_OPTIONS.items()
    }
    return create_model(title, __base__=base, **fields)


_Options = _with_options("Options", _Overrides, as_lists=False)
_Matrix = _with_options("Matrix", _OverrideLists, as_lists=True)


class Block(BaseModel):
    """Every combination of the matrix's values, except the excluded ones."""

    model_config = _STRICT

    workflow: Literal["runtime", "startup", "training", "play"] | None = Field(None, description="What to measure.")
    repeats: int | None = Field(None, ge=1, le=10**6, description="Runs of each combination, with consecutive seeds.")
    options: _Options | None = Field(None, description="Options for every run.")  # type: ignore[valid-type]
    matrix: _Matrix | None = Field(None, description="The values to combine, for each option.")  # type: ignore[valid-type]
    exclude: list[_Options] = Field([], description="Leave out each combination that has all of an entry's values.")  # type: ignore[valid-type]
    play: _Options | None = Field(None, description="Play each training run's checkpoint, with these options.")  # type: ignore[valid-type]


class Sweep(Block):
    """A matrix of benchmark runs. With `blocks`, what stands beside them holds for each."""

    blocks: list[Block] | None = Field(None, min_length=1, description="Several matrices.")


def _known_at(location: Location) -> Iterable[str]:
    return Sweep.model_fields if len(location) == 1 else Block.model_fields


def _advice(error: ErrorDetails) -> str:
    """For a list where one value belongs, and the reverse."""
    if "matrix" in error["loc"][-2:-1] and error["type"] == "list_type":
        return " Write [a, b] here, or put a single value under options."
    if isinstance(error["input"], list) and error["type"] in ("int_type", "float_type", "string_type", "bool_type"):
        if "exclude" in error["loc"]:
            return " Give each value an exclusion of its own."
        if "options" in error["loc"]:
            return " Several values belong under matrix."
    return ""


def _complaint(error: ErrorDetails) -> str:
    names = [step for step in error["loc"] if isinstance(step, str)]
    if error["type"] == "extra_forbidden":
        known = list(_known_at(error["loc"]))
        hint = " It belongs under options or matrix." if names[-1] in ALL_OPTIONS else did_you_mean(names[-1], known)
        return f"there is no key {names[-1]!r}.{hint or ' The keys are ' + ', '.join(known) + '.'}"
    subject = next(
        (name for name in reversed(names) if name in (*ALL_OPTIONS, *Sweep.model_fields) or "." in name), "a sweep"
    )
    demand = (
        "should be a mapping"
        if error["type"] == "model_type"
        else error["msg"].removeprefix("Input ").removeprefix("List ")
    )
    return f"{subject} {demand.replace(' after validation', '')}, not {error['input']!r}.{_advice(error)}"


def _require_known_options(data: Any, location: Location, refuse: Refusal) -> None:
    for name in data if isinstance(data, dict) else ():
        if name not in ALL_OPTIONS and not re.match(OVERRIDE_PATTERN, str(name)):
            raise refuse((*location, str(name)), f"there is no option {name!r}.{did_you_mean(str(name), ALL_OPTIONS)}")


def blocks_of(data: Mapping[str, Any]) -> list[tuple[Location, Mapping[str, Any]]]:
    return [(("blocks", index), block) for index, block in enumerate(data.get("blocks") or ())]


def _refusal_without_lines(location: Iterable[str | int], message: str) -> UsageError:
    return UsageError(f"In the sweep, at {'.'.join(map(str, location)) or 'its top'}: {message}")


def read_definition(source: SweepSource) -> tuple[dict[str, Any], Refusal]:
    """The checked data as it was written, and a way to complain about a place in it."""
    refuse: Refusal
    if isinstance(source, Mapping):
        data, refuse = dict(source), _refusal_without_lines
    else:
        file = YamlFile(Path(source))
        data, refuse = file.data, file.refusal
    if data is None:
        raise refuse((), "the file is empty. A sweep needs a workflow and a task.")
    blocks = data.get("blocks") if isinstance(data, dict) else None
    for location, block in [((), data), *(blocks_of(data) if isinstance(blocks, list) else ())]:
        for key in ("options", "matrix", "play") if isinstance(block, dict) else ():
            _require_known_options(block.get(key), (*location, key), refuse)
    try:
        Sweep.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise refuse(first["loc"], _complaint(first)) from None
    return data, refuse


def sweep_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Sweep.model_json_schema()}
