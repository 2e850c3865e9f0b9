"""Runs a user's command, or an installer, so that neither it nor anything that it starts outlives this process."""

from __future__ import annotations

import contextlib
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from isaaclab_bench._secrets import masked
from isaaclab_bench._text import shortened
from isaaclab_bench.processes.child import Parent
from isaaclab_bench.processes.parent import ChildProcess, Printed
from isaaclab_bench.processes.signals import describe_exit

_LONGEST_REASON = 400


class CommandFailed(Exception):
    """The message says how it ended, and what it printed last."""


def _run(parent: Parent) -> None:
    command, folder, environment = parent.receive()
    with contextlib.suppress(KeyboardInterrupt):
        done = subprocess.run(command, shell=isinstance(command, str), cwd=folder, env=environment, check=False)
        sys.exit(done.returncode)
    sys.exit(1)


def run_command(
    command: str | Sequence[str],
    signals: Sequence[str],
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
    show: Callable[[str], None] | None = None,
) -> str:
    """Return all that it printed. A string is given to the shell."""
    texts = []
    with ChildProcess(_run) as child:
        for message in child.communicate((command, folder, environment), signals=signals):
            if isinstance(message, Printed):
                texts.append(message.text)
                if show:
                    show(message.text)
        status = child.exit_status
    if signals:
        raise KeyboardInterrupt
    printed = "".join(texts)
    if status:
        last = shortened(masked(" ".join(" ".join(printed.strip().splitlines()[-3:]).split())), _LONGEST_REASON)
        raise CommandFailed(describe_exit(status) + f": {last}" * bool(last))
    return printed
