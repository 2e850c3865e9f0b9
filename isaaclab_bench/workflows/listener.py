"""What a run tells its caller while it goes."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from isaaclab_bench._streams import flush_log, log, write_or_drop
from isaaclab_bench._text import printable
from isaaclab_bench.envs.task import ConfiguredTask
from isaaclab_bench.machine.memory_log import MemoryUse


class Listener:
    """Writes logs and notices to standard error, and summaries to standard output. The command adds a progress bar."""

    def phase(self, name: str) -> None:
        """The run has moved on to another phase."""

    def configured(self, task: ConfiguredTask) -> None:
        """The request is accepted."""

    def imported(self, package_files: Sequence[str]) -> None:
        """The environment exists, and has imported these top-level modules."""

    def advance(self, done: int, total: int, detail: str) -> None:
        """Show progress. It is called a few times a second, from outside the process that is measured."""

    def memory(self, ram: MemoryUse | None, gpu: MemoryUse | None) -> None:
        """The run holds this much now. It is called a few times a second, during the launch too."""

    def output(self, text: str) -> None:
        """Show what the environment itself printed."""
        self.log(text)

    def log(self, text: str) -> None:
        log(text)

    def notice(self, text: str) -> None:
        self.log(f"note: {printable(text)}\n")

    def summary(self, text: str) -> None:
        """Show the box of the summary formatter."""
        flush_log()
        write_or_drop(sys.stdout, f"\n{text}\n")


class QuietListener(Listener):
    def log(self, text: str) -> None:
        pass

    def summary(self, text: str) -> None:
        pass


class Relay(Listener):
    """Passes a run's progress and output on to another listener."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener

    def phase(self, name: str) -> None:
        self._listener.phase(name)

    def advance(self, done: int, total: int, detail: str) -> None:
        self._listener.advance(done, total, detail)

    def output(self, text: str) -> None:
        self._listener.output(text)


class NoticesOnce(Relay):
    """Passes all on, but no notice that is in `told`. Each of a workload's runs would say the same."""

    def __init__(self, listener: Listener, told: set[str]) -> None:
        super().__init__(listener)
        self._told = told

    def log(self, text: str) -> None:
        self._listener.log(text)

    def notice(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            super().notice(text)


Listeners = Callable[[str], AbstractContextManager[Listener]]
"""It gives a listener for the run of that title."""
