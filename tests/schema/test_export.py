from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from isaaclab_bench.schema import json_schemas
from isaaclab_bench.schema.export import published_files
from isaaclab_bench.schema.pointers import MISSING, pointer, resolve, walk

COMMITTED = Path(__file__).parents[2] / "schemas"
SCHEMAS = json_schemas()
UNITS = {
    "_per_s": "per second",
    "_s": "seconds",
    "_gb": "GiB",
    "_pct": "percent",
    "_fps": "frames per second",
}


def described_fields(schema):
    for steps, node in walk(schema):
        if steps[-2:-1] == ("properties",):
            yield steps, node.get("description", "")


def test_the_committed_schemas_have_not_drifted():
    committed = {
        path.relative_to(COMMITTED).as_posix(): path.read_text()
        for path in (*COMMITTED.glob("*.json"), *COMMITTED.glob("rules/*"))
    }
    assert committed == published_files(), "Run `isaaclab-bench schema --output_path schemas`."


@pytest.mark.parametrize("name", SCHEMAS)
def test_a_schema_is_valid_and_self_contained(name):
    schema = SCHEMAS[name]
    Draft202012Validator.check_schema(schema)
    references = {node for steps, node in walk(schema) if steps[-1:] == ("$ref",)}
    assert references
    assert all(ref.startswith("#/") and resolve(schema, ref[1:]) is not MISSING for ref in references)


@pytest.mark.parametrize("name", SCHEMAS)
def test_every_field_has_a_description(name):
    fields = dict(described_fields(SCHEMAS[name]))
    assert len(fields) > 40
    assert [pointer(steps) for steps, description in fields.items() if not description] == []


def test_a_field_named_after_a_unit_states_it():
    checked = []
    for steps, description in described_fields(SCHEMAS["bundle-1.4"]):
        unit = next((unit for suffix, unit in UNITS.items() if steps[-1].endswith(suffix)), None)
        if unit and len(steps) == 4:  # A model's own field, and not a rule that mentions it.
            checked.append(unit)
            assert unit in description, pointer(steps)
    assert set(checked) == set(UNITS.values())
