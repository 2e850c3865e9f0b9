"""The state of the git checkout that holds some code."""

from __future__ import annotations

import os
import subprocess
import time
from pathlib import Path

from isaaclab_bench.schema.machine import GitState

TIME_LIMIT_S = 5.0

# Inside a git hook these point at the hook's repository, whichever folder git is asked about.
_REDIRECTING_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}


def git_state(path: str | Path) -> GitState | None:
    """The checkout that a file or folder belongs to. A new file belongs to it; an ignored or installed one does not.

    None also without git, or before the first commit. It takes at most `TIME_LIMIT_S`; what git has not said by then
    is None.
    """
    target = Path(path).resolve()
    folder, name = (target, ".") if target.is_dir() else (target.parent, target.name)
    deadline = time.monotonic() + TIME_LIMIT_S

    def git(*arguments: str) -> str | None:
        return _run_git(folder, arguments, deadline - time.monotonic())

    if not git("ls-files", "--", name) and (
        _is_installed(target) or not git("ls-files", "--others", "--exclude-standard", "--", name)
    ):
        return None
    head = git("log", "-1", "--no-show-signature", "--format=%H %cI")
    if not head:
        return None
    commit, date = head.split()
    branch = git("rev-parse", "--abbrev-ref", "HEAD")
    changes = git("status", "--porcelain", "--untracked-files=normal")
    return GitState(commit=commit, branch=branch, commit_date=date, dirty=None if changes is None else bool(changes))


def _is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts) or any(
        (folder / "pyvenv.cfg").is_file() for folder in (path, *path.parents)
    )


def _run_git(folder: Path, arguments: tuple[str, ...], time_left_s: float) -> str | None:
    if time_left_s <= 0:
        return None
    try:
        return subprocess.run(
            ["git", "--no-optional-locks", "--literal-pathspecs", *arguments],
            cwd=folder,
            env={name: value for name, value in os.environ.items() if name not in _REDIRECTING_VARIABLES},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=time_left_s,
            check=True,
        ).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return None
