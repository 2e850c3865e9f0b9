"""Declares an option: its help, its bounds and its names. Its check follows from that and from its type."""

from __future__ import annotations

import dataclasses
import functools
import math
import numbers
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, MISSING, dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from isaaclab_bench.errors import UsageError

_LARGEST_INT = 2**53 - 1  # JSON readers hold no larger integer exactly.


@dataclass(frozen=True)
class Option:
    """One value that a user can set. `type` is `bool`, `int`, `float`, `str` or a `Literal` of the choices."""

    help: str
    _: KW_ONLY
    type: Any = str
    default: Any = None
    minimum: float | None = None
    maximum: float | None = None


@dataclass(frozen=True, kw_only=True)
class RequestOption(Option):
    """Annotates a field of a request. The field itself supplies `type` and `default`."""

    above: float | None = None
    """The value must exceed this."""
    implied: Any = None
    """This is the value that None stands for."""
    convert: Callable[[Any], Any] | None = None
    """It turns the other forms that a caller may use into the field's own, before the check."""

    flag: str | None = None
    """The flag and the sweep's key have this name, if not the field's. A flag turns a default of True off."""
    aliases: tuple[str, ...] = ()
    older_flag: str | None = None
    """Older scripts use this name. It must not contradict the flag."""
    usage: Literal["flag", "positional", "python"] = "flag"
    """This says how the command line gives it. With `python` it does not."""
    metavar: str | None = None
    group: str | None = None
    """`--help` lists it under this heading."""
    parse: Callable[[str], Any] | None = None
    """It reads the flag's text, where the type alone does not say how."""
    takes_flags: bool = False
    """The value may itself start with a hyphen."""
    needs: str | None = None
    """The flag is refused without this other option, since it would have no effect."""

    in_backend_args: bool = False
    """Isaac Lab's requests lack the field, so its users give the flag in `backend_args`."""
    in_sweep: bool = True
    in_workload: bool | str = False
    """Runs that differ in it are not repeats. With the name of another option, that holds only while that one is on."""

    owner: str | None = None
    """The request holds it in this config, such as `launcher`. `options_of` fills it in."""

    def is_set(self, value: object) -> bool:
        """Say whether the value asks for anything that leaving the option out would not."""
        return value not in (None, (), [], "", self.default, self.implied)


def as_request_option(option: Option) -> RequestOption:
    return option if isinstance(option, RequestOption) else RequestOption(**vars(option))


def flag_of(name: str, option: Option) -> str:
    """Return the option's name on the command line, without hyphens."""
    return as_request_option(option).flag or name


def is_optional(option: Option) -> bool:
    return get_origin(option.type) in (Union, UnionType) and NoneType in get_args(option.type)


def value_type(option: Option) -> Any:
    """Return the option's type without its `| None`."""
    return next(each for each in get_args(option.type) if each is not NoneType) if is_optional(option) else option.type


def choices_of(option: Option) -> tuple[Any, ...]:
    kind = value_type(option)
    return get_args(kind) if get_origin(kind) is Literal else ()


def options_of(kind: type) -> Mapping[str, RequestOption]:
    """Return the options of a request class by field name, with those of the configs inside it."""
    return _options_of(kind)


@functools.cache
def _options_of(kind: Any) -> Mapping[str, RequestOption]:
    options: dict[str, RequestOption] = {}
    for field in dataclasses.fields(kind):
        if isinstance(field.type, type) and dataclasses.is_dataclass(field.type):
            inner = options_of(field.type).items()
            options |= {name: dataclasses.replace(option, owner=field.name) for name, option in inner}
        else:
            annotation, option = get_args(field.type)
            default = field.default if field.default_factory is MISSING else field.default_factory()
            options[field.name] = dataclasses.replace(option, type=annotation, default=default)
    return options


def _is_text(value: object) -> bool:
    return isinstance(value, os.PathLike) or (isinstance(value, str) and bool(value.strip()))


def _check_number(option: Option, value: Any) -> tuple[Any, str]:
    is_int, above = value_type(option) is int, as_request_option(option).above
    low, high = option.minimum, option.maximum
    is_number = isinstance(value, numbers.Integral if is_int else numbers.Real) and not isinstance(value, bool)
    if is_int and is_number and high is None and abs(value) > _LARGEST_INT:
        high = _LARGEST_INT
    wanted = "a whole number" if is_int else "a number"
    if low is not None:
        wanted += f" of at least {low}" if high is None else f" from {low} to {high}"
    elif high is not None:
        wanted += f" of at most {high}"
    wanted += "" if above is None else f" above {above}"
    fits = (
        is_number
        and -math.inf < value < math.inf
        and (low is None or value >= low)
        and (high is None or value <= high)
        and (above is None or value > above)
    )
    return ((int if is_int else float)(value) if fits else MISSING), wanted


def _check_type(option: Option, value: Any) -> tuple[Any, str]:
    """Return the plain value, or MISSING if it does not fit, and what the option takes in words."""
    kind = value_type(option)
    if choices := choices_of(option):
        fitting = (each for each in choices if str(each).casefold() == str(value).casefold())
        return next(fitting, MISSING), f"one of {', '.join(map(str, choices))}"
    if kind is bool:
        return bool(value) if value in (True, False) else MISSING, "True or False"
    if kind in (int, float):
        return _check_number(option, value)
    if get_origin(kind) is tuple:
        items = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (None,)
        return tuple(map(os.fspath, items)) if all(map(_is_text, items)) else MISSING, "a tuple of non-empty strings"
    if get_origin(kind) is Mapping:
        fits = isinstance(value, Mapping) and all(isinstance(key, str) and key.strip() for key in value)
        plain = str if get_args(kind)[1] is str else lambda item: item
        return {key: plain(item) for key, item in value.items()} if fits else MISSING, "a mapping with string keys"
    if not isinstance(option, RequestOption):  # Scripts pass a library an empty name, as in --run_name "$NAME".
        return value if isinstance(value, str) else MISSING, "a string"
    if not _is_text(value):
        return MISSING, "a non-empty string"
    return Path(value).expanduser() if kind is Path else os.fspath(value), ""


def check_value(name: str, option: Option, value: Any) -> Any:
    """Return the value in the option's own plain type. Raise a `UsageError` that knows the field if it does not fit."""
    if value is not None and isinstance(option, RequestOption) and option.convert:
        value = option.convert(value)
    if value is None and is_optional(option):
        return None
    plain, wanted = _check_type(option, value)
    if plain is MISSING:
        raise UsageError(f"{name} must be {wanted}, not {value!r}.", field=name)
    return plain


def check_int(name: str, value: object, minimum: int, maximum: int | None = None) -> int:
    """Check a count that is no field of a request, such as the number of repeats."""
    return int(check_value(name, Option("", type=int, minimum=minimum, maximum=maximum), value))
