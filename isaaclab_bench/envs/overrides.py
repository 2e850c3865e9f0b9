"""Parses `key=value` tokens, and applies them to a config only if they fit it."""

from __future__ import annotations

import ast
import inspect
import json
from collections.abc import Callable, Iterable, Mapping, MutableMapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import FrozenInstanceError, dataclass, field, is_dataclass
from typing import Any, TypeVar

from isaaclab_bench.envs.engine import TaskOptions
from isaaclab_bench.envs.value_types import expected_instead
from isaaclab_bench.errors import UsageError, did_you_mean

_T = TypeVar("_T")

_WORDS = {"true": True, "false": False, "null": None, "none": None}
SWITCH_WORDS = {"on": True, "off": False}


@dataclass
class SwitchWords:
    """How the overrides that say `on` or `off` were read, which only their fields decide."""

    switches: dict[str, str] = field(default_factory=dict)
    """Each token that set a switch has its usual spelling here, so that both are one workload."""
    doubts: list[UsageError] = field(default_factory=list)
    """These fields can take both, and got the text. In a sweep file that is an error, since YAML means the switch."""


_switch_words: ContextVar[SwitchWords] = ContextVar("switch_words")


def note_switch_words() -> SwitchWords:
    """Return what the overrides from here on fill in, whichever engine or library applies them."""
    _switch_words.set(words := SwitchWords())
    return words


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
        """This is what the text spells, whatever the field takes."""
        if self.text.lower() in _WORDS:
            return _WORDS[self.text.lower()]
        with suppress(ValueError, SyntaxError, TypeError):
            return ast.literal_eval(self.text)
        with suppress(ValueError):  # A list or dict with true, false or null in it.
            if isinstance(value := json.loads(self.text), list | dict):
                return value
        return self.text

    def value_for(self, current: object, annotations: Sequence[object] = ()) -> Any:
        """Return the value, which must fit the field. The field decides whether `none`, `on` and `off` are text."""

        def takes(value: object) -> bool:
            return expected_instead(value, current, annotations) is None

        word, noted = self.text.lower(), _switch_words.get(SwitchWords())
        if word in ("none", *SWITCH_WORDS) and takes(self.text):
            other = SWITCH_WORDS.get(word)
            is_a_choice = not takes(f"not {self.text}")  # A Literal names it.
            if is_a_choice or not takes(other):
                return self.text
            if other is None:
                return self.text if isinstance(current, str) and self.text != "None" else None
            forms = f"{json.dumps(other)} or \"'{self.text}'\""
            noted.doubts.append(
                self.error(f"may mean a switch or a text, and {self.key} can take both. Write {forms}.")
            )
            return self.text
        if word in SWITCH_WORDS and takes(SWITCH_WORDS[word]):
            noted.switches[self.token] = self.token.removesuffix(self.text) + json.dumps(SWITCH_WORDS[word])
            return SWITCH_WORDS[word]
        self.check_type(current, annotations)
        return self.value

    def error(self, reason: str) -> UsageError:
        return UsageError(f"The override {self.token!r} {reason}", field=self.key)

    def require_for_env(self) -> None:
        if self.is_for_agent:
            raise self.error("configures an agent, and this run has none.")

    def check_type(self, current: object, annotations: Iterable[object] = ()) -> None:
        if expected := expected_instead(self.value, current, annotations):
            # The value is not quoted back: YAML may have made 1.1 of a sweep file's 1.10.
            advice = " Quote it twice to give it as text, as in \"'7'\"." * (expected in ("text", "null or text"))
            raise self.error(f"has the wrong type: {self.key} takes {expected}.{advice}")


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
    overrides: Iterable[Override], key: str, option: str, given: _T | None, canonical: Callable[[str], str] = str
) -> _T | None:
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
    if override.adds and isinstance(owner, MutableMapping) and leaf not in owner:
        value = override.value_for(None)
    else:
        value = override.value_for(_child(owner, leaf, path, override), _annotations(type(owner), leaf))
    try:
        if isinstance(owner, Mapping | list | tuple):
            container: Any = owner
            container[leaf if isinstance(owner, Mapping) else int(leaf)] = value
        else:
            setattr(owner, leaf, value)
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
