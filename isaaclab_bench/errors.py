"""The error that every layer raises for a request that cannot be honoured."""

from __future__ import annotations

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType

__all__ = ["UsageError"]


class UsageError(ValueError):
    """The user asked for something that cannot be done. The message is one line and names the cause."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the names closest to `name`, or nothing when none is close."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    near = difflib.get_close_matches(name.casefold(), by_folded, n=3, cutoff=0.6)
    return f" Did you mean {', '.join(by_folded[match] for match in near)}?" if near else ""


def missing_extra(package: str, *, extra: str, needed_for: str, is_ours: bool = True) -> UsageError:
    """The refusal, with the command that installs it: an extra of ours, or a package."""
    advice = (
        f'In the isaaclab-bench checkout, run: pip install ".[{extra}]"' if is_ours else f"Run: pip install {extra}"
    )
    return UsageError(f"{needed_for} needs {package}, which is not installed. {advice}")


def import_extra(module: str, *, extra: str, needed_for: str, is_ours: bool = True) -> ModuleType:
    """Import an optional dependency, or refuse."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        if error.name != package:
            raise
        raise missing_extra(package, extra=extra, needed_for=needed_for, is_ours=is_ours) from None
