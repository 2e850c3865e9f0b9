"""What is installed or running, found without importing it, and what to say when it is not."""

from __future__ import annotations

import importlib
import importlib.metadata
import importlib.util
import sys
from dataclasses import dataclass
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


def running_kit() -> Any:
    """Return Kit's application, or None. Importing Kit's modules early would break its start."""
    get_app = getattr(sys.modules.get("omni.kit.app"), "get_app", None)
    try:
        return get_app() if get_app else None
    except RuntimeError:  # The module is loaded, but no application is running.
        return None
