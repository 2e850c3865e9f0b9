"""Prints results, and names the exit codes. Text from users never acts as markup or as a terminal command."""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any

from isaaclab_bench._table import table
from isaaclab_bench._text import printable, printable_lines


class ExitCode(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    UNDECIDED = 3
    INTERRUPTED = 130


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def print_error(message: object) -> None:
    if isinstance(message, OSError) and message.filename and not message.filename2:
        message = f"{message.filename}: {message.strerror}"
    first, *rest = str(message).split("\n")
    print("\n".join(map(printable, (f"error: {first}", *rest))), file=sys.stderr)


def print_failure(failure: BaseException) -> None:
    """A failed run's error holds the worker's traceback as a note."""
    for traceback in getattr(failure, "__notes__", ()):
        sys.stderr.write(printable_lines(traceback))
    print_error(failure)


def terminal_width() -> int | None:
    """Only a terminal has a width to keep to. In a pipe, a wrapped line would defeat grep."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def print_table(rows: Iterable[Sequence[str]], *, headers: Sequence[str] = (), right: Sequence[int] = ()) -> None:
    print(table(rows, headers=headers, right=right, width=terminal_width()))
