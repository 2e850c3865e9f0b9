"""A consumer that knows only the files in `schemas/` and docs/other-languages.md. It imports nothing of the package."""

import json
import operator
from datetime import UTC, datetime
from functools import cache, reduce
from pathlib import Path

import jsonschema
import jsonschema_rs

SCHEMAS = Path(__file__).parents[2] / "schemas"


@cache
def published(path):
    return json.loads((SCHEMAS / path).read_text(encoding="utf-8"))


def schema_of(data):
    run = data["run"] if isinstance(data.get("run"), dict) else None
    if run is not None and "backend" in run and "config" not in run:
        return "startup-1.0-draft.json" if "phases" in data else "training-1.0-draft.json"
    has_checkpoint = run is not None and "checkpoint_path" in data
    run = run or {}
    tests = (
        ("startup", "phases" in data),
        ("training", "learning" in data),
        ("play", "reward" in data),
        ("training", has_checkpoint and run.get("max_iterations") is not None),
        ("play", has_checkpoint or (isinstance(run.get("framework"), str) and "max_iterations" not in run)),
    )
    return next((kind for kind, passes in tests if passes), "runtime") + "-1.4.json"


def _pointer(steps):
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def _instant(text):
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC)


_OPERATORS = {
    "not": operator.not_,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "len": len,
    "close": lambda a, b, relative, absolute: abs(a - b) <= max(relative * max(abs(a), abs(b)), absolute),
    "seconds_between": lambda start, end: (_instant(end) - _instant(start)).total_seconds(),
}


def _evaluate(expression, subject):
    match expression:
        case ["get", *keys]:
            found = reduce(lambda value, key: value.get(key) if isinstance(value, dict) else None, keys, subject)
            return float(found) if type(found) is int else found
        case ["and", *operands]:
            return all(_evaluate(operand, subject) for operand in operands)
        case ["or", *operands]:
            return any(_evaluate(operand, subject) for operand in operands)
        case [name, *operands]:
            return _OPERATORS[name](*(_evaluate(operand, subject) for operand in operands))
    return expression


def _objects(value, wanted, steps=()):
    if not isinstance(value, dict | list):
        return
    if not wanted:
        yield _pointer(steps), value
    elif wanted[0] != "*":
        yield from _objects(value.get(wanted[0]), wanted[1:], (*steps, wanted[0]))
    else:
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _objects(member, wanted[1:], (*steps, key))


def _apply_rules(document, data):
    def subjects(entry):
        return (found for place in entry["at"] for found in _objects(data, place.split("/")[1:]))

    broken = {
        (rule["severity"], rule["id"], at + rule["field"])
        for rule in document["rules"]
        for at, subject in subjects(rule)
        if not _evaluate(rule["holds"], subject)
    }
    unknown = {
        ("warning", "unknown-key", at + _pointer([key]))
        for entry in document["known_keys"]
        for at, subject in subjects(entry)
        for key in subject.keys() - entry["keys"]
    }
    return {problem for problem in broken if problem[0] == "error"} or broken | unknown


def _blamed_by_jsonschema(errors, data):
    for error in errors:
        if error.validator == "required":
            missing = [key for key in error.validator_value if key not in error.instance]
            yield from (_pointer([*error.absolute_path, key]) for key in missing)
        else:
            yield _pointer(error.absolute_path)
            yield from _blamed_by_jsonschema(error.context, data)


def _with_empty_keys(steps, value, blamed):
    """jsonschema-rs leaves an empty key out of `instance_path`, and turns a key of digits into a number."""
    if isinstance(value, dict) and "" in value and (str(steps[0]) not in value if steps else value != blamed):
        return ["", *_with_empty_keys(steps, value[""], blamed)]
    if not steps:
        return []
    member = value[str(steps[0]) if isinstance(value, dict) else steps[0]]
    return [steps[0], *_with_empty_keys(steps[1:], member, blamed)]


def _blamed_by_jsonschema_rs(errors, data):
    kinds = jsonschema_rs.ValidationErrorKind
    for error in errors:
        missing = [error.kind.property] if isinstance(error.kind, kinds.Required) else []
        yield _pointer([*_with_empty_keys(error.instance_path, data, error.instance), *missing])
        if isinstance(error.kind, kinds.AnyOf):
            yield from _blamed_by_jsonschema_rs([inner for branch in error.kind.context for inner in branch], data)


_LIBRARIES = {
    "jsonschema": (jsonschema.Draft202012Validator, _blamed_by_jsonschema),
    "jsonschema-rs": (jsonschema_rs.Draft202012Validator, _blamed_by_jsonschema_rs),
}


@cache
def validator(library, file):
    return _LIBRARIES[library][0](published(file))


def problems_by(library, data):
    """A set of (severity, rule, pointer)."""
    file = schema_of(data)
    blamed = set(_LIBRARIES[library][1](validator(library, file).iter_errors(data), data))
    innermost = {at for at in blamed if not any(other.startswith(f"{at}/") for other in blamed)}
    return {("error", "schema", at) for at in innermost} or _apply_rules(published(f"rules/{file}"), data)
