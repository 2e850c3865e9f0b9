"""Turns what users put in records into what JSON can hold."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any


def plain(value: Any) -> Any:
    """A copy of built-in types only. Arrays, tensors, tuples and paths are converted; others raise `TypeError`."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    match value:
        case str() | int() | float() | None:
            return value
        case os.PathLike():
            return os.fsdecode(value)
        case list() | tuple():
            return [plain(item) for item in value]
        case Mapping():
            return {_plain_key(key): plain(item) for key, item in value.items()}
    raise TypeError(f"JSON has no form for a {type(value).__name__}")


def _plain_key(key: Any) -> Any:
    converted = plain(key)
    if isinstance(converted, list | dict):
        raise TypeError(f"JSON has no form for the key {key!r}")
    return converted
