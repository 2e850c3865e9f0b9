"""Puts a workload's runs in the order of their commits, and makes one sample of the repeats of a commit in a night."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

from isaaclab_bench._text import plural
from isaaclab_bench.analysis.runs import Run, oldest_first
from isaaclab_bench.errors import UsageError
from isaaclab_bench.machine.repository import Commit, Repository, is_hash
from isaaclab_bench.schema.storage.flat.importing import UNDATED

LONGEST_NIGHT = timedelta(hours=12)

Repeats = Sequence[Run]
"""These runs are one sample."""


class Commits:
    """What the repository around a folder knows of some runs' commits. There need be no repository."""

    def __init__(self, runs: Iterable[Run], folder: Path = Path()) -> None:
        self._hashes = {run.commit for run in runs if run.commit and is_hash(run.commit)}
        self._folder = folder

    def _log(self, *revisions: str) -> list[Commit]:
        with contextlib.suppress(UsageError):
            return Repository(self._folder).log(*revisions)
        return []

    @cached_property
    def subjects(self) -> dict[str, str]:
        """They are keyed by the hash, each before its ancestors."""
        known = self._log(*self._hashes) if len(self._hashes) > 1 else []
        return {commit.hash: commit.subject for commit in known if commit.hash in self._hashes}

    @cached_property
    def ranks(self) -> dict[str, int]:
        """A commit ranks above its ancestors, even if a rebase or a wrong clock gave it no later date."""
        return {commit: -index for index, commit in enumerate(self.subjects)}

    @property
    def are_missing(self) -> bool:
        return len(self._hashes) > 1 and not self.ranks

    def between(self, old: str | None, new: str | None) -> list[Commit]:
        return self._log(f"{old}..{new}") if old != new and old in self.ranks and new in self.ranks else []


def _nights(runs: Sequence[Run]) -> Iterator[Sequence[Run]]:
    """Cut runs, oldest first, at their longest pauses, until no piece is longer than a night. Dates play no part, since
    a night may span midnight in any time zone."""
    if runs[-1].started - runs[0].started <= LONGEST_NIGHT:
        yield runs
        return
    pauses = [later.started - earlier.started for earlier, later in itertools.pairwise(runs)]
    long = max(pauses) / 2
    cuts = [index for index, pause in enumerate(pauses, 1) if pause >= long]
    for start, end in itertools.pairwise([0, *cuts, len(runs)]):
        yield from _nights(runs[start:end])


def night_numbers(samples: Sequence[Repeats]) -> list[int]:
    nights = _nights(oldest_first(sample[0] for sample in samples))
    numbers = {run.started: number for number, night in enumerate(nights) for run in night}
    return [numbers[sample[0].started] for sample in samples]


def _ran_the_same(first: Run, other: Run) -> bool:
    """Untracked files may be the results of the repeat before, and a package may be imported only to fill a cache."""
    shared = (name for name in first.versions if name in other.versions and name != "task_commit")
    return first.is_edited == other.is_edited and all(first.versions[name] == other.versions[name] for name in shared)


def repeats_in(runs: Sequence[Run]) -> list[Repeats]:
    """Return the samples, in no order."""
    of_commit: dict[str | None, list[Run]] = {}
    for run in oldest_first(runs):
        of_commit.setdefault(run.commit, []).append(run)
    samples: list[Repeats] = []
    for night in (night for each in of_commit.values() for night in _nights(each)):
        left = list(night)
        while left:
            samples.append([run for run in left if _ran_the_same(left[0], run)])
            left = [run for run in left if not _ran_the_same(left[0], run)]
    return samples


def timeline(runs: Sequence[Run], commits: Commits) -> list[Repeats]:
    """Return the samples by the dates of their commits, and those of one commit by the time of their runs."""
    samples = sorted(repeats_in(runs), key=lambda each: (each[0].committed or each[0].started, each[0].started))
    ranks = commits.ranks if len(samples) > 1 else {}
    known = iter(
        sorted((each for each in samples if each[0].commit in ranks), key=lambda each: ranks[str(each[0].commit)])
    )
    return [next(known) if each[0].commit in ranks else each for each in samples]


def order_notes(samples: Sequence[Repeats], commits: Commits) -> Iterator[str]:
    """Say if the order is a guess. A wrong one passes a shift off as noise, or a loss as a gain."""
    if undated := sum(run.started == UNDATED for sample in samples for run in sample):
        yield (
            f"The files of {plural(undated, 'run')} do not say when they ran. They are taken in the order of their "
            "paths, as one night before all others."
        )
    of_date: dict[datetime, set[str | None]] = {}
    for run, *_ in samples:
        if run.committed:
            of_date.setdefault(run.committed, set()).add(run.commit)
    if tied := sum(len(each) for each in of_date.values() if len(each) > 1 and not each <= commits.ranks.keys()):
        yield (
            f"{tied:,} commits share their dates, and their repository is not at hand. So their order is a guess, "
            "which can hide a shift or reverse it. Run this in their repository."
        )
