"""What is installed, or running, found without importing it."""

from __future__ import annotations

import importlib.metadata
import sys
from typing import Any


def installed_version(distribution: str) -> str | None:
    """None also for a source tree that is on the path without being installed."""
    try:
        return importlib.metadata.version(distribution)
    except (importlib.metadata.PackageNotFoundError, KeyError):  # KeyError: an uninstall left an empty record.
        return None


def running_kit() -> Any:
    """Kit's application, or None. Importing Kit's modules early would break its start."""
    get_app = getattr(sys.modules.get("omni.kit.app"), "get_app", None)
    try:
        return get_app() if get_app else None
    except RuntimeError:  # The module is loaded, but no application is running.
        return None
