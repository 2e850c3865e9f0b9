"""The descriptor by which an RL library is found, and the options that belong to one library alone."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

from isaaclab_bench._entry_points import Registry, require_types
from isaaclab_bench._installed import Requirement
from isaaclab_bench.errors import UsageError, blaming, did_you_mean
from isaaclab_bench.options.option import Option, check_value, choices_of, flag_of, options_of
from isaaclab_bench.options.requests import REQUEST_TYPES
from isaaclab_bench.rl.checkpoints import Checkpoint
from isaaclab_bench.rl.trainer import Trainer

_COMMAND_FLAGS = ("help", "json", "repeats")


def _taken_names() -> set[str]:
    declared = [each for kind in REQUEST_TYPES.values() for each in options_of(kind).items()]
    return {*_COMMAND_FLAGS, *(name for name, _ in declared), *(flag_of(*each) for each in declared)}


def _check_declaration(name: str, option: Option) -> None:
    if name in _taken_names() or not name.isidentifier():
        raise ValueError(f"an option cannot be named {name!r}")
    if option.type not in (bool, int, float, str) and not choices_of(option):
        raise ValueError(f"the type of the option {name} must be bool, int, float, str or a Literal")
    if option.type is bool and option.default:
        raise ValueError(f"the switch {name} must be off by default")
    try:
        if option.default is not None:
            check_value(name, option, option.default)
    except UsageError as error:
        raise ValueError(f"the default of {error}") from None


@dataclass(frozen=True)
class RlLibrary:
    """Describes an RL library. The name of its entry point in `isaaclab_bench.rl_libraries` goes to `--rl_library`."""

    trainer: type[Trainer] | str
    """With `module:Class`, the adapter is imported only in the worker, where that is timed."""
    default_config: Mapping[str, Any] | Path
    """This config, or this YAML file, serves for a task that brings none for the library."""
    _: KW_ONLY
    requires: Requirement | None = None
    options: Mapping[str, Option] = field(default_factory=dict)
    """Each becomes a flag of `training` and `play`, and a key in a sweep."""
    training_options: Mapping[str, Option] = field(default_factory=dict)
    check_options: Callable[[Mapping[str, Any]], None] | None = None
    """It raises `UsageError` for options that do not go together."""
    config_key: Callable[[Mapping[str, Any]], str | None] | None = None
    """It says which of an Isaac Lab task's agent configs the options ask for, if not `NAME_cfg_entry_point`."""
    wrote: Callable[[Checkpoint], bool] | None = None
    """It says whether a checkpoint is this library's. Without it, only `Trainer.load` finds that out."""
    multi_gpu: bool = False

    def __post_init__(self) -> None:
        require_types(self, trainer=type | str, default_config=Mapping | Path, requires=Requirement | None)
        if isinstance(self.default_config, Path) and not self.default_config.is_file():
            raise ValueError(f"the default config {self.default_config} does not exist")
        for name, option in _declared(self, "training").items():
            _check_declaration(name, option)


LIBRARIES = Registry("isaaclab_bench.rl_libraries", RlLibrary, "RL library", "backend")


def _declared(library: RlLibrary, workflow: str) -> dict[str, Option]:
    return {**library.options, **(library.training_options if workflow == "training" else {})}


def load_library(name: str) -> RlLibrary:
    return LIBRARIES.load(LIBRARIES.find(name))


def load_trainer(name: str) -> type[Trainer]:
    kind: type[Trainer] = LIBRARIES.adapter(LIBRARIES.find(name), load_library(name).trainer, Trainer)
    return kind


def options_by_library(workflow: str, chosen: str | None, *, of_all: bool = False) -> dict[str, dict[str, Option]]:
    """Return the options of the chosen library, and those of ours or of all that it does not shadow."""
    libraries = {chosen: load_library(chosen)} if chosen else {}
    libraries |= {plugin.name: library for plugin, library in LIBRARIES.usable(only_ours=not of_all)}
    found: dict[str, dict[str, Option]] = {}
    for name, library in libraries.items():
        taken = {key for options in found.values() for key in options}
        found[name] = {key: option for key, option in _declared(library, workflow).items() if key not in taken}
    return found


def _foreign_option(name: str, library: str, workflow: str) -> UsageError:
    by_library = options_by_library("training", library, of_all=True)
    owner = next((each for each, options in by_library.items() if name in options), None)
    if owner is None:
        return UsageError(f"{library} has no option {name}.{did_you_mean(name, by_library[library])}", field=name)
    of_what = f"training, not of {workflow}" if owner == library else f"{owner}, not of {library}"
    return UsageError(f"--{name} is an option of {of_what}.", field=name)


def check_library_options(name: str, workflow: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that differ from their defaults, as plain values in the library's own order."""
    library = load_library(name)
    declared = _declared(library, workflow)
    given = {key: value for key, value in given.items() if value is not None}
    for key, value in given.items():
        if key not in declared and value is not False:  # A sweep may turn a switch off for all its libraries.
            raise _foreign_option(key, name, workflow)
    values = {key: check_value(key, option, given[key]) for key, option in declared.items() if key in given}
    values = {key: value for key, value in values.items() if value is not False and value != declared[key].default}
    if library.check_options:
        with LIBRARIES.guarding(LIBRARIES.find(name), "check_options"), blaming("backend"):
            library.check_options(with_defaults(library, workflow, values))
    return values


def with_defaults(library: RlLibrary, workflow: str, values: Mapping[str, Any]) -> dict[str, Any]:
    defaults = {name: option.default for name, option in _declared(library, workflow).items()}
    return {name: value for name, value in defaults.items() if value is not None} | dict(values)
