"""Temporary git worktrees of a commit, or of the working tree as it is. The user's tree and index are only read."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from isaaclab_bench.errors import UsageError
from isaaclab_bench.machine.versions import git_environment

_SUBMODULE_MODE = "160000"


def _git(folder: Path, *arguments: str | Path) -> str:
    """The repository's hooks are for the user's own checkouts, and do not run."""
    command = ["git", "--no-optional-locks", "-c", f"core.hooksPath={os.devnull}", *map(str, arguments)]
    try:
        done = subprocess.run(
            command, cwd=folder, env=git_environment(), stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
    except FileNotFoundError:
        raise UsageError("A ref needs git, which is not installed.") from None
    if done.returncode:
        raise UsageError(f"git {arguments[0]} failed in {folder}: {' '.join(os.fsdecode(done.stderr).split())}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def _entries(folder: Path, command: str, *arguments: str) -> list[str]:
    return _git(folder, command, "-z", *arguments).split("\0")[:-1]


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> Repository:
        try:
            return cls(Path(_git(folder, "rev-parse", "--show-toplevel")).resolve())
        except UsageError as error:
            raise UsageError(f"A ref is looked up in the git repository of the working directory. {error}") from None

    def commit_of(self, ref: str) -> str:
        try:
            return _git(self.root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        except UsageError:
            is_shallow = _git(self.root, "rev-parse", "--is-shallow-repository") == "true"
            hint = " The clone is shallow: fetch that commit, or all of the history." * is_shallow
            raise UsageError(f"{self.root} has no commit {ref!r}.{hint}") from None

    def _submodules(self, commit: str) -> Iterator[tuple[str, Repository, str]]:
        """Yield the path, repository and commit of each that the user has checked out."""
        for entry in _entries(self.root, "ls-tree", "-r", commit):
            (mode, _, inner_commit), path = entry.partition("\t")[0].split(), entry.partition("\t")[2]
            if mode == _SUBMODULE_MODE and (self.root / path / ".git").exists():
                yield path, Repository(self.root / path), inner_commit

    def _copy_edits(self, folder: Path, output: Path | None) -> None:
        """Make a checkout of HEAD equal to the working tree, but for what git ignores."""
        present = _entries(self.root, "ls-files", "--cached", "--others", "--exclude-standard")
        # `git diff` would refresh the index. This lists a file that was only touched too, which does no harm.
        changed = _entries(self.root, "diff-index", "--name-only", "HEAD", "--")
        for name in changed:
            if (stale := folder / name).is_symlink() or stale.is_file():
                stale.unlink()
        for name in present:
            source, target = self.root / name, folder / name
            is_wanted = (source.is_symlink() or source.is_file()) and output not in source.parents
            if is_wanted and not (target.is_symlink() or target.is_file()):
                shutil.rmtree(target, ignore_errors=True)  # The file has taken a folder's place.
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, target, follow_symlinks=False)

    def _remove(self, folder: Path) -> None:
        with contextlib.suppress(UsageError):  # It was never made, or git forgets it once its folder is gone.
            _git(self.root, "worktree", "remove", "--force", "--force", folder)

    @contextmanager
    def checkout(self, commit: str | None, folder: Path, output: Path | None = None) -> Iterator[None]:
        """Fill `folder` with a commit, or with a copy of the working tree that leaves out the folder `output`."""
        with ExitStack() as stack:
            stack.callback(self._remove, folder)
            _git(self.root, "worktree", "add", "--quiet", "--detach", folder, commit or "HEAD")
            for path, inner, inner_commit in self._submodules(commit or "HEAD"):
                stack.enter_context(inner.checkout(commit and inner_commit, folder / path))
            if commit is None:
                self._copy_edits(folder, output)
            yield
