"""Import the modules that a task names, and find the files behind them."""

from __future__ import annotations

import importlib
import importlib.metadata
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from isaaclab_bench.errors import UsageError, did_you_mean

SCRIPT_MODULE = "_isaaclab_bench_script"
"""Stands in, inside a worker, for the `__main__` of the script that defined the task."""


def is_installed(package: str) -> bool:
    return importlib.util.find_spec(package) is not None if package not in sys.modules else bool(sys.modules[package])


def import_named(name: str) -> ModuleType:
    """Import a module that the user named. Its absence is a refusal; whatever goes wrong inside it is a crash."""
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
        raise UsageError(f"There is no module {error.name!r}, either installed or in {directory}.") from None


def load_entry_point(entry_point: Any) -> Any:
    """The object that a `module:name` string points to. Anything else is that object already."""
    if not isinstance(entry_point, str):
        return entry_point
    module_name, _, name = entry_point.partition(":")
    module = import_named(module_name)
    if not hasattr(module, name):
        raise UsageError(f"The module {module_name} has no {name!r}.{did_you_mean(name, dir(module))}")
    return getattr(module, name)


def source_file(definition: object) -> str | None:
    """The file of a class, a function, a partial of either, or an instance's class."""
    return module_file(getattr(getattr(definition, "func", definition), "__module__", ""))


def module_file(name: str) -> str | None:
    if name == "__main__" and SCRIPT_MODULE in sys.modules:
        name = SCRIPT_MODULE
    path = getattr(sys.modules.get(name), "__file__", None)
    return str(Path(path).resolve()) if path else None
