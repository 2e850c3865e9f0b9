"""The rules that JSON Schema cannot state, as data for other languages."""

from typing import Any

from isaaclab_bench.schema.base import Model
from isaaclab_bench.schema.expressions import to_json
from isaaclab_bench.schema.pointers import pointer
from isaaclab_bench.schema.rules import RULES, rules_of
from isaaclab_bench.schema.structure import places


def rules_document(name: str, model: type[Model]) -> dict[str, Any]:
    """The rules for files that pass the schema `name`."""
    where: dict[type[Model], list[str]] = {}
    for part, steps in places(model):
        where.setdefault(part, []).append(pointer(steps))
    rules = [
        {
            "id": rule.id,
            "severity": rule.severity,
            "at": at,
            "field": pointer(rule.steps),
            "holds": to_json(rule.holds),
            "message": rule.message,
        }
        for rule in RULES
        if not rule.json_schema and (at := [spot for part in where if rule in rules_of(part) for spot in where[part]])
    ]
    return {
        "description": (
            "Apply these to a file that passes the schema. Each rule holds for every object at one of the JSON "
            "Pointers in `at`, where * is each member of an array or map; `field` takes the blame. A key of such an "
            "object that `known_keys` does not list earns the warning unknown-key."
        ),
        "schema": f"{name}.json",
        "rules": rules,
        "known_keys": [{"at": at, "keys": list(part.model_fields)} for part, at in where.items()],
    }
