"""Keeps the values of keys that look like secrets out of what is stored and shown."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

MASK = "***"

# The word must end the key: `token_dim` and `max_tokens` are settings, and runs that differ in them are unlike.
_KEYS = r"(?:api|access|auth|secret|private|licen[cs]e|wandb)[_.-]?key"
_WORDS = rf"(?:{_KEYS}|secret|passw(?:or)?d|passphrase|credentials?|token)"
_SECRET_KEY = re.compile(f"{_WORDS}$", re.IGNORECASE)
_IN_TEXT = re.compile(
    rf"""(?P<key>(?:(?<![a-z])[a-z]{{3,4}}_)?{_WORDS})(?:=|['"]\s*:\s*)(?P<value>"[^"]*"|'[^']*'|[^\s,}}]+)"""
    r"|://[^\s/:@]*:(?P<password>[^\s/@]+)(?=@)",
    re.IGNORECASE,
)
_SWITCH = re.compile("|true|false|none|null", re.IGNORECASE)
_OF_A_TOKENIZER = re.compile(r"(?<![a-z])(?:pad|bos|eos|unk|sep|cls|mask)_token$", re.IGNORECASE)
_SHORTEST_SOUGHT = 6


def _is_secret(key: str, value: str) -> bool:
    is_setting = _OF_A_TOKENIZER.search(key) or (key.lower().endswith("token") and value.lstrip("-").isdecimal())
    return bool(_SECRET_KEY.search(key)) and not (is_setting or _SWITCH.fullmatch(value) or value == MASK)


def _spans(text: str) -> Iterator[tuple[int, int]]:
    key, equals, value = text.partition("=")
    if equals and " " not in key and _is_secret(key, value):
        yield len(key) + 1, len(text)  # A whole override, whose value may hold any character.
        return
    for match in _IN_TEXT.finditer(text):
        if match["password"]:
            yield match.span("password")
        elif _is_secret(match["key"], match["value"].strip("'\"")):
            yield match.span("value")


def masked(data: Any) -> Any:
    """Return a text or plain JSON with each secret replaced: in a mapping, in `key=value`, and in a URL."""
    if isinstance(data, dict):
        return {
            key: MASK if isinstance(value, str) and _is_secret(key, value) else masked(value)
            for key, value in data.items()
        }
    if isinstance(data, list):
        return list(map(masked, data))
    for start, end in reversed(list(_spans(data))) if isinstance(data, str) else ():
        data = data[:start] + MASK + data[end:]
    return data


def secrets_in(data: Any) -> Iterator[str]:
    """Yield the values that `masked` replaces."""
    if isinstance(data, str):
        yield from (data[start:end].strip("'\"") for start, end in _spans(data))
    elif isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from [value] if isinstance(value, str) and _is_secret(str(key), value) else secrets_in(value)


def without(secrets: Iterable[str], text: str) -> str:
    """Mask known secrets where no key gives them away, as in an error that quotes one."""
    for secret in secrets:
        text = text.replace(secret, MASK) if len(secret) >= _SHORTEST_SOUGHT else text
    return text
