"""Tells what a JSON value is. No key of schema 1.4 names the kind, so it follows from which keys are present."""

from typing import Any

from isaaclab_bench.schema.models.evidence import BundleKind

_EXPORT = "an export for a tracking service"
_PHASE_LIST = "a file of the json or summary formatter"
_OMNIPERF = "a file of the omniperf formatter"


def _has_key(key: str, **constraints: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "required": [key],
        "properties": {key: {"description": "Its presence tells what the file is.", **constraints}},
    }


KIND_TESTS: tuple[tuple[BundleKind, dict[str, Any]], ...] = (
    ("startup", _has_key("phases")),
    ("training", _has_key("learning")),
    ("play", _has_key("reward")),
    (
        "training",
        {
            "allOf": [
                _has_key("checkpoint_path"),
                _has_key("run", **_has_key("max_iterations", **{"not": {"type": "null"}})),
            ]
        },
    ),
    ("play", {"allOf": [_has_key("checkpoint_path"), _has_key("run", type="object")]}),
    ("play", _has_key("run", **_has_key("framework", type="string"), **{"not": _has_key("max_iterations")})),
)
"""The first test that passes gives the kind. If none does, it is `runtime`."""


def kind_of(data: dict[str, Any]) -> BundleKind:
    """Tell a bundle's kind from its keys. `KIND_TESTS` states the same tests in JSON Schema."""
    if "phases" in data:
        return "startup"
    if "learning" in data:
        return "training"
    if "reward" in data:
        return "play"
    run = data.get("run")
    if not isinstance(run, dict):
        return "runtime"
    if "checkpoint_path" in data:
        return "play" if run.get("max_iterations") is None else "training"
    # A writer that drops nulls can strip a play bundle of every key of its own. It drops max_iterations too.
    return "play" if isinstance(run.get("framework"), str) and "max_iterations" not in run else "runtime"


def is_draft(data: dict[str, Any]) -> bool:
    """Tell whether this is the draft of schema 1.0. Its `schema_version` cannot tell, as the final 1.0 shares it."""
    run = data.get("run")
    return isinstance(run, dict) and "backend" in run and "config" not in run


def other_format(value: Any) -> str | None:
    """Describe the value if it is another output that may lie beside bundles, such as a formatter's file."""
    if isinstance(value, list):
        is_phase_list = value and all(isinstance(item, dict) and "phase_name" in item for item in value)
        is_export = value and all(isinstance(item, dict) and item.keys() >= {"name", "unit", "value"} for item in value)
        return _PHASE_LIST if is_phase_list else _EXPORT if is_export else None
    if not isinstance(value, dict) or "run" in value:
        return None
    if "phase" in value and "workflow_name" in value:
        return "a file of the osmo formatter"
    if any(isinstance(phase, dict) and "phase" in phase and "workflow_name" in phase for phase in value.values()):
        return _OMNIPERF
    if "timings_ms" in value:
        return "a file of profile timings"
    if "speedscope" in str(value.get("$schema")):
        return "a profile for speedscope"
    if "phases" in value and not value.keys() & {"versions", "hardware"}:
        return "a run manifest"
    return _EXPORT if value and all(map(_is_bencher_entry, value.values())) else None


def is_flat(value: Any) -> bool:
    """Tell whether the value holds all phases of a benchmark, in either form."""
    return other_format(value) in (_PHASE_LIST, _OMNIPERF)


def _is_bencher_entry(entry: Any) -> bool:
    key, members = ("value", list(entry.values())) if isinstance(entry, dict) else ("measures", entry)
    return (
        isinstance(members, list) and bool(members) and all(isinstance(each, dict) and key in each for each in members)
    )
