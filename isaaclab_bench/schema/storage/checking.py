"""Finds everything that is wrong with raw JSON, against one model."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from isaaclab_bench.errors import did_you_mean
from isaaclab_bench.schema.models.base import Model, Reading, occurrences
from isaaclab_bench.schema.models.expressions import fields_read, to_json
from isaaclab_bench.schema.models.rules import Rule, Severity, rules_of
from isaaclab_bench.schema.pointers import MISSING, pointer, resolve
from isaaclab_bench.schema.storage.problems import Problem, show_value

_SUGGESTIONS_PER_OBJECT = 10
_MESSAGES = {
    "missing": "is required but missing",
    "model_type": "should be an object",
    "dict_type": "should be an object",
    "list_type": "should be an array",
}


def find_errors(model: type[Model], data: Any) -> list[Problem]:
    """Return all errors at once. Validation alone would hide a broken rule behind any error further inside."""
    problems = []
    try:
        model.model_validate(data, context=Reading(enforce_rules=False))
    except ValidationError as error:
        problems = [_schema_problem(details) for details in error.errors(include_url=False)]
    faulty = {problem.pointer for problem in problems}
    if broken := list(_broken_rules(model, data, "error", faulty)):
        # As in other languages, only the innermost faulty value takes the blame.
        around = {location[:end] for location in faulty for end, letter in enumerate(location) if letter == "/"}
        problems += [problem for problem in broken if problem.pointer not in around]
    return problems


def find_warnings(model: type[Model], data: Any) -> list[Problem]:
    """Return the warnings of data that has no errors."""
    return [*_broken_rules(model, data, "warning", set()), *_unknown_keys(model, data)]


def _schema_problem(error: ErrorDetails) -> Problem:
    message = _MESSAGES.get(error["type"]) or error["msg"].removeprefix("Input ").removeprefix("String ")
    found = MISSING if error["type"] == "missing" else error["input"]
    return Problem(
        "error",
        "schema",
        pointer(error["loc"]),
        message.replace("a valid i", "an i").replace("a valid ", "a "),
        show_value(found),
    )


def _broken_rules(model: type[Model], data: Any, severity: Severity, faulty: set[str]) -> Iterator[Problem]:
    for part, steps, members in occurrences(model, data):
        for rule in rules_of(part):
            if rule.severity == severity and _is_broken(rule, at := pointer(steps), members, faulty):
                field = pointer(rule.steps)
                name = "schema" if rule.json_schema else rule.id
                yield Problem(severity, name, at + field, rule.message, show_value(resolve(members, field)))


def _is_broken(rule: Rule, at: str, members: dict[str, Any], faulty: set[str]) -> bool:
    if faulty:
        # A rule says nothing about a value that is already wrong in itself.
        for read in _inputs(rule.holds):
            location = at + read
            while location:
                if location in faulty:
                    return False
                location = location.rpartition("/")[0]
    try:
        return not rule.predicate(_Fields(members))
    except ArithmeticError:  # An integer too large for a float, beside an error of its own.
        return False


@cache
def _inputs(holds: str) -> tuple[str, ...]:
    return tuple(pointer(path) for path in fields_read(to_json(holds)))


class _Fields:
    """A JSON object that a rule can read like a model. An absent key is null."""

    def __init__(self, members: dict[str, Any]) -> None:
        self._members = members

    def __getattr__(self, name: str) -> Any:
        value = self._members.get(name)
        return _Fields(value) if isinstance(value, dict) else value

    def __len__(self) -> int:
        return len(self._members)


def _unknown_keys(model: type[Model], data: Any) -> Iterator[Problem]:
    for part, steps, members in occurrences(model, data):
        known = part.model_fields
        for index, key in enumerate(key for key in members if key not in known):
            hint = did_you_mean(key[:100], known) if index < _SUGGESTIONS_PER_OBJECT else ""
            yield Problem("warning", "unknown-key", pointer((*steps, key)), f"unknown key, kept as it is.{hint}")
