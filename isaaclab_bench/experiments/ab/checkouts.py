"""Temporary git worktrees of a commit, or of the working tree as it is. The user's tree and index are only read."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from isaaclab_bench._files import real_path
from isaaclab_bench.errors import UsageError
from isaaclab_bench.machine.repository import git

_SUBMODULE_MODE = "160000"


def _entries(folder: Path, command: str, *arguments: str) -> list[str]:
    return git(folder, command, "-z", *arguments).split("\0")[:-1]


def _submodules(root: Path, commit: str) -> Iterator[tuple[str, str]]:
    """Yield the path and the commit of each that the user has checked out."""
    for entry in _entries(root, "ls-tree", "-r", commit):
        (mode, _, inner_commit), path = entry.partition("\t")[0].split(), entry.partition("\t")[2]
        if mode == _SUBMODULE_MODE and (root / path / ".git").exists():
            yield path, inner_commit


def _copy_working_tree(root: Path, folder: Path, output: Path | None) -> None:
    """Make a checkout of HEAD equal to the working tree, but for what git ignores."""
    untracked = _entries(root, "ls-files", "--others", "--exclude-standard")
    added = [name for name in untracked if output not in (root / name).parents]
    # Every file is copied, since git can be told to overlook an edit, as with `--assume-unchanged`.
    for name in _entries(folder, "ls-files"):
        if (stale := folder / name).is_symlink() or stale.is_file():
            stale.unlink()
    for name in (*added, *_entries(root, "ls-files")):
        source, target = root / name, folder / name
        if (source.is_symlink() or source.is_file()) and not (target.is_symlink() or target.is_file()):
            shutil.rmtree(target, ignore_errors=True)  # The file has taken a folder's place.
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, target, follow_symlinks=False)


def _bend_links(root: Path, folder: Path) -> None:
    """An absolute link into the user's tree would give both sides the same file. Point it at the checkout's."""
    tracked = set(_entries(folder, "ls-files"))
    for name in (*tracked, *_entries(folder, "ls-files", "--others")):
        link = folder / name
        if link.is_symlink() and (target := real_path(link)).is_relative_to(root):
            own = folder / target.relative_to(root)
            if own.exists() and not target.is_relative_to(folder):
                is_unedited = name in tracked and not git(folder, "status", "--porcelain", "--", name)
                link.unlink()
                link.symlink_to(os.path.relpath(own, link.parent))
                if is_unedited:  # The bundle must not report this as an edit.
                    git(folder, "update-index", "--assume-unchanged", "--", name)


def _remove(root: Path, folder: Path) -> None:
    with contextlib.suppress(UsageError):  # It was never made, or git forgets it once its folder is gone.
        git(root, "worktree", "remove", "--force", "--force", folder)


@contextmanager
def checkout(root: Path, commit: str | None, folder: Path, output: Path | None = None) -> Iterator[None]:
    """Fill `folder` with a commit, or with a copy of the working tree that leaves out the folder `output`."""
    with ExitStack() as stack:
        stack.callback(_remove, root, folder)
        git(root, "worktree", "add", "--quiet", "--detach", folder, commit or "HEAD")
        for path, inner_commit in _submodules(root, commit or "HEAD"):
            stack.enter_context(checkout(root / path, commit and inner_commit, folder / path))
        if commit is None:
            _copy_working_tree(root, folder, output)
        _bend_links(root, folder)
        yield


def remove_left_over(root: Path, scratch: Path) -> None:
    """Remove the worktrees that a killed process left in this folder, those of submodules first."""
    for path, _ in _submodules(root, "HEAD"):
        remove_left_over(root / path, scratch)
    for line in git(root, "worktree", "list", "--porcelain").splitlines():
        if (folder := Path(line.removeprefix("worktree "))).is_relative_to(scratch):
            _remove(root, folder)
