"""The commits between two refs as one path, and the branches that its merges bring in."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from isaaclab_bench.errors import UsageError
from isaaclab_bench.experiments.bisection.search import Blame
from isaaclab_bench.machine.repository import Commit, Repository, git

_MOST_FILES_FOLLOWED = 100


class CommitRange:
    def __init__(self, good: str, bad: str) -> None:
        if ".." in good + " " + bad:
            raise UsageError("--good and --bad each take one commit, and no range.")
        self.repository = Repository.around(Path.cwd())
        self.good, self.bad = map(self.repository.commit_of, (good, bad))
        if self.good == self.bad:
            raise UsageError(f"{good} and {bad} are the same commit. Uncommitted edits are for ab --baseline_ref.")
        try:
            self._fork = git(self.repository.root, "merge-base", self.good, self.bad)
        except UsageError:
            raise UsageError(f"{good} and {bad} share no history. If the clone is shallow, fetch all of it.") from None
        if self._fork == self.bad:
            raise UsageError(f"The bad commit, {bad}, comes before the good one, {good}. Swap them.")
        self.commits = {each.hash: each for each in self.repository.log(f"{self._fork}..{self.bad}")}
        self._merges: dict[str, tuple[str, str]] = {}
        """This has, for each commit of a branch, the step in which that was merged."""

    def path(self) -> list[str]:
        """Follow first parents, as far as they lead to the good commit. One on another branch leads by the fork."""
        after = {self._fork}
        for commit in reversed(self.commits.values()):
            after |= {commit.hash} if not after.isdisjoint(commit.parents) else set()
        path = [self.bad]
        while path[-1] != self._fork:
            path.append(next(parent for parent in self.commits[path[-1]].parents if parent in after))
        return list(dict.fromkeys([self.good, *reversed(path)]))

    def merged_by(self, commit: str) -> str | None:
        return self._merges[commit][1] if commit in self._merges else None

    def _main_lines(self, commit: str) -> Iterator[str]:
        while commit in self._merges:
            main_line, commit = self._merges[commit]
            yield main_line

    def _brought_in(self, old: str, new: str) -> dict[str, Mapping[str, Commit]]:
        """Return the commits that each further parent of a merge adds to the lines that are being searched."""
        known = [f"^{each}" for each in (old, *self._main_lines(new))]
        parents = self.commits[new].parents if new in self.commits else ()
        return {
            parent: {each.hash: each for each in self.repository.log(parent, *known)}
            for parent in parents
            if parent != old
        }

    def branches(self, old: str, new: str) -> Iterator[list[str]]:
        for tip, own in self._brought_in(old, new).items():
            path = [tip]
            while path[-1] in own and own[path[-1]].parents:
                path.append(own[path[-1]].parents[0])
            self._merges |= dict.fromkeys(path[:-1], (old, new))
            if len(path) > 1:
                yield path[::-1]

    def blame(self, old: str, new: str) -> Blame:
        if new not in self.commits:
            return "elsewhere"
        brought = self._brought_in(old, new)
        return "known" if new in self._merges and brought and not any(brought.values()) else "culprit"

    def undoing(self, old: str, new: str, end: str) -> set[str]:
        """Return the later commits that say they revert this one, or that make its files what they were before it."""
        root, later = self.repository.root, f"{new}..{end}"
        found = set(git(root, "rev-list", "--fixed-strings", f"--grep=This reverts commit {new}", later).split())
        names = git(root, "diff-tree", "-r", "-z", "--name-only", old, new).split("\0")[:-1]
        if 0 < len(names) <= _MOST_FILES_FOLLOWED:
            files = ["--", *(f":(literal){name}" for name in names)]
            touching = git(root, "rev-list", "--first-parent", later, *files).split()
            found |= {each for each in touching if not git(root, "diff-tree", "-r", "--name-only", old, each, *files)}
        return found
