"""Decodes the usual file by a quicker parser, which explains nothing and does not notice a repeated key."""

from typing import Any

from pydantic_core import from_json


def _accounted_colons(root: dict[str, Any], max_depth: int, max_key_length: int) -> int | None:
    """One for each member, and those in string values. None for data that is near a limit or unusually laid out."""
    members, level = 0, [root]
    strings: list[str] = []
    for _ in range(max_depth // 2):  # A level here may be an array and the object in it.
        parents, level = level, []
        for parent in parents:
            members += len(parent)
            for key, value in parent.items():
                if value is None or type(value) is float:
                    continue
                if type(value) is str:
                    strings.append(value)
                elif len(key) > max_key_length:
                    return None
                elif type(value) is dict:
                    level.append(value)
                elif type(value) is list and value and not _sort_items(value, strings, level):
                    return None
        if not level:
            return members + "".join(strings).count(":")
    return None


def _sort_items(items: list[Any], strings: list[str], objects: list[dict[str, Any]]) -> bool:
    for item in items:
        if (kind := type(item)) is str:
            strings.append(item)
        elif kind is dict:
            objects.append(item)
        elif kind is list:
            return False
    return True


def usual_object(text: str, max_depth: int, max_key_length: int) -> dict[str, Any] | None:
    """The one object that `text` holds, or None for whatever the thorough decoder must look at."""
    try:
        root = from_json(text, cache_strings="keys")
    except (ValueError, TypeError):
        return None
    if type(root) is not dict or ("\\" in text and "\\u003" in text):  # An escaped colon would spoil the count.
        return None
    # A member that was dropped for its repeated key leaves a colon over.
    return root if _accounted_colons(root, max_depth, max_key_length) == text.count(":") else None
