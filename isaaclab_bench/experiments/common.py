"""What the experiments share: a folder for their runs, a way to stop, a listener, and the signs of full memory."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from isaaclab_bench._files import get_default_output_filename, require_writable_folder
from isaaclab_bench.errors import UsageError
from isaaclab_bench.processes.signals import on_stop_signal
from isaaclab_bench.workflows.listener import Listener

_OUT_OF_MEMORY = re.compile(
    r"MemoryError|out.of.memory|RESOURCE_EXHAUSTED|bad_alloc|ALLOC_FAILED"
    r"|(unable to|failed to|can't|cannot) allocate|not enough memory",
    re.IGNORECASE,
)


def new_folder(output_path: Path, command: str) -> Path:
    """Return an unused path under `output_path` that is named after the command. The folder is not made yet."""
    require_writable_folder(output_path)
    return output_path.absolute() / get_default_output_filename(command)


def plain_listener(title: str) -> AbstractContextManager[Listener]:
    """Give a run a listener that only logs. A command passes its own instead, which draws a progress bar."""
    return nullcontext(Listener())


@contextmanager
def stopping_on_signals() -> Iterator[list[str]]:
    """A stop signal ends the experiment as Ctrl-C does, so that its workers and its checkouts are cleared away."""
    signals: list[str] = []
    try:
        with on_stop_signal(signals.append):
            yield signals
    except (UsageError, OSError):
        if not signals:
            raise
    if signals:
        raise KeyboardInterrupt


def is_out_of_memory(text: str) -> bool:
    """Each library has its own error for it. The system's killer leaves only a signal, whose message names it too."""
    return bool(_OUT_OF_MEMORY.search(text))
