"""The options that a sweep file can set, and the requests that they become."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping
from typing import Any, Literal

from isaaclab_bench.envs import BenchmarkLauncherConfig, BenchmarkVisualizer
from isaaclab_bench.rl.arguments import LIBRARY_FLAGS, BenchmarkRlLibrary, as_tokens
from isaaclab_bench.workflows.requests import REQUEST_TYPES, BenchmarkRequest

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
