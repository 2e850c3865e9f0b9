"""Prints results, and names the exit codes. Text from users never acts as markup or as a terminal command."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any

from isaaclab_bench._text import printable


class ExitCode(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    UNDECIDED = 3
    INTERRUPTED = 130


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def print_error(message: object) -> None:
    first, *rest = str(message).split("\n")
    print("\n".join(map(printable, (f"error: {first}", *rest))), file=sys.stderr)


def print_table(rows: Iterable[Sequence[str]], *, headers: Sequence[str] = (), right: Sequence[int] = ()) -> None:
    """Print aligned columns. `right` lists those that hold figures."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    # Only a terminal has a width to keep to. In a pipe, a wrapped line would defeat grep.
    console = Console(width=None if sys.stdout.isatty() else 10_000, highlight=False)
    cells = [[Text(printable(cell)) for cell in row] for row in rows]
    table = Table(box=None, show_header=bool(headers), padding=(0, 0, 0, 2))
    for index in range(len(headers or cells[0])):
        header = Text(headers[index] if headers else "")
        table.add_column(header, justify="right" if index in right else "left", overflow="fold")
    for row in cells:
        table.add_row(*row)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))
