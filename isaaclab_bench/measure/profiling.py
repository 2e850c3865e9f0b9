"""Names the phases of a launch, and turns the cProfile profile of one into a table of functions."""

from __future__ import annotations

import cProfile
import fnmatch
import logging
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

# In the order in which they run.
STARTUP_PHASES = ("python_imports", "task_config", "app_launch", "env_creation", "first_step")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FunctionRow:
    label: str
    own_s: float
    cumulative_s: float
    calls: int
    """A count of 0 marks a pattern that matched nothing."""


def _dotted(path: PurePath) -> str:
    parts = path.with_suffix("").parts
    return ".".join(parts[:-1] if parts[-1] == "__init__" and len(parts) > 1 else parts)


def _module_names(roots: Iterable[Path]) -> Callable[[str], str]:
    loaded = {
        vars(module).get("__file__"): name for name, module in list(sys.modules.items()) if hasattr(module, "__dict__")
    }
    # A package's own folder counts as lying in the folder above, so that its labels keep its name.
    bases = sorted(((root, root.parent if (root / "__init__.py").is_file() else root) for root in roots), reverse=True)

    def module_name(file: str) -> str:
        path = PurePath(file)
        base = next((base for root, base in bases if path.is_relative_to(root)), None)
        return (
            _dotted(path.relative_to(base))
            if base
            else loaded.get(file) or _dotted(PurePath(*path.parts[1:][-3:] or path.parts))
        )

    return module_name


def _functions(profile: cProfile.Profile, roots: Sequence[Path] | None) -> list[tuple[FunctionRow, int]]:
    """List each function with its line number, largest own time first.

    With `roots`, list only the functions in those folders and the ones that they call directly.
    """
    profile.create_stats()
    module_name = _module_names(roots or ())
    stats = profile.stats
    files = {file for file, _, _ in stats}
    inside = files if roots is None else {file for file in files if any(map(PurePath(file).is_relative_to, roots))}
    prefixes = {file: "" if file in ("", "~") or file[0] == "<" else f"{module_name(file)}:" for file in files}
    found = [
        (FunctionRow(prefixes[file] + _ADDRESS.sub("", name), own_s, max(cumulative_s, own_s), calls), line)
        for (file, line, name), (_, calls, own_s, cumulative_s, callers) in stats.items()
        if file in inside or any(caller[0] in inside for caller in callers)
    ]
    return sorted(found, key=lambda entry: -entry[0].own_s)


def _matches(label: str, pattern: str) -> bool:
    """Match a label with or without its package's name, which Isaac Lab's own labels lack."""
    short = label.partition(".")[2] if label.startswith("isaaclab") else label
    return fnmatch.fnmatchcase(label, pattern) or fnmatch.fnmatchcase(short, pattern)


def _with_unique_labels(functions: Iterable[tuple[FunctionRow, int]]) -> list[FunctionRow]:
    """Append the line number to a repeated label. Labels repeat because they name no class."""
    rows: dict[str, FunctionRow] = {}
    for row, line in functions:
        label = row.label
        while label in rows:
            label += f"@{line}"
        rows[label] = replace(row, label=label)
    return list(rows.values())


def top_functions(
    profile: cProfile.Profile, top_n: int, patterns: Sequence[str] | None, roots: Sequence[Path] | None = None
) -> list[FunctionRow]:
    """Return the `top_n` functions by own time or, with `patterns`, all that match.

    A pattern that matches nothing gets a row of zeros.
    """
    functions = _functions(profile, roots)
    if patterns is None:
        return _with_unique_labels(functions[:top_n])
    kept = [(row, line) for row, line in functions if any(_matches(row.label, pattern) for pattern in patterns)]
    unmatched = [
        pattern for pattern in dict.fromkeys(patterns) if not any(_matches(row.label, pattern) for row, _ in kept)
    ]
    return _with_unique_labels(kept) + [FunctionRow(pattern, 0.0, 0.0, 0) for pattern in unmatched]


def parse_cprofile_stats(
    profile: cProfile.Profile, isaaclab_prefixes: list[str], top_n: int = 30, whitelist: list[str] | None = None
) -> list[tuple[str, float, float, int]]:
    """Return `(label, own ms, cumulative ms, calls)` for the functions in those folders and their direct callees.

    A label is `dotted.module:function`. A whitelist of `fnmatch` patterns replaces `top_n`.
    """
    rows = top_functions(profile, top_n, whitelist, [Path(prefix) for prefix in isaaclab_prefixes])
    for row in rows:
        if not row.calls:
            _log.warning("The whitelist pattern %r matched no function.", row.label)
    return [(row.label, row.own_s * 1000, row.cumulative_s * 1000, row.calls) for row in rows]
