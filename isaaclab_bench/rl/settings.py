"""An agent's config, addressed by dotted paths."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

_EXPONENT_WITHOUT_POINT = re.compile(r"[-+]?[0-9.]+e[-+]?[0-9]+").fullmatch


def _with_numbers(node: Any) -> Any:
    """YAML reads 5e-4 as text, and an override would then be held to that type."""
    if isinstance(node, dict):
        return {key: _with_numbers(value) for key, value in node.items()}
    return float(node) if isinstance(node, str) and _EXPONENT_WITHOUT_POINT(node) else node


class Settings:
    def __init__(self, tree: Mapping[str, Any]) -> None:
        self.tree: dict[str, Any] = _with_numbers(dict(tree))
        self.adjustments: list[tuple[str, int, int]] = []

    def get(self, key: str, default: Any = None) -> Any:
        node: Any = self.tree
        for name in key.split("."):
            if not isinstance(node, Mapping) or name not in node:
                return default
            node = node[name]
        return node

    def set(self, key: str, value: Any) -> None:
        *parents, leaf = key.split(".")
        node = self.tree
        for name in parents:
            node = node.setdefault(name, {})
        node[leaf] = value

    def update(self, values: Mapping[str, Any]) -> None:
        for key, value in values.items():
            self.set(key, value)

    def adjust(self, key: str, fitting: int) -> None:
        if (configured := int(self.get(key))) != fitting:
            self.adjustments.append((key, configured, fitting))
            self.set(key, fitting)

    def limit(self, key: str, most: int) -> None:
        if self.get(key) is not None:
            self.adjust(key, min(int(self.get(key)), max(most, 1)))


def nearest_divisor(frames: int, wanted: int, multiple_of: int = 1) -> int:
    """Return the minibatch size that divides `frames`, and whose ratio to `wanted` is nearest to 1."""
    small = [size for size in range(1, int(frames**0.5) + 1) if not frames % size]
    sizes = [size for size in {*small, *(frames // size for size in small)} if size > 1 and not size % multiple_of]
    return min(sorted(sizes) or [frames], key=lambda size: max(size / wanted, wanted / size))
