"""Gives options their command-line flags, in a parser whose errors are one line."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import MISSING
from pathlib import Path
from typing import Any, NoReturn, get_origin

from isaaclab_bench._text import as_typed
from isaaclab_bench.errors import UsageError, did_you_mean
from isaaclab_bench.options.option import (
    Option,
    RequestOption,
    as_request_option,
    choices_of,
    flag_of,
    is_optional,
    options_of,
    value_type,
)
from isaaclab_bench.options.requests import REQUEST_TYPES

AddArgument = Callable[..., argparse.Action]

_METAVARS = {int: "N", float: "NUMBER", Path: "FILE"}
_HINTS = {"--headless": " Runs are headless unless a visualizer is chosen; --viz none turns a task's own off."}


def _with_underscores(token: str) -> str:
    name, equals, value = token.partition("=")
    return f"--{name[2:].replace('-', '_')}{equals}{value}" if token.startswith("--") else token


def _parse_pair(text: str) -> tuple[str, str]:
    key, equals, value = as_typed(text).partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, value


def format_default(option: Option) -> str | None:
    """Return the default as a user would type it. There is none for a switch, or where None has no fixed meaning."""
    default = as_request_option(option).implied if option.default is None else option.default
    if default in (None, MISSING, (), {}) or isinstance(default, bool):
        return None
    return ",".join(default) if isinstance(default, tuple) else str(default)


def _argparse_settings(option: RequestOption) -> dict[str, Any]:
    kind, default = value_type(option), format_default(option)
    settings = {"help": (option.help + (f" (default: {default})" if default else "")).replace("%", "%%")}
    if kind is bool:
        return settings | {"action": "store_const", "const": not option.default}
    if get_origin(kind) is Mapping:
        return settings | {"action": "append", "type": _parse_pair, "metavar": "KEY=VALUE"}
    choices = ",".join(map(str, choices_of(option)))
    return settings | {
        "type": kind if kind in (int, float) else str,
        "metavar": option.metavar or (f"{{{choices}}}" if choices else _METAVARS.get(kind, "TEXT")),
    }


class Parser(argparse.ArgumentParser):
    """Takes each flag with hyphens as well as underscores, and answers an unknown one with the nearest that it has."""

    def __init__(self, prog: str, description: str, *, add_help: bool = True) -> None:
        self.flags: set[str] = set()
        # A command that wraps a workflow sees its flags first, and must leave these values as they are.
        self.taking_flags = {
            f"--{flag_of(name, option)}"
            for kind in REQUEST_TYPES.values()
            for name, option in options_of(kind).items()
            if option.takes_flags
        }
        self._sections: dict[str, AddArgument] = {}
        super().__init__(prog, description=description, allow_abbrev=False, add_help=add_help)

    def _noting(self, add: AddArgument) -> AddArgument:
        def add_and_note(*names: str, **settings: Any) -> argparse.Action:
            self.flags.update(name for name in names if name.startswith("--"))
            return add(*names, **settings)

        return add_and_note

    def add_argument(self, *names: str, **settings: Any) -> argparse.Action:
        return self._noting(super().add_argument)(*names, **settings)

    def section(self, title: str | None) -> AddArgument:
        """Return the function that adds flags under a heading of the help."""
        if title is None:
            return self.add_argument
        if title not in self._sections:
            self._sections[title] = self._noting(self.add_argument_group(title).add_argument)
        return self._sections[title]

    def one_of(self) -> AddArgument:
        """Return a function that adds flags of which only one may be given."""
        return self._noting(self.add_mutually_exclusive_group().add_argument)

    def add_json_flag(self) -> None:
        self.add_argument("--json", action="store_true", help="print the result as JSON")

    def add_options(self, options: Mapping[str, Option], section: str | None = None, *, demands: bool = True) -> None:
        """Add a flag for each option. `given_values` reads them from the parsed arguments."""
        for name, declared in options.items():
            option = as_request_option(declared)
            add, settings = self.section(option.group or section), _argparse_settings(option)
            if option.usage == "positional":
                add(name, nargs="*", **settings)
            elif option.usage == "flag":
                flag = f"--{flag_of(name, option)}"
                add(flag, *option.aliases, dest=name, required=demands and option.default is MISSING, **settings)
                if option.older_flag:
                    add(f"--{option.older_flag}", **settings | {"help": f"the name of {flag} in older scripts"})

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See '{self.prog} --help'.")

    def _respelt(self, tokens: Sequence[str]) -> Iterator[str]:
        remaining = iter(tokens)
        for token in remaining:
            if token == "--":
                yield from (token, *remaining)
            elif (flag := _with_underscores(token)) in self.taking_flags:
                value = next(remaining, None)
                yield flag if value is None else f"{flag}={value}"
            else:
                yield flag

    def split(self, tokens: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
        """Return this parser's own arguments, and the tokens that are left for another."""
        return self.parse_known_args(list(self._respelt(tokens)))

    def parse(self, tokens: Sequence[str]) -> argparse.Namespace:
        respelt = list(self._respelt(tokens))
        # An unknown flag comes first: a misspelt --task would otherwise be reported as a missing one.
        for token in respelt[: respelt.index("--")] if "--" in respelt else respelt:
            if (name := token.partition("=")[0]).startswith("--") and name not in self.flags:
                raise UsageError(f"Unknown option {name}.{_HINTS.get(name) or did_you_mean(name, self.flags)}")
        return self.parse_intermixed_args(respelt)


def _given_value(args: argparse.Namespace, name: str, option: RequestOption) -> Any:
    texts = (getattr(args, each, None) for each in (name, option.older_flag) if each)
    values = [option.parse(text) if option.parse else text for text in texts if text is not None]
    if len(values) > 1 and values[0] != values[1]:
        message = f"--{option.older_flag} is an older name of --{flag_of(name, option)}. Give only one of them."
        raise UsageError(message, field=name)
    if not values:
        return None
    return dict(values[0]) if get_origin(option.type) is Mapping else values[0]


def given_values(args: argparse.Namespace, options: Mapping[str, Option]) -> dict[str, Any]:
    """Return the value of each option whose flag was given, by name."""
    values = {name: _given_value(args, name, as_request_option(option)) for name, option in options.items()}
    return {name: value for name, value in values.items() if value is not None}


def request_values(args: argparse.Namespace, options: Mapping[str, RequestOption]) -> dict[str, Any]:
    """Return the fields of a request. As in Isaac Lab's commands, a flag that is left out gives None where it can."""
    given = given_values(args, options)
    for name in given:
        if (needed := options[name].needs) and not given.get(needed):
            flags = (flag_of(each, options[each]) for each in (name, needed))
            raise UsageError("--{} has no effect without --{}.".format(*flags), field=name)
    return {name: None for name, option in options.items() if is_optional(option)} | given


def flags_for(recorded: Mapping[str, Any]) -> list[str]:
    """Return the words with which a user would ask for the work of a bundle's request. They are only ever shown."""
    values = {**recorded, **recorded.get("launcher", {})}
    words, overrides = [], [f"presets={','.join(values['presets'])}"] if values.get("presets") else []
    for name, option in options_of(REQUEST_TYPES[values["workflow"]]).items():
        value: Any = values.get(name)
        flag = f"--{flag_of(name, option)}"
        is_of_one_run = name in ("seed", "labels") or not option.in_sweep
        if is_of_one_run or not option.is_set(value) or (option.needs and not values.get(option.needs)):
            words += [flag, "none"] if (name, value) == ("visualizers", []) else []
        elif name in ("hydra_args", "backend_args"):
            overrides += value
        elif option.usage == "flag" and not (name == "num_steps" and values.get("duration")):
            text = ",".join(value) if isinstance(value, list) else str(value)
            words += [flag] if isinstance(value, bool) else [flag, text]
    return [*words, *overrides]
