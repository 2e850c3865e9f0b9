"""The JSON Schemas and the rules as data, generated from the models."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from isaaclab_bench.schema.draft import DRAFT_TYPES
from isaaclab_bench.schema.models.base import Model, places
from isaaclab_bench.schema.models.bundles import BUNDLE_TYPES, SCHEMA_VERSION
from isaaclab_bench.schema.models.evidence import BundleKind
from isaaclab_bench.schema.models.expressions import to_json
from isaaclab_bench.schema.models.rules import RULES, rules_of
from isaaclab_bench.schema.pointers import pointer
from isaaclab_bench.schema.storage.kinds import KIND_TESTS

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_CURRENT = {f"{kind}-{SCHEMA_VERSION}": model for kind, model in BUNDLE_TYPES.items()}
_DRAFTS = {f"{kind}-1.0-draft": model for kind, model in DRAFT_TYPES.items()}
MODELS: dict[str, type[Model]] = {**_CURRENT, **_DRAFTS}
"""Each model of a whole file, by the name of its schema."""


def published_files() -> dict[str, str]:
    """Return the text of each generated file, by its path inside `schemas/`."""
    documents = json_schemas() | {f"rules/{name}": _rules_document(name, model) for name, model in MODELS.items()}
    return {f"{name}.json": as_file(document) for name, document in documents.items()}


def as_file(document: Any) -> str:
    return json.dumps(document, indent=2) + "\n"


def json_schemas() -> dict[str, dict[str, Any]]:
    """Return every JSON Schema (draft 2020-12, self-contained) by name, such as `runtime-1.4`."""
    schemas = {f"{kind}-{SCHEMA_VERSION}": _kind_schema(kind) for kind in BUNDLE_TYPES}
    schemas[f"bundle-{SCHEMA_VERSION}"] = _any_kind_schema()
    schemas |= {name: model_schema(model) for name, model in _DRAFTS.items()}
    return {name: _canonical({"$schema": _DIALECT, **schema}) for name, schema in schemas.items()}


def model_schema(model: type[Model]) -> dict[str, Any]:
    return model.model_json_schema(schema_generator=_Generator)


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value

    def handle_ref_overrides(self, json_schema: JsonSchemaValue) -> JsonSchemaValue:
        """Keep what stands beside a `$ref`. Pydantic drops what the target repeats, a field's description too."""
        return json_schema

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        """Write `type: [T, "null"]` in place of an equivalent `anyOf`, since it gives one plain error and not three."""
        inner = self.generate_inner(schema["schema"])
        if isinstance(inner.get("type"), str) and not inner.keys() & {"$ref", "enum", "const", "not"}:
            return {**inner, "type": [inner["type"], "null"]}
        return {"anyOf": [inner, {"type": "null"}]}

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        described = super().model_schema(schema)
        model: type = schema["cls"]
        if stated := [rule.json_schema for rule in rules_of(model) if rule.json_schema]:
            described["allOf"] = stated
        return described


def _kind_schema(kind: BundleKind) -> dict[str, Any]:
    schema = model_schema(BUNDLE_TYPES[kind])
    of_this_kind = _by_kind({other: other == kind for other in BUNDLE_TYPES})
    schema["allOf"] = [*schema["allOf"], {"description": f"The keys are those of a {kind} bundle.", **of_this_kind}]
    return schema


def _any_kind_schema() -> dict[str, Any]:
    definitions: dict[str, Any] = {}
    for model in BUNDLE_TYPES.values():
        schema = model_schema(model)
        definitions |= {**schema.pop("$defs"), model.__name__: schema}
    return {
        "title": "BenchmarkBundle",
        "description": "A bundle of any kind. The keys that are present tell the kind.",
        "type": "object",
        **_by_kind({kind: {"$ref": f"#/$defs/{model.__name__}"} for kind, model in BUNDLE_TYPES.items()}),
        "$defs": definitions,
    }


def _by_kind(outcomes: Mapping[BundleKind, Any]) -> Any:
    """Build a schema that applies the outcome of whichever kind the file is."""
    chain = outcomes["runtime"]
    for kind, test in reversed(KIND_TESTS):
        chain = {"if": test, "then": outcomes[kind], "else": chain}
    return chain


def _canonical(node: Any, keep_order: bool = False) -> Any:
    """Sort the keywords, so that the files do not change with pydantic's version."""
    if isinstance(node, list):
        return [_canonical(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "properties" in node and not keep_order:
        node = {"type": "object", **node}  # Strict Ajv insists on it.
    first = ("$schema", "title", "description", "$ref", "type", "if", "then", "else")
    last = ("properties", "allOf", "$defs")

    def rank(key: str) -> tuple[int, str]:
        return (first.index(key) if key in first else 100 + last.index(key) if key in last else 50), key

    keys = node if keep_order else sorted(node, key=rank)
    return {key: _canonical(node[key], key == "properties" and not keep_order) for key in keys}


def _rules_document(name: str, model: type[Model]) -> dict[str, Any]:
    """Return the rules for files that pass the schema `name`."""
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
