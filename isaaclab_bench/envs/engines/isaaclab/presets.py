"""Checks the presets that a run asks for, and works out which ones are in effect."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import MISSING, dataclass
from typing import Any

from isaaclab_tasks.utils import PresetCfg
from isaaclab_tasks.utils.preset_target import PresetTarget

from isaaclab_bench.envs.overrides import Override, children
from isaaclab_bench.errors import UsageError, did_you_mean

SELECTORS = ("physics", "renderer", "presets")

_DEFAULT = "default"


@dataclass(frozen=True)
class _Fork:
    """A place where the config offers alternatives, on the branch that the run takes."""

    path: str
    alternatives: dict[str, Any]
    taken: str


class PresetSelection:
    """Sorts the overrides into those that choose presets and the rest, against a config not yet resolved."""

    def __init__(
        self, declared: object, presets: Sequence[str], overrides: Sequence[Override], agent: object = None
    ) -> None:
        self._requests = [("presets", name) for name in presets] + [
            (override.key, name.strip())
            for override in overrides
            if override.key in SELECTORS
            for name in override.text.split(",")
            if name.strip()
        ]
        self._by_path = {each.key: each for each in overrides if isinstance(each.value, str)}
        self._forks = [*self._walk(declared, "env"), *self._walk(agent, "agent")]
        for selector, name in self._requests:
            self._check_request(selector, name)
        at_forks = {fork.path for fork in self._forks}
        choices = [each for each in overrides if each.key in at_forks and isinstance(each.value, str)]
        self.tokens = [f"{selector}={name}" for selector, name in self._requests]
        self.tokens += [f"{each.key}={each.value}" for each in choices]
        self.other_overrides = [each for each in overrides if each.key not in SELECTORS and each not in choices]

    @property
    def in_effect(self) -> tuple[str, ...]:
        """These are the names that it would change nothing to add, so a default reads the same named or not."""
        names = {name for fork in self._forks for name in fork.alternatives} - {_DEFAULT}
        changing = {
            name
            for fork in self._forks
            for name, alternative in fork.alternatives.items()
            if not _same(alternative, fork.alternatives[fork.taken])
        }
        return tuple(sorted(names - changing))

    def _walk(self, node: object, path: str) -> Iterator[_Fork]:
        while isinstance(node, PresetCfg):
            alternatives = _alternatives(node)
            fork = _Fork(path, alternatives, self._choose(path, alternatives))
            yield fork
            node = alternatives[fork.taken]
        for name, child in children(node).items():
            yield from self._walk(child, f"{path}.{name}")

    def _choose(self, path: str, alternatives: dict[str, Any]) -> str:
        named = _listed(alternatives)
        if (override := self._by_path.get(path)) is not None:
            if (name := _current_name(override.value, alternatives)) not in alternatives:
                raise override.error(f"names no preset of {path}, which has {named}.")
            return name
        for name in [*(_current_name(name, alternatives) for _, name in self._requests), _DEFAULT]:
            if name in alternatives:
                return name
        raise UsageError(f"{path} has no default preset. Choose one of {named}.", field="presets")

    def _check_request(self, selector: str, name: str) -> None:
        valid = {
            candidate: alternative
            for fork in self._forks
            for candidate, alternative in fork.alternatives.items()
            if selector == "presets" or PresetTarget(selector).matches(alternative)
        }
        if _current_name(name, valid) not in valid:
            noun = "preset" if selector == "presets" else f"{selector} preset"
            raise UsageError(
                f"This task has no {noun} {name!r}.{did_you_mean(name, valid)} It has {_listed(valid)}.", field=selector
            )


def _alternatives(node: object) -> dict[str, Any]:
    # A task module may assign an alternative on the class after instances exist, and Isaac Lab prefers that one.
    on_class = {name: value for name, value in vars(type(node)).items() if value is not None}
    public = {name: value for name, value in on_class.items() if not name.startswith("_") and not callable(value)}
    return children(node) | public


def _current_name(name: str, alternatives: dict[str, Any]) -> str:
    return name if name in alternatives else str(PresetTarget.all_legacy_aliases().get(name, name))


def _listed(alternatives: dict[str, Any]) -> str:
    return ", ".join(sorted(alternatives.keys() - {_DEFAULT})) or "none"


def _same(first: object, second: object) -> bool:
    """Test for equality in a way that survives what deep-copied configs hold: arrays, and copies of MISSING."""
    if first is second:
        return True
    left, right = children(first), children(second)
    if not (left or right):
        return all(isinstance(leaf, type(MISSING)) for leaf in (first, second)) or repr(first) == repr(second)
    return (
        type(first) is type(second)
        and left.keys() == right.keys()
        and all(_same(left[name], right[name]) for name in left)
    )
