"""Keeps text from users plain wherever it is shown, and spells figures."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Control characters, bidirectional overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_IS_TYPESET = ContextVar("is_typeset", default=False)


def printable(text: object) -> str:
    """Return one line that cannot move the cursor, change colours or reorder a terminal."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def printable_lines(text: str) -> str:
    """Do the same for each line, and end each with a line break."""
    return "".join(f"{printable(line)}\n" for line in text.splitlines())


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def spellable(name: str) -> str:
    """Put `?` for each character that a file's name cannot hold under this locale."""
    encoding = sys.getfilesystemencoding()
    return name.encode(encoding, "replace").decode(encoding)


def as_typed(argument: str) -> str:
    """Under an ASCII locale, Python leaves the UTF-8 of a command-line argument undecoded."""
    return argument.encode(errors="surrogateescape").decode(errors="surrogateescape")


def file_name_part(text: str) -> str:
    """Return a piece of a file name that is valid on every system and cannot leave its folder."""
    safe = re.sub(r"[^\w.+-]", "_", spellable(text))
    return safe.encode()[:120].decode(errors="ignore")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


@contextmanager
def typeset() -> Iterator[None]:
    """Within it, figures have three significant digits, as on a page. A terminal gets whole numbers, and ASCII."""
    token = _IS_TYPESET.set(True)
    try:
        yield
    finally:
        _IS_TYPESET.reset(token)


def _three_digits(value: float, *, may_be_count: bool) -> str:
    """A small count stays exact, since 1,024 syncs for 1,024 envs say more than 1,020."""
    if not value or (may_be_count and abs(value) < 1e5 and value == round(value)):
        return f"{value:,.0f}"
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if 100 <= abs(rounded) < 1e15 else f"{rounded:#.3g}"


def quantity(value: float | None, unit: str = "") -> str:
    """Return a figure at a readable precision, with its unit. What was not measured is `n/a`."""
    if value is None:
        return "n/a"
    if unit == "B/step" and _IS_TYPESET.get():
        return growth_rate(value) if value else "none"
    if unit.partition("/")[0] == "B":
        return size(value) + unit[1:]
    if unit == "GiB" and _IS_TYPESET.get():
        return size(value * 2**30)
    if unit == "s" and 0 < abs(value) < 0.9995:
        factor, unit = (1e3, "ms") if abs(value) >= 0.9995e-3 else (1e6, "us") if abs(value) >= 1e-7 else (1e9, "ns")
        value *= factor
    if _IS_TYPESET.get():
        digits, unit = _three_digits(value, may_be_count=not unit), "µs" if unit == "us" else unit
    else:
        digits = f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"
    return f"{digits}{'' if unit == '%' else ' '}{unit}".rstrip()


def size(count: float) -> str:
    """Return a number of bytes in a unit that suits it."""
    units = ("B", "KiB", "MiB", "GiB", "TiB")
    power = next((power for power in range(len(units)) if abs(count) < 999.5 * 1024**power), len(units) - 1)
    value = count / 1024**power
    if power and _IS_TYPESET.get():
        return f"{_three_digits(value, may_be_count=False)} {units[power]}"
    return f"{value:,.{0 if abs(value) >= 9.95 or not (power and value) else 1}f} {units[power]}"


def growth_rate(bytes_per_step: float, memory: str = "") -> str:
    return f"{size(1000 * bytes_per_step)}{f' of {memory}' * bool(memory)} in 1,000 steps"


def duration(seconds: float) -> str:
    """Return a time as roughly as a forecast deserves."""
    units = (("year", 365 * 86_400), ("day", 86_400), ("hour", 3600), ("minute", 60))
    name, length = next(((name, length) for name, length in units if seconds >= 2 * length), ("second", 1))
    return plural(round(seconds / length), name)
