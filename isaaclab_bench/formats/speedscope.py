"""A profile in speedscope's file format: the mean step, from its parts down to their functions."""

from __future__ import annotations

import json
from typing import Any

from isaaclab_bench._version import __version__
from isaaclab_bench.schema import Profile
from isaaclab_bench.schema.step_tree import function_source, leaves, step_seconds

SPEEDSCOPE_SUFFIX = ".speedscope.json"


def _frame(name: str, source: str | None) -> dict[str, Any]:
    file, _, line = (source or "").rpartition(":")
    return {"name": name, "file": file, "line": int(line)} if line.isdecimal() else {"name": name}


def speedscope_json(task: str, profile: Profile) -> str:
    found = sorted((leaf for leaf in leaves(profile) if leaf.seconds), key=lambda leaf: (leaf.parts, leaf.functions))
    sources = {name: function_source(profile, name) for leaf in found for name in leaf.functions}
    sources |= {part.name: part.source for part in profile.parts}
    numbers = {name: number for number, name in enumerate(sources)}
    step = {
        "type": "sampled",
        "name": f"One step of {task}",
        "unit": "seconds",
        "startValue": 0,
        "endValue": step_seconds(profile),
        "samples": [[numbers[name] for name in (*leaf.parts, *leaf.functions)] for leaf in found],
        "weights": [leaf.seconds for leaf in found],
    }
    document = {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "name": task,
        "exporter": f"isaaclab-bench {__version__}",
        "shared": {"frames": [_frame(name, source) for name, source in sources.items()]},
        "profiles": [step],
    }
    return json.dumps(document)
