"""What a command shows while a run goes. The supervising process draws it, so the timed loop pays nothing."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from isaaclab_bench._text import printable
from isaaclab_bench.options.flags import Parser
from isaaclab_bench.workflows.listener import Listener

if TYPE_CHECKING:
    from rich.progress import Progress


class _CommandListener(Listener):
    """Keeps summaries back, for the command to print with the result."""

    def __init__(self, log_file: Path | None) -> None:
        self.summaries: list[str] = []
        self._log_file = log_file

    def output(self, text: str) -> None:
        if self._log_file is None:
            self.log(text)
            return
        self._log_file.parent.mkdir(parents=True, exist_ok=True)
        with self._log_file.open("a", encoding="utf-8") as file:
            file.write(text)

    def summary(self, text: str) -> None:
        self.summaries.append(text)


class _BarListener(_CommandListener):
    def __init__(self, bar: Progress, title: str, log_file: Path | None) -> None:
        super().__init__(log_file)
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
def _run_listener(log_file: Path | None, title: str) -> Iterator[_CommandListener]:
    if not sys.stderr.isatty():
        yield _CommandListener(log_file)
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
        listener = _BarListener(bar, title, log_file)
        try:
            yield listener
        finally:
            if listener.unfinished_line:
                listener.log("\n")


CommandListeners = Callable[[str], AbstractContextManager[_CommandListener]]


def add_quiet_flag(parser: Parser) -> None:
    parser.add_argument("--quiet", action="store_true", help="send what the engine prints to a log file by the results")


@contextmanager
def listeners_for(log_file: Path | None) -> Iterator[CommandListeners]:
    """With a log file, what the engine prints goes there. The file is made only if it prints anything."""
    try:
        yield partial(_run_listener, log_file)
    finally:
        if log_file and log_file.exists():
            print(f"The engine's output is in {printable(log_file)}", file=sys.stderr)
