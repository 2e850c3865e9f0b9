"""Reads the versions of installed software from distribution metadata and git, without importing any of it."""

from __future__ import annotations

import os
import platform
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from isaaclab_bench._installed import installed_version, is_installed_file, isaaclab_package, isaaclab_release
from isaaclab_bench._text import shortened
from isaaclab_bench.schema.models.identity import Versions
from isaaclab_bench.schema.models.machine import GitState
from isaaclab_bench.schema.pointers import pointer

_NAMED_AS_THEIR_FIELD = (
    *("isaaclab", "isaaclab_newton", "isaaclab_physx", "isaaclab_ov", "isaaclab_tasks", "isaaclab_rl"),
    *("newton", "mujoco", "ovrtx", "ovphysx", "usd_core", "usd_exchange"),
    *("torch", "numpy", "cuda_bindings", "rl_games", "skrl"),
)
DISTRIBUTION_OF_FIELD = {name: name for name in _NAMED_AS_THEIR_FIELD} | {
    "warp": "warp-lang",
    "mjwarp": "mujoco-warp",
    "rsl_rl": "rsl-rl-lib",
    "sb3": "stable-baselines3",
}
_OTHER_DISTRIBUTIONS = ("gymnasium", "mjlab", "tensordict", "jax", "ray", "psutil", "nvidia-ml-py")

_UNOWNED = "It was imported from {}, and no installed distribution holds it."

_GIT_TIME_LIMIT_S = 5.0
_LONGEST_GIT_ERROR = 600

# Inside a git hook these point at the hook's repository, whichever folder git is asked about.
_REDIRECTING_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}


@dataclass(frozen=True)
class Checkout:
    """What git said of the checkout that holds a file."""

    state: GitState | None
    why_incomplete: str | None = None
    has_git_failed: bool = False
    """A repository is there, so its owner expects to see the commit."""

    def unmeasured(self, commit: str, branch: str, dirty: str) -> dict[str, str]:
        """Take the JSON Pointers at which these stand in a bundle, and return the reason for each that is missing."""
        values = {branch: self.state.branch, dirty: self.state.dirty} if self.state else {commit: None}
        return {at: self.why_incomplete for at, value in values.items() if value is None and self.why_incomplete}

    def notice(self, whose: str) -> str | None:
        what = "checkout may have changes" if self.state else "commit is not recorded"
        return f"{whose} {what}. {self.why_incomplete}" if self.has_git_failed else None


@dataclass(frozen=True)
class Imported:
    """Where the modules of a process came from."""

    versions: Mapping[str, str] = field(default_factory=dict)
    """They are keyed by the normalized name of the distribution."""
    unowned: Mapping[str, str] = field(default_factory=dict)
    """This has the folder of each top-level module that no distribution holds."""


@dataclass(frozen=True)
class Software:
    """A bundle's `versions`, its evidence's `packages`, and the reasons for what they lack."""

    versions: Versions
    packages: dict[str, str]
    unmeasured: dict[str, str]
    checkout: Checkout
    """This is Isaac Lab's."""


def installed_software(loaded: Mapping[str, str], imported: Imported | None = None) -> Software:
    """What the modules say of themselves, as `loaded_versions` returns it, wins over any metadata."""
    imported = imported or Imported()
    package = isaaclab_package()
    checkout = read_checkout(package) if package else Checkout(None, "Isaac Lab is not installed.")
    unmeasured = checkout.unmeasured("/versions/git_commit", "/versions/git_branch", "/versions/git_dirty")
    others, unowned = dict(imported.versions), dict(imported.unowned)

    def version_of(name: str, distribution: str, location: str) -> str | None:
        version = others.pop(distribution.replace("_", "-"), None)
        folder = unowned.pop(name, None) or unowned.pop(distribution.replace("-", "_"), None)
        if folder and name not in loaded:  # An installed copy's version would describe code that did not run.
            unmeasured[location] = _UNOWNED.format(folder)
            return None
        return loaded.get(name) or version or installed_version(distribution)

    fields: dict[str, Any] = {
        name: version_of(name, distribution, f"/versions/{name}")
        for name, distribution in DISTRIBUTION_OF_FIELD.items()
    }
    for required in ("isaaclab", "torch"):
        if fields[required] is None:
            fields[required] = "unknown"
            unmeasured.setdefault(f"/versions/{required}", f"No distribution named {required} is installed.")
    state = checkout.state
    fields |= {
        "kit": loaded.get("kit"),
        "isaacsim": version_of("isaacsim", "isaacsim", "/versions/isaacsim") if "kit" in loaded else None,
        "isaaclab_release": isaaclab_release(),
        "git_commit": state.commit if state else None,
        "git_branch": state.branch if state else None,
        # The field cannot be null, and a checkout is not known to be clean until git says so.
        "git_dirty": state is not None and state.dirty is not False,
    }
    usual = {name: version_of(name, name, f"/evidence/packages/{name}") for name in _OTHER_DISTRIBUTIONS}
    packages = {name: version for name, version in sorted((others | usual).items()) if version and name not in fields}
    packages |= {name: version for name, version in loaded.items() if name not in fields}
    unmeasured |= {pointer(("evidence", "packages", name)): _UNOWNED.format(folder) for name, folder in unowned.items()}
    return Software(Versions(**fields), {"python": platform.python_version()} | packages, unmeasured, checkout)


class _GitError(Exception):
    """Its text is a sentence that says why git gave no answer."""


def git_state(path: str | Path) -> GitState | None:
    return read_checkout(path).state


def read_checkout(path: str | Path) -> Checkout:
    """Describe the checkout that holds a path. A new file belongs to it; an ignored or installed one does not.

    It takes at most `_GIT_TIME_LIMIT_S`, and what git has not said by then is None.
    """
    target = Path(path).resolve()
    folder, name = (target, ".") if target.is_dir() else (target.parent, target.name)
    deadline = time.monotonic() + _GIT_TIME_LIMIT_S

    def git(*arguments: str) -> str:
        return _run_git(folder, arguments, deadline - time.monotonic())

    is_installed = is_installed_file(target)
    installed = Checkout(None, f"{target} is part of an installed package, and of no git checkout.")
    if not any(os.path.lexists(each / ".git") for each in (folder, *folder.parents)):
        return installed if is_installed else Checkout(None, f"{target} is in no git repository.")
    try:
        if not git("ls-files", "--", name):
            if is_installed:
                return installed
            if not git("ls-files", "--others", "--exclude-standard", "--", name):
                return Checkout(None, f"{target} is ignored by git, so no commit describes it.")
        commit, date = git("log", "-1", "--no-show-signature", "--format=%H %cI").split()
    except _GitError as error:
        return installed if is_installed else Checkout(None, str(error), has_git_failed=True)
    branch = None
    try:
        branch = git("rev-parse", "--abbrev-ref", "HEAD")
        changes = git("status", "--porcelain", "--untracked-files=normal")
    except _GitError as error:
        return Checkout(GitState(commit=commit, branch=branch, commit_date=date), str(error), has_git_failed=True)
    # Importing the task writes bytecode, which a repository may not have been told to ignore.
    dirty = any(not line.endswith("__pycache__/") for line in changes.splitlines())
    edited = any(not line.startswith("??") for line in changes.splitlines())
    return Checkout(GitState(commit=commit, branch=branch, commit_date=date, dirty=dirty, edited=edited))


def git_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTING_VARIABLES}


def _run_git(folder: Path, arguments: tuple[str, ...], time_left_s: float) -> str:
    try:
        return subprocess.run(
            ["git", "--no-optional-locks", "--literal-pathspecs", *arguments],
            cwd=folder,
            env=git_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=time_left_s,
            check=True,
        ).stdout.strip()
    except subprocess.TimeoutExpired:
        raise _GitError(f"git gave no answer within {_GIT_TIME_LIMIT_S:g} s.") from None
    except subprocess.CalledProcessError as error:  # Its own words hold the remedy, as for a folder of another user.
        words = " ".join(error.stderr.split()) or f"its exit status was {error.returncode}."
        raise _GitError(f"git failed: {shortened(words, _LONGEST_GIT_ERROR)}") from None
    except OSError as error:
        raise _GitError(f"git could not be started: {error}.") from None
