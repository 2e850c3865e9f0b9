"""Names a function, says where it stands, and tells the task's code from the libraries that it calls."""

from __future__ import annotations

import inspect
import itertools
import linecache
import sys
import sysconfig
import zlib
from functools import cache, partial
from pathlib import Path
from types import CodeType

_OURS = Path(__file__).parents[1]
# The built-in task is a task like any other, and what an adapter converts is a cost of its library.
_OURS_THAT_COUNT = (_OURS / "envs" / "engines" / "cartpole.py", _OURS / "rl" / "libraries")
_ARRAY_LIBRARIES = frozenset(("numpy", "scipy", "torch", "tensordict", "warp", "jax", "jaxlib", "cupy"))
_INSTALL_FOLDERS = frozenset(("site-packages", "dist-packages"))
_MOST_DECORATOR_LINES = 20


@cache
def short_path(file: str) -> str:
    """Return the path from the working directory or else from the import root, which two checkouts then share."""
    path = Path(file).absolute()
    roots = sorted((Path(entry).absolute() for entry in sys.path), key=lambda root: -len(root.parts))
    roots = [Path.cwd(), *roots] if _INSTALL_FOLDERS.isdisjoint(path.parts) else roots
    return next((path.relative_to(root) for root in roots if path.is_relative_to(root)), path).as_posix()


@cache
def is_ours(file: str) -> bool:
    return Path(file).is_relative_to(_OURS) and not any(map(Path(file).is_relative_to, _OURS_THAT_COUNT))


@cache
def is_library(file: str) -> bool:
    """The time in an array library or in Python's own belongs to the line that calls it."""
    path = Path(file)
    if file.startswith("<"):
        return True
    if _INSTALL_FOLDERS.isdisjoint(path.parts) and path.is_relative_to(sysconfig.get_path("stdlib")):
        return True
    return any(
        path.is_relative_to(folder)
        for name in _ARRAY_LIBRARIES
        for folder in getattr(sys.modules.get(name), "__path__", ())
    )


@cache
def _module_of(file: str) -> str:
    modules = list(sys.modules.items())
    names = (name for name, module in modules if getattr(module, "__dict__", {}).get("__file__") == file)
    return next(names, Path(file).stem)


def is_comprehension(name: str) -> bool:
    return name.endswith(("comp>", "<genexpr>"))


@cache
def function_name(file: str, qualified_name: str) -> str:
    """A comprehension counts as the function around it."""
    names = (name for name in qualified_name.split(".") if name != "<locals>" and not is_comprehension(name))
    return f"{_module_of(file)}:{'.'.join(names)}"


def definition(file: str, first_line: int) -> str:
    """Return `file:line` of a function's `def`. Its code begins at its first decorator."""
    numbers = range(first_line, first_line + _MOST_DECORATOR_LINES)
    if linecache.getline(file, first_line).lstrip().startswith("@"):
        first_line = next((n for n in numbers if linecache.getline(file, n).lstrip().startswith("def ")), first_line)
    return f"{short_path(file)}:{first_line}"


def source_of(function: object) -> str | None:
    """Return where a function, a method, a property or a callable object is defined, if that is in Python."""
    while isinstance(function, partial | property):
        function = function.func if isinstance(function, partial) else function.fget
    if not callable(function):
        return None
    code = getattr(inspect.unwrap(function if inspect.isroutine(function) else function.__call__), "__code__", None)
    return definition(code.co_filename, code.co_firstlineno) if isinstance(code, CodeType) else None


def _content(value: object) -> str:
    if isinstance(value, CodeType):
        constants = map(_content, value.co_consts)
        return " ".join(itertools.chain([value.co_code.hex()], value.co_names, constants))
    return str(sorted(map(repr, value))) if isinstance(value, frozenset) else repr(value)


def _checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


def digest(code: CodeType) -> str:
    """It changes with an edit of the function, and not with its place in the file."""
    return _checksum(_content(code))


def line_digest(file: str, line: int) -> str:
    return _checksum(linecache.getline(file, line).strip() or str(line))
