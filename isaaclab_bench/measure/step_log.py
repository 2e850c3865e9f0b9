"""Per-step clock readings in memory that another process can read, and that outlives a crash."""

from __future__ import annotations

import mmap
from dataclasses import dataclass
from pathlib import Path

MAX_ROWS = 2**21
_OPEN_ENDED_ROWS = 2**16
_CELL = 8
_HEADER_CELLS = 3


@dataclass(frozen=True)
class StepLogLayout:
    """Describes a log's file. Each column is a running total in nanoseconds, and row n is written after step n.

    A long run wraps around, so memory stays bounded as long as a reader keeps up.
    """

    path: Path
    columns: tuple[str, ...]
    rows: int
    may_wrap: bool

    @classmethod
    def create(cls, path: Path, columns: tuple[str, ...], steps: int | None) -> StepLogLayout:
        """Create the file. `steps` is None if the number of steps is not known yet."""
        rows = _OPEN_ENDED_ROWS if steps is None else min(steps + 2, MAX_ROWS // len(columns))
        layout = cls(path, columns, rows, may_wrap=steps is None or rows < steps + 2)
        # Real zeros: a sparse file on a full disk would kill the worker in mid-run.
        path.write_bytes(bytes(_CELL * (_HEADER_CELLS + layout.rows * len(columns))))
        return layout


class StepLog:
    """A view of the log. The writer fills a row first and counts it afterwards."""

    STEPS = 0
    SIMULATION_CALLS = 1
    OPENED_AT = 2

    def __init__(self, layout: StepLogLayout) -> None:
        self.rows = layout.rows
        self.may_wrap = layout.may_wrap
        with layout.path.open("r+b") as file:
            self._cells = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
        self.counters = self._cells[:_HEADER_CELLS]
        self.columns = {
            name: self._cells[_HEADER_CELLS + index * self.rows :][: self.rows]
            for index, name in enumerate(layout.columns)
        }

    @property
    def steps(self) -> int:
        return self.counters[self.STEPS]

    def touch(self) -> None:
        """Fault every page in now, so that no step pays for it."""
        for index in range(0, len(self._cells), mmap.PAGESIZE // _CELL):
            self._cells[index] = self._cells[index]
