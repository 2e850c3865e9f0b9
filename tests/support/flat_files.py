"""Reads the formatters' files as a strict consumer does."""

import json
import re
from pathlib import Path

_UNIQUE = re.compile(r"_\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d-\d{6}_[0-9a-f]{8}")


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def files_in(folder):
    """The content of each file, by its name without the time, the random digits and the extension."""
    return {_UNIQUE.sub("", path.stem): strict_json(path.read_text()) for path in sorted(Path(folder).glob("*.json"))}


def outline(content):
    """What a consumer relies on, in order: each name with its unit and type, and no measured value."""
    if isinstance(content, list):
        return [
            (phase["phase_name"], group, row["name"], row["type"], row.get("unit"), *row)
            for phase in content
            for group in ("measurements", "metadata")
            for row in phase[group]
        ]
    if "phase" in content:
        return [(content["phase"], name) for name in content]
    return [(phase, name) for phase, values in content.items() for name in values]
