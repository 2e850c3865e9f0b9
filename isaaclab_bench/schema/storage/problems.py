"""The errors and warnings that reading a bundle can give."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from isaaclab_bench._text import printable, shortened
from isaaclab_bench.schema.models.rules import Severity
from isaaclab_bench.schema.pointers import MISSING

_PROBLEMS_IN_A_MESSAGE = 50


@dataclass(frozen=True)
class Problem:
    """One error or warning."""

    severity: Severity
    rule: str
    """The id of a published rule, `schema` for what the JSON Schema states, or the name of a reading fault."""
    pointer: str
    """The JSON Pointer of the value within its bundle. It is empty for the whole bundle."""
    message: str
    found: str | None = None
    """The value, as abridged JSON."""
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        place = f"line {self.line}, column {self.column}" if self.line else self.pointer
        found = "" if self.found is None else f" (found {self.found})"
        return printable(f"{shortened(place, 200)}{': ' if place else ''}{self.message}{found} [{self.rule}]")


class BundleError(ValueError):
    """The data is not a valid bundle. `problems` holds all its errors, and `source` names the file."""

    def __init__(self, problems: Iterable[Problem], source: str | None = None) -> None:
        self.problems = tuple(problems)
        self.source = source
        super().__init__(self.problems, source)

    def __str__(self) -> str:
        prefix = f"{printable(self.source)}: " if self.source else ""
        if len(self.problems) == 1:
            return f"{prefix}{self.problems[0]}"
        lines = [f"{prefix}{len(self.problems)} errors", *map(str, self.problems[:_PROBLEMS_IN_A_MESSAGE])]
        if len(self.problems) > _PROBLEMS_IN_A_MESSAGE:
            lines.append(f"and {len(self.problems) - _PROBLEMS_IN_A_MESSAGE} more")
        return "\n  ".join(lines)


class BundleWarning(UserWarning):
    """Reading went on, but a number is not what it seems, or a file was left out."""


def unreadable(rule: str, message: str) -> BundleError:
    return BundleError([Problem("error", rule, "", message)])


def show_value(value: Any) -> str | None:
    if value is MISSING:
        return None
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, list):
        return f"an array of {len(value)}"
    try:
        return shortened(json.dumps(value, ensure_ascii=False), 80)
    except (TypeError, ValueError):
        return f"a Python {type(value).__name__}"
