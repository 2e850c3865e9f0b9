"""Imports the modules that a task names, and finds the files behind them."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from isaaclab_bench.errors import UsageError, did_you_mean

_SCRIPT_MODULE = "_isaaclab_bench_script"
"""This module stands in, inside a worker, for the `__main__` of the script that defined the task."""


@dataclass
class Script:
    """The parts of the calling script that a task refers to by name, on their way to a worker."""

    file: str | None = field(default_factory=lambda: getattr(sys.modules["__main__"], "__file__", None))
    objects: dict[str, object] = field(default_factory=dict)

    def redirect(self, value: Any) -> Any:
        """Take along what a `__main__:name` string points to, and return its name in the worker."""
        if not (isinstance(value, str) and value.startswith("__main__:")):
            return value
        name = value.partition(":")[2]
        self.objects[name] = load_entry_point(value)
        return f"{_SCRIPT_MODULE}:{name}"

    def restore(self) -> None:
        module = sys.modules[_SCRIPT_MODULE] = ModuleType(_SCRIPT_MODULE)
        vars(module).update(self.objects, __file__=self.file)


def import_named(name: str, *, others: Sequence[str] = ()) -> ModuleType:
    """Import a module that the user named, who may have meant one of `others`.

    Its absence is a `UsageError`, and whatever goes wrong inside it is a crash.
    """
    if name.endswith(".py") or not all(part and not set(part) & set("/\\ ") for part in name.split(".")):
        raise UsageError(f"{name!r} is not a module name. Write the task as pkg.module:name, with no path and no .py.")
    directory = str(Path.cwd())
    if directory not in sys.path and "" not in sys.path:
        sys.path.insert(0, directory)
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        hint = did_you_mean(name, others)
        raise UsageError(f"There is no module {error.name!r}, either installed or in {directory}.{hint}") from None


def load_entry_point(entry_point: Any) -> Any:
    """Return the object that a `module:name` string points to. Anything else is that object already."""
    if not isinstance(entry_point, str):
        return entry_point
    module_name, _, name = entry_point.partition(":")
    module = import_named(module_name)
    if not hasattr(module, name):
        raise UsageError(f"The module {module_name} has no {name!r}.{did_you_mean(name, dir(module))}")
    return getattr(module, name)


def source_file(definition: object) -> str | None:
    """Return the file of a class, a function, a partial of either, or an instance's class."""
    return module_file(getattr(getattr(definition, "func", definition), "__module__", ""))


def module_file(name: str) -> str | None:
    if name == "__main__" and _SCRIPT_MODULE in sys.modules:
        name = _SCRIPT_MODULE
    path = getattr(sys.modules.get(name), "__file__", None)
    return str(Path(path).resolve()) if path else None
