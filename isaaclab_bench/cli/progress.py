"""A progress bar. It is drawn by the supervising process, so the timed loop pays nothing for it."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from isaaclab_bench._text import printable
from isaaclab_bench.workflows.listener import Listener

if TYPE_CHECKING:
    from rich.progress import Progress


class _CommandListener(Listener):
    """Keeps summaries back, for the command to print with the result."""

    def __init__(self) -> None:
        self.summaries: list[str] = []

    def summary(self, text: str) -> None:
        self.summaries.append(text)


class _BarListener(_CommandListener):
    def __init__(self, bar: Progress, title: str) -> None:
        super().__init__()
        self._bar = bar
        self._title = printable(title)
        self._task = bar.add_task(self._title, total=None, detail="starting")
        self.unfinished_line = ""

    def phase(self, name: str) -> None:
        self._bar.update(self._task, detail=name.replace("_", " "), refresh=True)

    def advance(self, done: int, total: int, detail: str) -> None:
        self._bar.update(self._task, completed=done, total=total, detail=f"{done:,}/{total:,} {detail}", refresh=True)

    def log(self, text: str) -> None:
        from rich.text import Text

        lines, newline, self.unfinished_line = (self.unfinished_line + text).rpartition("\n")
        if newline:
            self._bar.console.print(Text.from_ansi(lines), soft_wrap=True)


@contextmanager
def run_listener(title: str) -> Iterator[_CommandListener]:
    if not sys.stderr.isatty():
        yield _CommandListener()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[detail]}", markup=False),
        TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with Progress(
        *columns, console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
    ) as bar:
        listener = _BarListener(bar, title)
        try:
            yield listener
        finally:
            if listener.unfinished_line:
                listener.log("\n")
