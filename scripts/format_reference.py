"""The text of `docs/format.md`, from the models and the rules."""

import json

from isaaclab_bench.schema.export import MODELS, model_schema
from isaaclab_bench.schema.models.fields import LARGEST_COUNT
from isaaclab_bench.schema.models.rules import RULES

_INTRODUCTION = f"""\
<!-- Generated from the models by `make generated`. Do not edit. -->

# Format reference

Every field and rule of a bundle. [Other languages](other-languages.md) says which schema a file takes, and
[Format versions](versions.md) says what stays stable.

A field without a default is required. Numbers are finite, and `3.0` is an integer. A count is an integer from 0 to
{LARGEST_COUNT:,}. Every object may hold other keys, which earn the warning `unknown-key`.
"""
_RULES_INTRODUCTION = """\
## Rules

An error makes a file invalid; a warning does not. A rule marked * is stated in the JSON Schemas, and is reported as
`schema`. The others are published in `schemas/rules/`. In a condition, `None` is null or absent, and
`close(a, b, relative, absolute)` allows the larger of the two differences.
"""
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤"}


def _link(name):
    return f"[{name}](#{name.lower()})"


def _bounds(schema):
    return " and ".join(f"{sign} {schema[keyword]}" for keyword, sign in _BOUNDS.items() if keyword in schema)


def _named_type(name, schema):
    if name == "array":
        return f"array of ({_type(schema['items'])})"
    if name == "object":
        return f"map of ({_type(schema['additionalProperties'])})"
    if name == "integer" and schema.get("maximum") == LARGEST_COUNT:
        return f"count ≥ {schema['minimum']}" if schema["minimum"] else "count"
    if name == "string" and "pattern" in schema:
        return "timestamp" if "02-29" in schema["pattern"] else f"string matching `{schema['pattern']}`"
    return name if name == "null" else f"{name} {_bounds(schema)}".strip()


def _type(schema):
    if schema in (True, {}):
        return "any JSON"
    if "$ref" in schema:
        limits = [f"{name} {_bounds(part)}" for name, part in schema.get("properties", {}).items()]
        return _link(schema["$ref"].rpartition("/")[2]) + (f" with {', '.join(limits)}" if limits else "")
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{value}`" for value in schema.get("enum") or [schema["const"]])
    names = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    return " or ".join(_named_type(name, schema) for name in names)


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def _section(name, schema):
    rows = [
        (
            f"`{key}`",
            _type(field),
            f"`{json.dumps(field['default'])}`" if "default" in field else "",
            field["description"],
        )
        for key, field in schema["properties"].items()
    ]
    return f"### {name}\n\n{schema['description']}\n\n{_table(('Field', 'Type', 'Default', 'Meaning and unit'), rows)}"


def _references(node):
    if isinstance(node, dict):
        for key, value in node.items():
            yield from [value.rpartition("/")[2]] if key == "$ref" else _references(value)
    elif isinstance(node, list):
        for value in node:
            yield from _references(value)


def _model_sections():
    """Each model once, the whole files first and then their parts in the order in which a reader meets them."""
    wholes = {model.__name__: model_schema(model) for model in MODELS.values()}
    parts = {name: part for whole in wholes.values() for name, part in whole["$defs"].items()}
    shown = {}

    def parts_of(schemas, skipped=()):
        for name in _references([schema["properties"] for schema in schemas]):
            if name not in shown and name not in skipped:
                shown[name] = parts[name]
                yield _section(name, parts[name])
                yield from parts_of([parts[name]], skipped)

    drafts = {name: whole for name, whole in wholes.items() if name.startswith("Draft")}
    current = {name: whole for name, whole in wholes.items() if name not in drafts}
    yield from ("## Bundles\n", *map(_section, current, current.values()))
    yield from ("## Their parts\n", *parts_of(current.values(), skipped=["Evidence"]))
    yield from ("## The evidence block\n", *parts_of(current.values()))
    yield from ("## The 1.0 draft\n", *map(_section, drafts, drafts.values()), *parts_of(drafts.values()))


def _rule_table(severity):
    rows = [
        (
            f"`{rule.id}`{' *' if rule.json_schema else ''}",
            ", ".join(map(_link, rule.models)),
            f"`{rule.field}`: {rule.message}",
            f"`{rule.holds}`",
        )
        for rule in RULES
        if rule.severity == severity
    ]
    return f"### {severity.title()}s\n\n{_table(('Id', 'In', 'Field and message', 'Condition to meet'), rows)}"


def format_reference():
    rules = (_RULES_INTRODUCTION, _rule_table("error"), _rule_table("warning"))
    return "\n".join((_INTRODUCTION, *_model_sections(), *rules))
