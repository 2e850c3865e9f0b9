"""Compares the keys of a bundle with those of one that Isaac Lab wrote."""

import json
from pathlib import Path

from isaaclab_bench.schema.pointers import MISSING, pointer, resolve, walk

FIXTURES = Path(__file__).parents[1] / "fixtures/isaaclab-3.0.0"


def missing_keys(ours, fixture):
    """Entries of lists and open maps are left out: Isaac Lab lists a GPU of zeros on a machine that has none."""
    theirs = json.loads((FIXTURES / fixture).read_text())
    locations = [pointer(steps) for steps, _ in walk(theirs) if all(isinstance(step, str) for step in steps)]
    return [
        at for at in locations if resolve(ours, at) is MISSING and not at.startswith(("/resources/devices/", "/extra/"))
    ]
