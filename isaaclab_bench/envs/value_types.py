"""Judges whether a value from the command line fits a config field.

Annotations are read as text, because those of simulator configs often name classes that cannot be imported yet.
"""

from __future__ import annotations

import ast
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, is_dataclass
from inspect import Parameter

_BOOLEAN, _INTEGER, _NUMBER, _TEXT = "true or false", "an integer", "a number", "text"
_LIST, _DICT, _NULL = "a list", "a dict", "null"
_OBJECT = "an object that an override cannot spell"
_UNKNOWN = "unknown"

_KINDS_BY_CLASS: dict[type | tuple[type, ...], str] = {
    bool: _BOOLEAN,
    numbers.Integral: _INTEGER,
    numbers.Real: _NUMBER,
    str: _TEXT,
    (list, tuple, set): _LIST,
    Mapping: _DICT,
    type(None): _NULL,
}
_KINDS_BY_NAME = {
    "bool": _BOOLEAN,
    "int": _INTEGER,
    "float": _NUMBER,
    "str": _TEXT,
    **dict.fromkeys(("list", "tuple", "set", "sequence"), _LIST),
    **dict.fromkeys(("dict", "mapping"), _DICT),
    **dict.fromkeys(("none", "nonetype"), _NULL),
}


def expected_instead(value: object, current: object, annotations: Iterable[object]) -> str | None:
    """Say what the field takes, in words, if `value` does not fit its annotations or its current value."""
    members = [member for annotation in annotations for member in _union_members(annotation)]
    kinds = {_kind_of_annotation(member) for member in members if not isinstance(member, _Choice)}
    choices = [member.value for member in members if isinstance(member, _Choice)]
    if value in choices:
        return None
    if current is None or current is Parameter.empty or isinstance(current, type(MISSING)):
        if _UNKNOWN in kinds or not (choices or kinds - {_NULL}):
            return None  # Nothing tells what the field takes.
        kinds |= {_NULL} if current is None else set()
    elif choices:
        kinds -= {_kind_of(current)}  # A restated default does not widen a Literal.
    elif is_dataclass(current):
        kinds |= {_OBJECT, _NULL}  # Null is how a term of a config is switched off.
    else:
        # An alias that cannot be read, such as Isaac Lab's for spaces, may well admit containers too.
        kinds |= {_kind_of(current), _LIST, _DICT} if _UNKNOWN in kinds else {_kind_of(current)}
    if not _fits(_kind_of(value), kinds):
        return " or ".join([*map(repr, choices), *sorted(kinds - {_UNKNOWN})])
    return _expected_items(value, current)


def _expected_items(value: object, current: object) -> str | None:
    if not (isinstance(value, list | tuple) and isinstance(current, list | tuple) and current):
        return None
    kinds = {_NUMBER if kind == _INTEGER else kind for kind in map(_kind_of, current)}
    if all(item is None or _fits(_kind_of(item), kinds) for item in value):
        return None
    return f"a list in which each item is {' or '.join(sorted(kinds))}"


def _fits(kind: str, kinds: set[str]) -> bool:
    return kind in kinds or (kind == _INTEGER and _NUMBER in kinds)


def _kind_of(value: object) -> str:
    return next((kind for classes, kind in _KINDS_BY_CLASS.items() if isinstance(value, classes)), _OBJECT)


class _Choice:
    """One value of a Literal."""

    def __init__(self, value: object) -> None:
        self.value = value


def _kind_of_annotation(name: str) -> str:
    return _OBJECT if name.endswith("Cfg") else _KINDS_BY_NAME.get(name.lower(), _UNKNOWN)


def _union_members(annotation: object) -> list[str | _Choice]:
    if annotation is Parameter.empty:
        return []
    text = annotation.__name__ if isinstance(annotation, type) else str(annotation)
    try:
        return _members_of(ast.parse(text, mode="eval").body)
    except SyntaxError:
        return [_UNKNOWN]


def _members_of(node: ast.expr) -> list[str | _Choice]:
    if isinstance(node, ast.BinOp):
        return _members_of(node.left) + _members_of(node.right)
    if not isinstance(node, ast.Subscript):
        return [ast.unparse(node).rpartition(".")[2]]
    (generic,) = _members_of(node.value)
    arguments = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if generic == "Literal":
        return [_literal_member(argument) for argument in arguments]
    if generic in ("Union", "Optional"):
        members = [member for argument in arguments for member in _members_of(argument)]
        return [*members, "None"] if generic == "Optional" else members
    return [generic]


def _literal_member(node: ast.expr) -> str | _Choice:
    try:
        return _Choice(ast.literal_eval(node))
    except ValueError:
        return _UNKNOWN
