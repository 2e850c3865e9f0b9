"""The libraries, and the flags that belong to some of them only."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, get_args

from isaaclab_bench._text import with_underscores
from isaaclab_bench.errors import UsageError, did_you_mean
from isaaclab_bench.options.requests import BenchmarkRlLibrary

LIBRARIES: tuple[BenchmarkRlLibrary, ...] = get_args(BenchmarkRlLibrary)


@dataclass(frozen=True)
class Flag:
    library: BenchmarkRlLibrary
    in_play: bool
    help: str
    parsing: Mapping[str, Any]


LIBRARY_FLAGS = {
    "experiment_name": Flag("rsl_rl", False, "the experiment's name", {}),
    "run_name": Flag("rsl_rl", False, "the run's name", {}),
    "logger": Flag("rsl_rl", False, "turn its own logging on", {"choices": ("wandb", "tensorboard", "neptune")}),
    "log_project_name": Flag("rsl_rl", False, "the project in wandb or neptune", {}),
    "keep_all_info": Flag("sb3", True, "pass all of the env's extras on", {"action": "store_true", "default": None}),
    "log_interval": Flag("sb3", False, "print its own log every so many frames", {"type": int}),
    "ml_framework": Flag("skrl", True, "only torch can be measured", {"choices": ("torch", "jax")}),
    "algorithm": Flag("skrl", True, "the algorithm", {"type": str.upper, "choices": ("AMP", "PPO", "IPPO", "MAPPO")}),
}

# Isaac Lab's requests lack fields for these, so its users pass them among the backend's arguments.
_REQUEST_FLAGS: dict[str, Mapping[str, Any]] = {
    "checkpoint": {},
    "frontend": {},
    "run_timestamp": {},
    "video": {"action": "store_true", "default": None},
    "video_length": {"type": int},
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"In backend_args: {message}.")


@dataclass(frozen=True)
class BackendArgs:
    options: dict[str, Any]
    """The library's own flags that were given."""
    request_fields: dict[str, Any]
    overrides: tuple[str, ...]


def _check_options(library: str, options: Mapping[str, Any], *, for_play: bool) -> None:
    for name in options:
        flag = LIBRARY_FLAGS[name]
        if flag.library != library:
            raise UsageError(f"--{name} is an option of {flag.library}, not of {library}.")
        if for_play and not flag.in_play:
            raise UsageError(f"--{name} is an option of training, not of play.")
    if options.get("ml_framework") == "jax":
        raise UsageError("--ml_framework jax is not supported: skrl is measured on torch.")
    if "log_project_name" in options and options.get("logger") not in ("wandb", "neptune"):
        raise UsageError("--log_project_name needs --logger wandb or --logger neptune.")
    if options.get("log_interval", 1) < 1:
        raise UsageError(f"--log_interval must be at least 1, not {options['log_interval']}.")


def parse_backend_args(library: str, tokens: Sequence[str], *, for_play: bool) -> BackendArgs:
    parser = _Parser(add_help=False, allow_abbrev=False)
    flags = {name: flag.parsing for name, flag in LIBRARY_FLAGS.items()} | _REQUEST_FLAGS
    for name, parsing in flags.items():
        parser.add_argument(f"--{name}", **parsing)
    parsed, rest = parser.parse_known_args([with_underscores(token) for token in tokens])
    for token in rest:
        if token.startswith("-"):
            hint = did_you_mean(token, (f"--{name}" for name in flags))
            raise UsageError(f"{library} has no option {token}.{hint} Set its config with agent.<path>=VALUE.")
    given = {name: value for name, value in vars(parsed).items() if value is not None}
    options = {name: value for name, value in given.items() if name in LIBRARY_FLAGS}
    _check_options(library, options, for_play=for_play)
    return BackendArgs(options, {name: given[name] for name in given if name in _REQUEST_FLAGS}, tuple(rest))


def as_tokens(options: Mapping[str, Any]) -> tuple[str, ...]:
    """The library's own flags, in one spelling and one order."""
    given = ((name, options.get(name)) for name in LIBRARY_FLAGS)
    return tuple(f"--{name}" if value is True else f"--{name}={value}" for name, value in given if value is not None)
