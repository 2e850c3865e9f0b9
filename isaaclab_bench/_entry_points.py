"""Finds the descriptors of engines and RL libraries, ours too, through their entry points."""

from __future__ import annotations

import contextlib
import functools
import importlib.metadata
import pkgutil
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar, get_args

from isaaclab_bench._installed import Requirement, installed_version
from isaaclab_bench._version import __version__
from isaaclab_bench.errors import UsageError, did_you_mean, format_error

OUR_DISTRIBUTION = "isaaclab-bench"

_Descriptor = TypeVar("_Descriptor")


@dataclass(frozen=True)
class Plugin:
    """One entry point, with the distribution that declares it."""

    name: str
    target: str
    distribution: str
    version: str

    @property
    def is_ours(self) -> bool:
        return self.distribution == OUR_DISTRIBUTION

    def version_with(self, requirement: Requirement | None) -> str | None:
        """Return the version of what it adapts, or else its own."""
        return installed_version(requirement.distribution) if requirement else self.version

    def packages(self, requirement: Requirement | None) -> dict[str, str]:
        """Return the versions that a bundle would not hold anyway."""
        if self.is_ours:
            return {}
        adapted = requirement and installed_version(requirement.distribution)
        return {self.distribution: self.version} | (
            {requirement.distribution: adapted} if requirement and adapted else {}
        )


@functools.cache
def _installed_entry_points() -> Any:
    return importlib.metadata.entry_points()


def _declared_in_checkout(group: str) -> list[Plugin]:
    """A checkout also runs uninstalled, and an editable install keeps the entry points of the day that it was made."""
    path = Path(__file__).parents[1] / "pyproject.toml"
    project = tomllib.loads(path.read_text(encoding="utf-8")).get("project", {}) if path.is_file() else {}
    declared = project.get("entry-points", {}).get(group, {}) if project.get("name") == OUR_DISTRIBUTION else {}
    return [Plugin(name, target, OUR_DISTRIBUTION, __version__) for name, target in declared.items()]


def resolve(target: Any) -> Any:
    """Return the object that a `module:name` string points to. Anything else is that object already."""
    return pkgutil.resolve_name(target) if isinstance(target, str) else target


def require_types(descriptor: object, **kinds: Any) -> None:
    """Check a descriptor's fields as it is made, so that a mistake shows where the plug-in is imported."""
    for name, kind in kinds.items():
        if not isinstance(value := getattr(descriptor, name), kind):
            wanted = " or ".join(each.__name__ for each in get_args(kind) or [kind])
            raise TypeError(f"{name} must be of type {wanted}, not {value!r}")


class Registry(Generic[_Descriptor]):
    """The plug-ins of one entry-point group. Each is imported only when it is asked for."""

    def __init__(self, group: str, kind: type[_Descriptor], noun: str, field: str) -> None:
        self._group = group
        self._kind = kind
        self._noun = noun
        self._field = field

    @functools.cached_property
    def _found(self) -> list[Plugin]:
        installed = [
            Plugin(each.name, each.value, each.dist.name, each.dist.version)
            for each in _installed_entry_points().select(group=self._group)
        ]
        ours = _declared_in_checkout(self._group) or [each for each in installed if each.is_ours]
        return [*ours, *sorted((each for each in installed if not each.is_ours), key=lambda each: each.name)]

    def plugins(self) -> list[Plugin]:
        """Return all of them, ours first."""
        return self._found

    def find(self, name: str) -> Plugin:
        if found := next((each for each in self._found if each.name == name), None):
            return found
        names = list(dict.fromkeys(each.name for each in self._found))
        message = f"There is no {self._noun} {name!r}.{did_you_mean(name, names)} Choose from {', '.join(names)}."
        raise UsageError(message, field=self._field)

    def _unusable(self, plugin: Plugin, why: str) -> UsageError:
        source = f"{plugin.distribution} {plugin.version}"
        return UsageError(f"The {self._noun} {plugin.name} from {source} cannot be used: {why}", field=self._field)

    @contextlib.contextmanager
    def guarding(self, plugin: Plugin, action: str) -> Iterator[None]:
        """Make one line of what another package's code raises, and keep what it prints out of our results."""
        if plugin.is_ours:  # A failure of the simulator or library behind it is a crash, with its traceback.
            yield
            return
        try:
            with contextlib.redirect_stdout(sys.stderr):
                yield
        except UsageError:
            raise
        except (Exception, SystemExit) as error:
            raise self._unusable(plugin, f"{action} raised {format_error(error)}") from error

    def adapter(self, plugin: Plugin, target: Any, base: type) -> Any:
        """Import the class that a descriptor names, and check that it can be built."""
        with self.guarding(plugin, f"importing {target}"):
            kind = resolve(target)
        if not (isinstance(kind, type) and issubclass(kind, base)):
            raise self._unusable(plugin, f"{target} is no subclass of {base.__name__}.")
        if missing := sorted(getattr(kind, "__abstractmethods__", ())):
            raise self._unusable(plugin, f"{kind.__name__} lacks {', '.join(missing)}.")
        return kind

    def errors(self) -> Iterator[UsageError]:
        """Yield what is wrong with each descriptor that does not load."""
        for plugin in self._found:
            try:
                self.load(plugin)
            except UsageError as error:
                yield error

    def load(self, plugin: Plugin) -> _Descriptor:
        """Import the descriptor. Whatever is wrong with it becomes a `UsageError` of one line."""
        rivals = [each.distribution for each in self._found if each.name == plugin.name and each is not plugin]
        if rivals and not plugin.is_ours:
            raise self._unusable(plugin, f"{rivals[0]} uses that name too.")
        with self.guarding(plugin, f"importing {plugin.target}"):
            descriptor = resolve(plugin.target)
        if not isinstance(descriptor, self._kind):
            raise self._unusable(plugin, f"{plugin.target} is no {self._kind.__name__}.")
        return descriptor

    def usable(self, *, only_ours: bool = False) -> Iterator[tuple[Plugin, _Descriptor]]:
        """Yield each plug-in that loads. `doctor`, and a run that names a broken one, say what is wrong with it."""
        for plugin in self._found:
            if plugin.is_ours:
                yield plugin, self.load(plugin)
            elif not only_ours:
                with contextlib.suppress(UsageError):
                    yield plugin, self.load(plugin)
