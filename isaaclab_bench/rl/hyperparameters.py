"""An agent's resolved config, as flat and plain JSON."""

from __future__ import annotations

import inspect
import math
import os
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from typing import Any

from isaaclab_bench._secrets import MASK, masked
from isaaclab_bench.rl.trainer import Trainer


def keyword_defaults(function: Callable[..., Any], prefix: str = "") -> dict[str, Any]:
    """Return what a library's constructor takes for each argument that it is not given."""
    parameters = inspect.signature(function).parameters.values()
    return {
        prefix + each.name: each.default
        for each in parameters
        if each.default is not each.empty and not each.name.startswith("_")
    }


def _plain(value: Any) -> Any:
    """Any other object goes by its name or its type's, since its `repr` may hold an address."""
    if isinstance(value, Enum):
        return value.name
    if getattr(value, "shape", None) == () and hasattr(value, "item"):
        value = value.item()
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, str | os.PathLike):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    named = value if hasattr(value, "__qualname__") else type(value)
    return f"{named.__module__}:{named.__qualname__}"


def _leaves(path: str, node: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(node, list) and any(isinstance(each, dict) for each in node):
        node = dict(enumerate(node))
    if isinstance(node, dict) and node:
        for key, child in node.items():
            yield from _leaves(f"{path}.{key}", child)
    else:
        # An override makes a number of a password that is all digits.
        yield path, MASK if masked({path: str(node)})[path] == MASK else masked(node)


def _flat(tree: Mapping[str, Any]) -> dict[str, Any]:
    return dict(leaf for key, node in _plain(tree).items() for leaf in _leaves(key, node))


def hyperparameters(trainer: Trainer) -> dict[str, Any]:
    """Leave out the seed, the budget and the run's folder. The bundle has those, and a config's budget may be stale."""
    given = _flat(trainer.settings.tree)
    defaults = {
        key: value
        for key, value in _flat(trainer.library_defaults()).items()
        if not any(f"{each}.".startswith(f"{key}.") or key.startswith(f"{each}.") for each in given)
    }
    folder = trainer.setup.folder
    return {
        key: value
        for key, value in sorted((given | defaults).items())
        if key not in (trainer.seed_key, trainer.budget_key)
        and not (isinstance(value, str) and (folder.name in value or value == str(folder.parent)))
    }
