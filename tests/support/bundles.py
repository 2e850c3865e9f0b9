"""Isaac Lab's own files as plain data, and a way to change one value in them."""

import copy
import json
from pathlib import Path

from isaaclab_bench.schema.pointers import steps_of

FIXTURES = Path(__file__).parents[1] / "fixtures" / "isaaclab-3.0.0"
BUNDLE_FILES = sorted([*FIXTURES.glob("*.json"), *FIXTURES.glob("formats/*/*_schema.json")])

REMOVED = object()


def fixture(name):
    """A fresh dict of a top-level fixture, such as `runtime` or `training-skrl`."""
    return json.loads((FIXTURES / f"{name}.json").read_text())


def changed(data, changes):
    """A copy with a new value at each JSON Pointer. `REMOVED` deletes the key."""
    data = copy.deepcopy(data)
    for location, value in changes.items():
        *outer, last = steps_of(location)
        parent = data
        for step in outer:
            parent = parent[int(step) if isinstance(parent, list) else step]
        key = int(last) if isinstance(parent, list) else last
        if value is REMOVED:
            del parent[key]
        else:
            parent[key] = copy.deepcopy(value)
    return data
