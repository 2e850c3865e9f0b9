"""Another package, which the tasks call."""

from typing import Any


def distance(values: Any) -> Any:
    # plant: package
    return abs(values)
