"""JSON Pointers (RFC 6901)."""

from collections.abc import Iterable, Iterator
from typing import Any

MISSING: Any = type("Missing", (), {"__repr__": lambda self: "MISSING"})()


def pointer(steps: Iterable[object]) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def steps_of(location: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in location.split("/")[1:]]


def resolve(data: Any, location: str) -> Any:
    """Return the value at a pointer, or MISSING."""
    for step in steps_of(location):
        if isinstance(data, dict) and step in data:
            data = data[step]
        elif isinstance(data, list) and step.isdecimal() and int(step) < len(data):
            data = data[int(step)]
        else:
            return MISSING
    return data


def walk(data: Any, steps: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """Yield every value in `data`, containers included, with the steps that lead to it."""
    yield steps, data
    if isinstance(data, dict | list):
        for step, child in data.items() if isinstance(data, dict) else enumerate(data):
            yield from walk(child, (*steps, step))
