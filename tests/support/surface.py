"""Lists all that is public, a line for each name, parameter, field and flag. A release may add lines, and lose none."""

import contextlib
import dataclasses
import importlib
import inspect
import io
import re

from pydantic import BaseModel

from isaaclab_bench.cli import main
from isaaclab_bench.cli.dispatch import COMMANDS

MODULES = ("", ".schema", ".schema.draft", ".builders", ".recorders", ".plugins")
MODULES += (".interfaces", ".measurements", ".metrics", ".profiling", ".serialize")


def _parameters(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        yield f"{name}({parameter.name})"
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD and parameter.name != "self":
            yield f"{name}({parameter.name}) at {position}"
        if parameter.default is not parameter.empty:
            yield f"{name}({parameter.name}) is optional"


def _members(name, kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith("isaaclab_bench")]
    if dataclasses.is_dataclass(kind) or issubclass(kind, BaseModel) or any("__init__" in vars(base) for base in own):
        yield from _parameters(name, kind)
    for member in sorted({key for base in own for key in vars(base) if not key.startswith(("_", "model_"))}):
        yield f"{name}.{member}"
        if inspect.isroutine(value := getattr(kind, member, None)) and callable(value):
            yield from _parameters(f"{name}.{member}", value)


def _names():
    described = set()
    for suffix in MODULES:
        module = importlib.import_module(f"isaaclab_bench{suffix}")
        for short in sorted(module.__all__):
            value, name = getattr(module, short), f"{suffix}.{short}"[1:]
            yield name
            if (inspect.isfunction(value) or inspect.isclass(value)) and value not in described:
                described.add(value)
                title = value.__qualname__
                yield from _members(title, value) if inspect.isclass(value) else _parameters(title, value)


def _flags():
    for command in COMMANDS:
        with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
            main([command, "--help"])
        yield from (f"{command} {flag}" for flag in re.findall(r"(?:^  |, )(--\w+)", printed.getvalue(), re.MULTILINE))


def surface():
    return sorted({*_names(), *_flags()})


if __name__ == "__main__":
    print(*surface(), sep="\n")
