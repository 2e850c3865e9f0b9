"""One pair in lockstep: both workers are alive, and take the same steps in short turns, in the order ABBA."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from isaaclab_bench._text import quantity
from isaaclab_bench.experiments.ab.runners import Outcome, Ready, Runner
from isaaclab_bench.experiments.common import is_out_of_memory
from isaaclab_bench.machine.memory import GIB, free_bytes
from isaaclab_bench.measure.turns import Order, Turn

TURN_S = 0.005
ASYNCHRONOUS_TURN_S = 0.05
LONGEST_TURN_S = 0.5
SHORTEST_DEFAULT_S = 1.0
LONGEST_DEFAULT_S = 4.0

_LARGEST_SHARE_OF_EDGES = 0.01
# A turn starts with the other side's data in the CPU's caches. Refilling them costs both sides alike, which dilutes a
# change. On Isaac Lab that takes 4 ms, or half a step, so a turn of either length makes it small.
_WARM_TURN_STEPS = 10
_WARM_TURN_S = 0.1
_MEMORY_MARGIN = 1.25
_PROGRESS_INTERVAL_S = 0.25
_LAUNCHING = ("app_launch", "env_creation", "agent_creation")


class NoLockstep(Exception):
    """The message says why this workload cannot run in lockstep."""

    def __init__(self, why: str, paths: Sequence[str] = ()) -> None:
        super().__init__(why)
        self.paths = paths


@dataclass(frozen=True)
class Length:
    """A pair ends once it has both its steps and its seconds, or else at `most_s`. Seconds are the slower side's."""

    steps: int = 1
    least_s: float = 0.0
    most_s: float = math.inf
    turn_s: float = 0.0
    """A turn should be no shorter."""

    def share_done(self, steps: int, seconds: float) -> float:
        return max(min(steps / self.steps, seconds / self.least_s if self.least_s else 1), seconds / self.most_s)

    def steps_left(self, steps: int, seconds: float) -> int:
        step_s = seconds / steps
        wanted = max(self.steps - steps, (self.least_s - seconds) / step_s)
        return math.ceil(min(wanted, (self.most_s - seconds) / step_s))


@dataclass
class Tally:
    """One side's turns so far."""

    is_asynchronous: bool
    turns: int = 0
    steps: int = 0
    seconds: float = 1e-9
    elapsed_s: float = 1e-9
    """Unlike `seconds`, it includes the interruptions."""
    edges_s: float = 0.0
    cpu: int | None = None

    def add(self, turn: Turn) -> None:
        self.cpu = turn.cpu
        self.turns += 1
        self.steps += turn.steps
        self.seconds += turn.seconds
        self.elapsed_s += turn.stepping_s + turn.drain_s
        # A drain keeps the host and the device from overlapping, for as long as the quicker takes over one step.
        self.edges_s += turn.unpaid_s + min(turn.drain_s, turn.stepping_s / turn.steps)

    @property
    def step_s(self) -> float:
        return self.seconds / self.steps

    @property
    def turn_s(self) -> float:
        """In a turn of this length, what happens at its edges changes little."""
        shortest = ASYNCHRONOUS_TURN_S if self.is_asynchronous else TURN_S
        warm = min(_WARM_TURN_STEPS * self.step_s, _WARM_TURN_S)
        return max(shortest, warm, self.edges_s / self.turns / _LARGEST_SHARE_OF_EDGES)


def steps_of_next_turn(tallies: Sequence[Tally], length: Length) -> int:
    """Return 0 when the pair is over. The first turn is one step, which shows how long a step takes."""
    if not tallies[0].steps:
        return 1
    wanted = max(max(each.turn_s, length.turn_s) / each.step_s for each in tallies)
    allowed = LONGEST_TURN_S / max(each.step_s for each in tallies)
    left = length.steps_left(tallies[0].steps, max(each.elapsed_s for each in tallies))
    return max(min(max(round(min(wanted, allowed)), 1), left), 0)


def require_room(first: Ready) -> None:
    """The system may kill any process when its memory runs out, so RAM is checked and not tried."""
    if (free := free_bytes(first.memory_bytes)) < _MEMORY_MARGIN * first.memory_bytes:
        held, left = (quantity(each / GIB, "GiB") for each in (first.memory_bytes, free))
        raise NoLockstep(f"two copies do not fit, since one holds {held} of RAM and leaves {left}")


def _lacked_room(outcome: Outcome) -> bool:
    """Say whether the other copy may be to blame, as by holding the memory, a port or a lock."""
    failure = outcome.failure
    if failure is None or failure.cause == "interrupt":
        return False
    return outcome.phase in _LAUNCHING or is_out_of_memory(failure.message)


class LockstepPair:
    """`start` starts a side's run, and `show` gets the share that is done and each side's steps a second."""

    def __init__(
        self,
        runners: Mapping[str, Runner],
        start: Callable[[str], None],
        show: Callable[[float, Mapping[str, float]], None],
        signals: Sequence[str],
    ) -> None:
        self._runners = runners
        self._start = start
        self._show = show
        self._signals = signals
        self._started: list[str] = []

    def _launch(self, check_first: Callable[[Ready], None] | None) -> dict[str, Tally] | str:
        """Return a tally for each side, or the side that failed. They start at once unless there is a check."""
        tallies: dict[str, Tally] = {}
        for side in () if check_first else self._runners:
            self._start(side)
            self._started.append(side)
        for side, runner in self._runners.items():
            if side not in self._started:
                self._start(side)
                self._started.append(side)
            if (ready := runner.wait_until_ready()) is None:
                return side
            if check_first and not tallies:
                check_first(ready)
            tallies[side] = Tally(ready.is_asynchronous)
        return tallies

    def _take_turns(self, tallies: Mapping[str, Tally], length: Length) -> str | None:
        """Return the side that failed, if one did.

        Cores differ in speed from moment to moment, so both turns of a round start on the same one. That is where the
        last round ended, which lets the system move the pair away from a busy core.
        """
        order, cpu, shown_at = list(tallies), None, time.monotonic()
        while steps := steps_of_next_turn(list(tallies.values()), length):
            for side in order:
                if (turn := self._runners[side].take_turn(Order(steps, cpu))) is None:
                    return side
                tallies[side].add(turn)
            cpu = tallies[order[-1]].cpu
            order.reverse()
            if time.monotonic() > shown_at + _PROGRESS_INTERVAL_S:
                shown_at, slower = time.monotonic(), max(tallies.values(), key=lambda each: each.elapsed_s)
                rates = {side: 1 / each.step_s for side, each in tallies.items()}
                self._show(length.share_done(slower.steps, slower.elapsed_s), rates)
        return None

    def _take_passes(self, tallies: Mapping[str, Tally], lengths: Sequence[Length]) -> str | None:
        for number, length in enumerate(lengths):
            for side, runner in self._runners.items() if number else ():
                if runner.wait_until_ready() is None:
                    return side
            if failed := self._take_turns(
                {side: Tally(each.is_asynchronous) for side, each in tallies.items()}, length
            ):
                return failed
        return None

    def run(self, lengths: Sequence[Length], check_first: Callable[[Ready], None] | None) -> dict[str, Outcome]:
        """Take turns in each of a run's passes, and return each side's outcome.

        If one crashes, the other's half of a pair is of no use, and is not kept.
        """
        try:
            launched = self._launch(check_first)
            failed = launched if isinstance(launched, str) else self._take_passes(launched, lengths)
            kept = [failed] if failed and not self._signals else self._started
            for side in kept:
                self._runners[side].finish()
            outcomes = {side: self._runners[side].close() for side in kept}
        finally:
            for side in self._started:
                self._runners[side].abandon()
        if failed and len(self._started) > 1 and _lacked_room(outcome := outcomes[failed]) and outcome.failure:
            why = f"two copies do not fit, since the {failed} failed beside the other ({outcome.failure.message})"
            raise NoLockstep(why, outcome.paths)
        return outcomes
