"""Reads the versions of installed software from distribution metadata and git, without importing any of it."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import os
import platform
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

from isaaclab_bench._installed import installed_version
from isaaclab_bench.schema.models.identity import Versions
from isaaclab_bench.schema.models.machine import GitState

_NAMED_AS_THEIR_FIELD = (
    *("isaaclab", "isaaclab_newton", "isaaclab_physx", "isaaclab_ov", "isaaclab_tasks", "isaaclab_rl"),
    *("newton", "mujoco", "ovrtx", "ovphysx", "usd_core", "usd_exchange"),
    *("torch", "numpy", "cuda_bindings", "rl_games", "skrl"),
)
_DISTRIBUTION_OF_FIELD = {name: name for name in _NAMED_AS_THEIR_FIELD} | {
    "warp": "warp-lang",
    "mjwarp": "mujoco-warp",
    "rsl_rl": "rsl-rl-lib",
    "sb3": "stable-baselines3",
}
_OTHER_DISTRIBUTIONS = ("gymnasium", "mjlab", "tensordict", "jax", "ray", "psutil", "nvidia-ml-py")

_GIT_TIME_LIMIT_S = 5.0

# Inside a git hook these point at the hook's repository, whichever folder git is asked about.
_REDIRECTING_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}


def installed_versions(modules: Mapping[str, str] = MappingProxyType({})) -> tuple[Versions, dict[str, str]]:
    """Return a bundle's `versions` and its evidence's `packages`. `modules`, from `loaded_versions`, wins."""
    return versions_at(isaaclab_checkout(), modules)


def versions_at(checkout: GitState | None, modules: Mapping[str, str]) -> tuple[Versions, dict[str, str]]:
    fields: dict[str, Any] = {field: installed_version(name) for field, name in _DISTRIBUTION_OF_FIELD.items()}
    fields |= {
        "kit": None,
        "isaacsim": installed_version("isaacsim") if "kit" in modules else None,
        "isaaclab_release": _isaaclab_release(),
        "git_commit": checkout.commit if checkout else None,
        "git_branch": checkout.branch if checkout else None,
        # The field cannot be null, and a checkout is not known to be clean until git says so.
        "git_dirty": checkout is not None and checkout.dirty is not False,
    }
    packages = {"python": platform.python_version()}
    packages |= {name: version for name in _OTHER_DISTRIBUTIONS if (version := installed_version(name))}
    for name, version in modules.items():
        (fields if name in fields else packages)[name] = version
    for required in ("isaaclab", "torch"):
        fields[required] = fields[required] or "unknown"
    return Versions(**fields), packages


def isaaclab_checkout() -> GitState | None:
    package = _isaaclab_package()
    return git_state(package) if package else None


def _isaaclab_package() -> Path | None:
    try:
        spec = importlib.util.find_spec("isaaclab")
    except ValueError:  # A stand-in module in sys.modules has no spec.
        return None
    return Path(spec.origin).resolve().parent if spec and spec.origin else None


def _isaaclab_release() -> str | None:
    package = _isaaclab_package()
    if package is None:
        return None
    in_checkout = package.parts[-3:] == ("source", "isaaclab", "isaaclab")
    version_file = (package.parents[2] if in_checkout else package) / "VERSION"
    return version_file.read_text(encoding="utf-8").strip() if version_file.is_file() else None


def git_state(path: str | Path) -> GitState | None:
    """Describe the checkout that holds a path. A new file belongs to it; an ignored or installed one does not.

    Returns None outside a checkout, without git, and before the first commit. It takes at most `_GIT_TIME_LIMIT_S`,
    and what git has not said by then is None.
    """
    target = Path(path).resolve()
    folder, name = (target, ".") if target.is_dir() else (target.parent, target.name)
    deadline = time.monotonic() + _GIT_TIME_LIMIT_S

    def git(*arguments: str) -> str | None:
        return _run_git(folder, arguments, deadline - time.monotonic())

    if not git("ls-files", "--", name) and (
        is_installed_file(target) or not git("ls-files", "--others", "--exclude-standard", "--", name)
    ):
        return None
    head = git("log", "-1", "--no-show-signature", "--format=%H %cI")
    if not head:
        return None
    commit, date = head.split()
    branch = git("rev-parse", "--abbrev-ref", "HEAD")
    changes = git("status", "--porcelain", "--untracked-files=normal")
    # Importing the task writes bytecode, which a repository may not have been told to ignore.
    dirty = None if changes is None else any(not line.endswith("__pycache__/") for line in changes.splitlines())
    return GitState(commit=commit, branch=branch, commit_date=date, dirty=dirty)


def is_installed_file(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts) or any(
        (folder / "pyvenv.cfg").is_file() for folder in (path, *path.parents)
    )


def git_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTING_VARIABLES}


def _run_git(folder: Path, arguments: tuple[str, ...], time_left_s: float) -> str | None:
    if time_left_s <= 0:
        return None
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
    except (OSError, subprocess.SubprocessError):
        return None
