"""Which functions the parts of a step spend their time in, from pyinstrument's samples."""

from __future__ import annotations

import cProfile
import os
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import CodeType

from isaaclab_bench.measure.code import (
    definition,
    digest,
    function_name,
    is_comprehension,
    is_library,
    is_ours,
    line_digest,
)
from isaaclab_bench.measure.parts import part_in_stack

# A sample itself takes some 15 microseconds, which count for the next.
_INTERVALS_S = (1e-4, 4e-4)

Call = tuple[str, int]
"""A function's name, and the line that it is at."""
Stack = tuple[str, tuple[Call, ...]]
"""A part, and the calls inside it from the outermost on."""


@dataclass(frozen=True)
class Function:
    source: str
    digest: str | None
    line_digests: dict[str, str] = field(default_factory=dict)


def _is_the_tasks(file: str, name: str) -> bool:
    """A comprehension counts as a line of the function around it."""
    return not (is_library(file) or is_ours(file) or is_comprehension(name))


class Sampler:
    def __init__(self) -> None:
        self.seconds: defaultdict[Stack, float] = defaultdict(float)
        self.functions: dict[str, Function] = {}
        self._draw = random.Random(0)
        self._names: dict[tuple[str, int], str] = {}
        self._frames: dict[str, str | Call | None] = {}

    def _name(self, file: str, line: int, qualified_name: str, content: str | None = None) -> str:
        if (file, line) not in self._names:
            name = self._names[file, line] = function_name(file, qualified_name)
            self.functions.setdefault(name, Function(definition(file, line), content))
        return self._names[file, line]

    @contextmanager
    def listing(self) -> Iterator[None]:
        """Note each function that is called. Samples miss the cheap ones, which would pass for new once they slow."""
        with cProfile.Profile() as profile:
            yield
        for code in (entry.code for entry in profile.getstats()):
            if isinstance(code, CodeType) and _is_the_tasks(code.co_filename, code.co_name):
                self._name(code.co_filename, code.co_firstlineno, code.co_qualname, digest(code))

    @contextmanager
    def sampling(self) -> Iterator[None]:
        """Each use has another interval, since a fixed one locks on to the rhythm of the steps."""
        from pyinstrument import Profiler

        interval_s = self._draw.uniform(*_INTERVALS_S)
        # Not with its timing thread, which starves on a busy machine and then blames whatever sleeps.
        os.environ.setdefault("PYINSTRUMENT_IGNORE_OVERHEAD_WARNING", "1")  # It would recommend that thread.
        profiler = Profiler(interval_s, async_mode="disabled")
        profiler.start()
        try:
            yield
        finally:
            session = profiler.stop()
        for frames, seconds in session.to_json()["frame_records"]:
            if stack := self._stack(frames):
                self.seconds[stack] += seconds

    def _read(self, recorded: str) -> str | Call | None:
        """Return the part that a frame begins, or its call, or None for one that is left out."""
        from pyinstrument.frame import Frame
        from pyinstrument.frame_info import ATTRIBUTE_MARKER_LINE_NUMBER

        frame = Frame(recorded)
        if not (frame.file_path and _is_the_tasks(frame.file_path, frame.function)):
            return part_in_stack(frame.function)
        qualified_name = ".".join(filter(None, (frame.class_name, frame.function)))
        line = max(int(frame.get_attribute_value(ATTRIBUTE_MARKER_LINE_NUMBER) or 0), 0)
        name = self._name(frame.file_path, frame.line_no or 0, qualified_name)
        self.functions[name].line_digests[str(line)] = line_digest(frame.file_path, line)
        return name, line

    def _stack(self, frames: Sequence[str]) -> Stack | None:
        calls: list[Call] = []
        for recorded in reversed(frames):
            if recorded not in self._frames:
                self._frames[recorded] = self._read(recorded)
            if isinstance(found := self._frames[recorded], str):
                return found, tuple(reversed(calls))
            calls += [found] if found else []
        return None
