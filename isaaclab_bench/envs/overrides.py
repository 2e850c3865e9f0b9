"""Parses `key=value` tokens, and applies them to a config only if they fit it."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Iterable, Mapping, MutableMapping, Sequence
from dataclasses import FrozenInstanceError, dataclass, is_dataclass
from typing import Any, TypeVar

from isaaclab_bench.envs.engine import TaskOptions
from isaaclab_bench.envs.value_types import expected_instead
from isaaclab_bench.errors import UsageError, did_you_mean

T = TypeVar("T")

_WORDS = {"true": True, "false": False, "null": None, "none": None}


@dataclass(frozen=True)
class Override:
    token: str
    key: str
    text: str
    adds: bool
    """It was written with Hydra's leading `+`, which lets it add a key to a dict."""

    @classmethod
    def of(cls, token: str) -> Override:
        key, _, text = token.partition("=")
        return cls(token, key.lstrip("+"), text, adds=key.startswith("+"))

    @property
    def is_for_agent(self) -> bool:
        return self.key.startswith("agent.")

    @property
    def value(self) -> Any:
        try:
            return _WORDS[self.text.lower()] if self.text.lower() in _WORDS else ast.literal_eval(self.text)
        except (ValueError, SyntaxError, TypeError):
            return self.text

    def error(self, reason: str) -> UsageError:
        return UsageError(f"The override {self.token!r} {reason}", field=self.key)

    def require_for_env(self) -> None:
        if self.is_for_agent:
            raise self.error("configures an agent, and this run has none.")

    def check_type(self, current: object, annotations: Iterable[object] = ()) -> None:
        if expected := expected_instead(self.value, current, annotations):
            raise self.error(f"has the wrong type: {self.key} takes {expected}.")


def parse_overrides(tokens: Iterable[str], *, engine: str, selectors: tuple[str, ...] = ()) -> list[Override]:
    """Each token has a key that starts with `env.`, or one of the engine's `selectors`."""
    overrides = []
    for token in tokens:
        override = Override.of(token)
        override.require_for_env()
        if "=" not in token or not (override.key in selectors or override.key.startswith("env.")):
            forms = ", ".join([*(f"{selector}=NAME" for selector in selectors), "env.<field>=VALUE"])
            raise override.error(f"is not one that {engine} takes: {forms}.{did_you_mean(override.key, selectors)}")
        if not override.text.strip():
            raise override.error("has no value.")
        overrides.append(override)
    return overrides


def agreed(
    overrides: Iterable[Override], key: str, option: str, given: T | None, canonical: Callable[[str], str] = str
) -> T | None:
    """Return the value of a setting that both an option and an override can give. They must not differ."""
    for override in overrides:
        if override.key == key:
            spelling = canonical(str(override.value))
            if given is not None and spelling != canonical(str(given)):
                raise override.error(f"contradicts the run's {option}, {given}. Set it with --{option} alone.")
            given = override.value
    return given


def agreed_num_envs(overrides: Sequence[Override], key: str, given: int | None) -> int | None:
    for override in overrides:
        if override.key == key:
            override.check_type(1)
            if override.value < 1:
                raise override.error("asks for fewer than one environment.")
    return agreed(overrides, key, "num_envs", given)


def apply_override(config: object, override: Override) -> None:
    """Set the field that `env.<path>` or `agent.<path>` names in a tree of config objects, dicts and lists."""
    path, *parents, leaf = override.key.split(".")
    owner: Any = config
    for name in parents:
        owner = _child(owner, name, path, override)
        path += f".{name}"
    if not (override.adds and isinstance(owner, MutableMapping) and leaf not in owner):
        override.check_type(_child(owner, leaf, path, override), _annotations(type(owner), leaf))
    try:
        if isinstance(owner, Mapping | list | tuple):
            container: Any = owner
            container[leaf if isinstance(owner, Mapping) else int(leaf)] = override.value
        else:
            setattr(owner, leaf, override.value)
    except (TypeError, FrozenInstanceError):
        raise override.error(f"cannot be applied: {path} cannot be changed in part.") from None


def children(node: object) -> dict[str, Any]:
    """Return what an override can name directly below `node`."""
    if isinstance(node, Mapping):
        return {str(key): child for key, child in node.items()}
    if isinstance(node, list | tuple):
        return {str(index): child for index, child in enumerate(node)}
    if is_dataclass(node) and not isinstance(node, type):
        names = [*node.__dataclass_fields__, *getattr(node, "__dict__", ())]
        return {name: getattr(node, name) for name in names if not name.startswith("_") and hasattr(node, name)}
    return {}


def _child(owner: object, name: str, path: str, override: Override) -> Any:
    known = children(owner)
    if name not in known:
        raise override.error(f"names no field: {path} has no {name!r}.{did_you_mean(name, known)}")
    return known[name]


def _annotations(owner: type, name: str) -> list[object]:
    # A subclass often narrows a field by restating its default, so its bases have a say too.
    return [declared[name] for base in owner.__mro__ if name in (declared := inspect.get_annotations(base))]


def set_count_and_seed(config: Any, options: TaskOptions, overrides: Sequence[Override]) -> None:
    """Set the fields that the configs of Isaac Lab and mjlab have in common."""
    config.seed = agreed(overrides, "env.seed", "seed", options.seed)
    if (num_envs := agreed_num_envs(overrides, "env.scene.num_envs", options.num_envs)) is not None:
        config.scene.num_envs = num_envs
    if not isinstance(config.scene.num_envs, int):
        raise UsageError(
            f"{options.task} has no count of environments of its own. Give one with --num_envs.", field="num_envs"
        )
