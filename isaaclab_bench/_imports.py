"""Acts on a module when other code has imported it, and never imports it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType

import wrapt


@contextmanager
def after_import(module: str, act: Callable[[ModuleType], None]) -> Iterator[None]:
    """Act at once if it is loaded already, and not at all once the context is left."""
    pending = [act]  # wrapt cannot take a hook back.
    wrapt.register_post_import_hook(lambda loaded: [each(loaded) for each in pending], module)
    try:
        yield
    finally:
        pending.clear()
