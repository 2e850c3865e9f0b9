"""Asks a git repository about its commits."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from isaaclab_bench.errors import UsageError, did_you_mean
from isaaclab_bench.machine.versions import git_environment

SHORT_HASH = 12

is_hash = re.compile("[0-9a-f]{7,64}").fullmatch
"""A bundle may hold any text as its commit, and git takes some texts for options or for other commits."""


def git(folder: Path, *arguments: str | Path, lines: Iterable[str] = ()) -> str:
    """`lines` are its input. The repository's hooks are for the user's own checkouts, and do not run."""
    settings = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.ignoreStat=false")
    command = ["git", "--no-optional-locks", *settings, *map(str, arguments)]
    try:
        given = "".join(f"{line}\n" for line in lines).encode()
        done = subprocess.run(command, cwd=folder, env=git_environment(), input=given, capture_output=True, check=False)
    except FileNotFoundError:
        raise UsageError("A ref needs git, which is not installed.") from None
    if done.returncode:
        raise UsageError(f"git {arguments[0]} failed in {folder}: {' '.join(os.fsdecode(done.stderr).split())}")
    return os.fsdecode(done.stdout).removesuffix("\n")


@dataclass(frozen=True)
class Commit:
    hash: str
    parents: tuple[str, ...]
    subject: str

    def __str__(self) -> str:
        return f"{self.hash[:SHORT_HASH]} {self.subject}"


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> Repository:
        try:
            return cls(Path(git(folder, "rev-parse", "--show-toplevel")).resolve())
        except UsageError as error:
            raise UsageError(f"A ref is looked up in the git repository of the working directory. {error}") from None

    def commit_of(self, ref: str) -> str:
        try:
            return git(self.root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        except UsageError:
            if git(self.root, "rev-parse", "--is-shallow-repository") == "true":
                hint = " The clone is shallow: fetch that commit, or all of the history."
            else:
                names = git(self.root, "for-each-ref", "--format=%(refname:short)").split()
                hint = f"{did_you_mean(ref, names)} A remote's commit must be fetched first."
            raise UsageError(f"{self.root} has no commit {ref!r}.{hint}") from None

    def unedited_commit(self) -> str | None:
        """Return the commit that is checked out, unless the files differ from it."""
        edits = git(self.root, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
        return None if edits else self.commit_of("HEAD")

    def log(self, *revisions: str) -> list[Commit]:
        """Return the commits that these hashes and ranges select, each before its parents. Unknown ones select none."""
        options = ("--ignore-missing", "--date-order", "--encoding=UTF-8", "--format=%x00%P%x00%s%x00", "--stdin")
        fields = git(self.root, "rev-list", *options, lines=revisions).split("\0")
        return [
            Commit(header.split()[-1], tuple(parents.split()), subject)
            for header, parents, subject in zip(fields[:-1:3], fields[1::3], fields[2::3], strict=True)
        ]
