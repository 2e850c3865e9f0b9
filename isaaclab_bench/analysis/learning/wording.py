"""The one sentence that answers first."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from isaaclab_bench._text import plural, quantity
from isaaclab_bench.analysis.learning.courses import Goal
from isaaclab_bench.analysis.learning.result import LearningRow

_MOST_NAMED = 4


@dataclass(frozen=True)
class Standing:
    """How the leading row stands against the others, in seconds, frames or the final return."""

    by: str
    leader: LearningRow
    behind: Sequence[str]
    close: Sequence[str]
    unknown: int
    """This many rows have no such figure."""

    @property
    def winner(self) -> str | None:
        return self.leader.name if self.behind and not self.close and not self.unknown else None


def listed(names: Sequence[str]) -> str:
    *first, last = (
        names if len(names) <= _MOST_NAMED else [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more"]
    )
    return f"{', '.join(first)} and {last}" if first else last


def goal_words(goal: Goal) -> str:
    if isinstance(goal, tuple):
        return f"a success of {goal[0]:g} ({plural(goal[1], 'time')} in a row)"
    return f"a return of {goal:.10g}"


def _undecided(standing: Standing, question: str, lead: str) -> str:
    return f"the seeds cannot tell {question}: {lead}, but is not clearly ahead of {listed(standing.close)}"


def _of_times(standing: Standing, in_frames: Standing | None, goal: Goal) -> str:
    row, target = standing.leader, goal_words(goal)
    median = getattr(row, standing.by).value
    count = f"{row.reached} of {plural(len(row.seeds), 'seed')}"
    if median is None:
        return f"too few seeds reach {target} for a median: {row.name} does best, with {count}"
    time = f"a median of {quantity(median, 's' if standing.by == 'seconds' else 'frames')}"
    first = "first" if standing.by == "seconds" else "in the fewest frames"
    if standing.close:
        text = _undecided(standing, f"which reaches {target} {first}", f"{row.name} leads with {time}")
    elif standing.behind:
        text = f"{row.name} reaches {target} {first}{' of the rows with times' * bool(standing.unknown)}, in {time}"
    else:
        return f"{row.name} reaches {target} with {count}, in {time}"
    if in_frames and in_frames.winner:
        text += "; it also needs" if in_frames.winner == standing.winner else f"; {in_frames.winner} needs"
        return f"{text} the fewest frames"
    return text + "; in frames, the seeds cannot tell" * bool(in_frames and not standing.close)


def _of_returns(standing: Standing, frames: int | None) -> str:
    row = standing.leader
    iqm = f"an IQM of {quantity(row.iqm.value if row.iqm else None)} after {quantity(frames, 'frames')}"
    if standing.close:
        return _undecided(standing, "which ends highest", f"{row.name} has {iqm}")
    among = " of the rows with a final return" * bool(standing.unknown)
    return f"{row.name} ends highest{among}, with {iqm}" if standing.behind else f"{row.name} ends with {iqm}"


def answer(standing: Standing | None, in_frames: Standing | None, goal: Goal | None, final_frames: int | None) -> str:
    if standing and goal is not None and standing.by != "final_return":
        text = _of_times(standing, in_frames, goal)
    else:
        text = _of_returns(standing, final_frames) if standing else "the runs have no final return to compare"
        text = text if goal is None else f"no seed is known to reach {goal_words(goal)}; {text}"
    is_name = standing is not None and text.startswith(f"{standing.leader.name} ")
    return f"{text if is_name else text[0].upper() + text[1:]}."
