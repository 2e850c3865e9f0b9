"""Runs whole commands in short turns, for differences that are smaller than the machine's drift between runs."""

from __future__ import annotations

import contextlib
import itertools
import tempfile
import time
from collections.abc import Mapping, Sequence

import psutil

from benchmarks.rounds import Finished, words
from isaaclab_bench.workflows.monitor import SAMPLE_INTERVAL_S

# Our recorders go by the wall clock, which runs on during the others' turns. In a turn of this length they sample once,
# as they would in a run alone. In shorter ones, they would sample more often for each second of work.
TURN_S = 0.95 * SAMPLE_INTERVAL_S


class _Rival:
    def __init__(self, command: Sequence[object], stack: contextlib.ExitStack) -> None:
        self._output, self._errors = (stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(2))  # noqa: SIM115
        self.process = psutil.Popen(words(command), stdout=self._output, stderr=self._errors)
        self._family: list[psutil.Process] = []
        self._seconds = 0.0
        self._suspend()
        stack.callback(self._end)

    def _suspend(self) -> None:
        """The parent first, so that it starts no child that the list lacks."""
        known, self._family = self._family, []
        with contextlib.suppress(psutil.NoSuchProcess):
            for member in dict.fromkeys((self.process, *known)):
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.suspend()
                    self._family.append(member)
            for child in self.process.children(recursive=True):
                if child not in self._family:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        child.suspend()
                        self._family.append(child)

    def take_turn(self) -> None:
        """One that has ended still uses up its turn, so that the others' share of the clock stays the same."""
        was_running, start = self.process.poll() is None, time.perf_counter()
        for member in self._family:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.resume()
        time.sleep(TURN_S)
        self._seconds += was_running * (time.perf_counter() - start)
        self._suspend()

    def _end(self) -> None:
        for member in self._family:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()

    def result(self) -> Finished:
        for file in (self._output, self._errors):
            file.seek(0)
        if self.process.returncode:
            raise RuntimeError(
                f"{self.process.args} exited with {self.process.returncode}:\n{self._errors.read()[-3000:]}"
            )
        return Finished(self._seconds, self._output.read())


def in_turns(commands: Mapping[str, Sequence[object]]) -> dict[str, Finished]:
    """`seconds` counts a command's own turns. A rate that it measures itself is divided by the number of commands."""
    with contextlib.ExitStack() as stack:
        rivals = {name: _Rival(command, stack) for name, command in commands.items()}
        for rival in itertools.cycle(rivals.values()):
            if all(each.process.poll() is not None for each in rivals.values()):
                break
            rival.take_turn()
        return {name: rival.result() for name, rival in rivals.items()}
