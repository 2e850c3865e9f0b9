"""What is installed or running, found without importing it, and what to say when it is not."""

from __future__ import annotations

import importlib
import importlib.metadata
import importlib.util
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from isaaclab_bench.errors import UsageError


@dataclass(frozen=True)
class Requirement:
    """A package that an adapter needs: its top-level module, and the distribution whose version is recorded."""

    module: str
    distribution: str
    advice: str | None = None
    """This says how to install it, where `pip install` with the distribution's name is not the way."""


def extra_advice(extra: str) -> str:
    return f'In the isaaclab-bench checkout, run: pip install ".[{extra}]"'


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None if module not in sys.modules else bool(sys.modules[module])


def is_installed_file(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts) or any(
        (folder / "pyvenv.cfg").is_file() for folder in (path, *path.parents)
    )


def installed_version(distribution: str) -> str | None:
    """Return the version, or None, which is also the answer for a source tree on the path that is not installed."""
    try:
        return importlib.metadata.version(distribution)
    except (importlib.metadata.PackageNotFoundError, KeyError):  # KeyError: an uninstall left an empty record.
        return None


def _missing(requirement: Requirement, needed_for: str) -> UsageError:
    advice = requirement.advice or f"Run: pip install {requirement.distribution}"
    return UsageError(f"{needed_for} needs {requirement.distribution}, which is not installed. {advice}")


def require(requirement: Requirement | None, needed_for: str) -> None:
    """Raise a `UsageError` with the command that installs the package, unless it is there."""
    if requirement is not None and not is_installed(requirement.module):
        raise _missing(requirement, needed_for)


def import_extra(module: str, *, extra: str, needed_for: str, is_ours: bool = True) -> ModuleType:
    """Import an optional dependency. `extra` is the extra of ours, or else the distribution, that brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        if error.name != package:
            raise
        advice = extra_advice(extra) if is_ours else f"Run: pip install {extra}"
        raise _missing(Requirement(package, package, advice), needed_for) from None


def isaaclab_package() -> Path | None:
    try:
        spec = importlib.util.find_spec("isaaclab")
    except ValueError:  # A stand-in module in sys.modules has no spec.
        return None
    return Path(spec.origin).resolve().parent if spec and spec.origin else None


def isaaclab_release() -> str | None:
    """Return what Isaac Lab's `VERSION` file says. In a checkout, its distributions are numbered otherwise."""
    package = isaaclab_package()
    if package is None:
        return None
    in_checkout = package.parts[-3:] == ("source", "isaaclab", "isaaclab")
    version_file = (package.parents[2] if in_checkout else package) / "VERSION"
    return version_file.read_text(encoding="utf-8").strip() if version_file.is_file() else None


def old_isaac_lab() -> str | None:
    """Say what works here, if the Isaac Lab on the path is one whose tasks cannot be imported before Kit runs."""
    version = (isaaclab_release() or installed_version("isaaclab") or "") if isaaclab_package() else ""
    if not version.startswith(("0.", "1.", "2.")):
        return None
    release = version if version.startswith("2.") else "2"  # The distribution in its checkout is numbered 0.x.
    return (
        f"Isaac Lab {release} is installed, and Isaac Lab's tasks run only with 3.0 or later. "
        "Other engines' tasks, factories, producers and the commands on stored results work here, "
        "and `isaaclab-bench record` measures a training script of Isaac Lab 2."
    )


def order_path_as_isaac_lab() -> None:
    """Isaac Sim's scripts put its bundled packages ahead of pip's. Importing Isaac Lab 3 moves them behind."""
    if any("pip_prebundle" in str(entry) for entry in sys.path) and isaaclab_package() and not old_isaac_lab():
        importlib.import_module("isaaclab")


def running_kit() -> Any:
    """Return Kit's application, or None. Importing Kit's modules early would break its start."""
    get_app = getattr(sys.modules.get("omni.kit.app"), "get_app", None)
    try:
        return get_app() if get_app else None
    except RuntimeError:  # The module is loaded, but no application is running.
        return None
