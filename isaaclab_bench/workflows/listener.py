"""Where a run reports while it goes."""

from __future__ import annotations

import sys

from isaaclab_bench._text import printable
from isaaclab_bench.envs import TaskInfo


class Listener:
    """Writes logs and notices to standard error, and reports to standard output. The command adds a progress bar."""

    def phase(self, name: str) -> None:
        """The run has moved on to another phase."""

    def configured(self, task: TaskInfo) -> None:
        """The request is accepted."""

    def advance(self, done: int, total: int, detail: str) -> None:
        """Called a few times a second during the timed window, from outside the process that is measured."""

    def log(self, text: str) -> None:
        """Output of the environment itself."""
        sys.stderr.write(text)
        sys.stderr.flush()

    def notice(self, text: str) -> None:
        self.log(f"note: {printable(text)}\n")

    def report(self, text: str) -> None:
        """The box of the summary formatter."""
        print(f"\n{text}", flush=True)


class QuietListener(Listener):
    def log(self, text: str) -> None:
        pass

    def report(self, text: str) -> None:
        pass
