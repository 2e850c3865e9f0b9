"""Seeded single changes to valid bundles of every shape. Each result is strict JSON."""

import json
import random

from isaaclab_bench.schema.pointers import pointer, resolve, walk
from tests.support.bundles import BUNDLE_FILES, REMOVED, changed
from tests.support.consumer import published, schema_of, validator
from tests.support.older import draft_startup, draft_training

_NUMBERS = (0, -0.0, 1, -1, 3.0, 0.5, 1.5, 100, 101, -1e-9, 5e-324, 1e308, -1e308, 2**53 - 1, 2**53, 10**30, 10**308)
_TIMES = (
    *("2026-01-01T10:00:10", "2026-01-01 11:00:10.1234567+0100", "2026-01-01T09:59:59.999999-00:00"),
    *("2024-02-29T00:00:00Z", "2100-02-29T00:00:00Z", "1000-01-01T00:00:00+23:59", "8999-12-31T23:59:59-23:59"),
    *("2026-01-01", "2026-01-01T24:00:00Z", "2026-01-01T10:00:60Z", "2026-01-01t10:00:00z", "2026-01-01T10:00:00Z\n"),
)
_VERSIONS = ("1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.04", "1.99999", "2.0", "1", "1.4\n", "1.\u0664")
_WORDS = (
    "",
    "3",
    "NaN",
    "/",
    "a\n/b",
    "\u0000",
    "\U0001f916",
    "runtime",
    "startup",
    "skrl",
    "sb3",
    "newton",
    "crashed",
)
_TEXTS = (*_WORDS, "host_return", "serialized_synchronized")
_OTHERS = (None, None, True, False, [], [None], [1], ["a"], [{}], {}, {"a": 1}, {"mean": 1, "std": 0})
_VALUES = (*_NUMBERS, *_TEXTS, *_OTHERS)
_KEYS = (
    *("phases", "learning", "reward", "checkpoint_path", "backend", "config", "max_iterations", "framework"),
    *("evidence", "extra", "peak", "source", "new", "", "*", "0", "a~1b~0", "__proto__", "constructor", "model_config"),
)


def _example(schema, definitions):
    """A value with every optional field set, so that a new field of `evidence` is mutated from its first day."""
    if schema in (True, {}):
        return {"any": [1]}
    if "$ref" in schema:
        return _example(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return _example(schema["anyOf"][0], definitions)
    if "enum" in schema or "const" in schema:
        return (schema.get("enum") or [schema["const"]])[0]
    if "properties" in schema:
        return {name: _example(part, definitions) for name, part in schema["properties"].items()}
    match schema["type"] if isinstance(schema["type"], str) else schema["type"][0]:
        case "object":
            return {"key": _example(schema["additionalProperties"], definitions)}
        case "array":
            return [_example(schema["items"], definitions)]
        case "string":
            fits = validator("jsonschema", "bundle-1.4.json").evolve(schema=schema).is_valid
            return next(filter(fits, ("text", "/run/seed", "1.0", _TIMES[0])))
    return True if "boolean" in schema["type"] else 1


def valid_bundles():
    """Isaac Lab's own files and the corpus's bundle of each kind and version, with and without full evidence."""
    cases = published("conformance/manifest.json")["cases"]
    names = ("version-", "minimal", "synchronized", "kind-by")
    files = [case["file"] for case in cases if case["valid"] and case["file"].rpartition("/")[2].startswith(names)]
    plain = [*(json.loads(path.read_text()) for path in BUNDLE_FILES), *(published(f"conformance/{f}") for f in files)]
    definitions = published("bundle-1.4.json")["$defs"]
    evidence = _example(definitions["Evidence"], definitions)
    current = [data for data in plain if "draft" not in schema_of(data)]
    drafts = [draft_training(), draft_startup(), changed(draft_training(), {"/run/framework": "skrl"})]
    return [
        *plain,
        *drafts * 4,
        *(data | {"evidence": evidence | {"kind": schema_of(data).split("-")[0]}} for data in current),
    ]


def _near(value, key, chance):
    """Another value of the same type, which tends to pass the schema and reach the rules."""
    if type(value) in (int, float):
        return chance.choice((*_NUMBERS, -value, value + 1, value - 1, value * 2, value * 1.001, value - 1e-6))
    if isinstance(value, str):
        return chance.choice(_TIMES if str(key).endswith("_utc") else _VERSIONS if "version" in str(key) else _TEXTS)
    return value + value[:1] if isinstance(value, list) else chance.choice(_VALUES)


def _change(data, chance):
    places = [steps for steps, _ in walk(data) if steps]
    action = chance.choice(("near", "near", "near", "any", "any", "remove", "add", "graft", "label"))
    if action == "label":
        return "/schema_version", chance.choice((*_VERSIONS, None, REMOVED if "schema_version" in data else 1.4))
    if action == "add":
        objects = [steps for steps, value in walk(data) if isinstance(value, dict)]
        parent = chance.choice(((), ("run",), chance.choice(objects), chance.choice(objects)))
        return pointer(parent) + "/" + chance.choice(_KEYS), chance.choice(_VALUES)
    # A block first, so that the many version strings do not crowd out the few figures.
    block = chance.choice(list(data))
    steps = chance.choice([steps for steps in places if steps[0] == block])
    if action == "near":
        return pointer(steps), _near(resolve(data, pointer(steps)), steps[-1], chance)
    if action == "graft":
        return pointer(steps), resolve(data, pointer(chance.choice(places)))
    return pointer(steps), REMOVED if action == "remove" else chance.choice(_VALUES)


def mutations(count, seed=0):
    """Pairs of a description and a changed bundle."""
    bundles, chance = valid_bundles(), random.Random(seed)
    for number in range(count):
        data = bundles[number % len(bundles)]
        location, value = _change(data, chance)
        shown = "removed" if value is REMOVED else json.dumps(value)[:80]
        yield f"{number}: {schema_of(data)} {location} = {shown}", changed(data, {location: value})
