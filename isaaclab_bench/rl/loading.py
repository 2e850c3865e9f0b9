"""From a library's name to its trainer and its checkpoint, with the config settled."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from isaaclab_bench.envs.engine import Engine
from isaaclab_bench.envs.options import AgentChoice
from isaaclab_bench.envs.overrides import Override, agreed, apply_override
from isaaclab_bench.envs.task import AgentSource
from isaaclab_bench.errors import UsageError
from isaaclab_bench.rl.checkpoints import Checkpoint
from isaaclab_bench.rl.library import LIBRARIES, RlLibrary, load_library
from isaaclab_bench.rl.settings import Settings
from isaaclab_bench.rl.trainer import Setup, Trainer


def agent_choice(name: str, agent: str | None, options: Mapping[str, Any]) -> AgentChoice:
    config_key, usual = load_library(name).config_key, f"{name}_cfg_entry_point"
    entry = agent or (config_key(options) if config_key else None) or usual
    return AgentChoice(name, entry, is_required=agent not in (None, usual))


def _default_config(library: RlLibrary, choice: AgentChoice) -> Mapping[str, Any]:
    import yaml

    if choice.is_required:
        message = f"This task has no agent config {choice.entry!r}; only Isaac Lab's tasks have several."
        raise UsageError(message, field="agent")
    config = library.default_config
    return yaml.safe_load(config.read_bytes()) if isinstance(config, Path) else copy.deepcopy(config)


def _apply(trainer: Trainer, overrides: Sequence[Override], max_iterations: int | None) -> None:
    setup = trainer.setup
    agreed(overrides, f"agent.{trainer.seed_key}", "seed", setup.seed)
    for override in overrides:
        key = override.key.removeprefix("agent.")
        if not override.text.strip():
            raise override.error("has no value.")
        if key == trainer.budget_key and max_iterations is not None:
            raise override.error("sets the budget, and so does --max_iterations. Give one of them.")
        if key in trainer.device_keys and override.value not in ("cpu", setup.device):
            raise override.error(f"contradicts the run's device, {setup.device}. Set it with --device alone.")
        apply_override(trainer.settings.tree, override)


def configured_trainer(
    kind: type[Trainer],
    engine: Engine,
    choice: AgentChoice,
    setup: Setup,
    overrides: Sequence[Override],
    max_iterations: int | None,
) -> Trainer:
    """Take the task's own config or else the default, then what the run sets, then the user's overrides."""
    library = load_library(choice.library)
    own = engine.agent_config() if isinstance(engine, AgentSource) else None
    settings = Settings(_default_config(library, choice) if own is None else own)
    if settings.get(kind.steps_key) is None:
        source = "The default config" if own is None else choice.entry
        raise UsageError(
            f"{source} is no on-policy config of {choice.library}: it lacks {kind.steps_key}.", field="agent"
        )
    trainer = kind(settings, setup, config_name=None if own is None else choice.entry)
    settings.update({kind.seed_key: setup.seed, **dict.fromkeys(kind.device_keys, setup.device)})
    settings.update(trainer.run_settings())
    _apply(trainer, overrides, max_iterations)
    if trainer.steps_per_env < 1:
        key = f"agent.{kind.steps_key}"
        raise UsageError(f"{key} must be at least 1, not {trainer.steps_per_env}.", field=key)
    return trainer


def open_checkpoint(path: Path, name: str, *, trusted: bool) -> Checkpoint:
    """Open a checkpoint of the named library, or say which of ours wrote it."""
    if not path.is_file():
        fault = "is a folder" if path.is_dir() else "does not exist"
        raise UsageError(f"The checkpoint {path} {fault}. Give a file, or latest for the newest under --output_path.")
    checkpoint, unreadable = Checkpoint(path, trusted), None
    libraries = {name: load_library(name)} | {plugin.name: each for plugin, each in LIBRARIES.usable(only_ours=True)}
    for writer, library in libraries.items():
        try:
            is_its_own = library.wrote(checkpoint) if library.wrote else writer == name
        except UsageError as error:  # Another library may still know the format.
            unreadable = unreadable or error
            continue
        if is_its_own and writer == name:
            return checkpoint
        if is_its_own:
            raise UsageError(f"{path} is no checkpoint of {name}: it was saved by {writer}.")
    raise unreadable or UsageError(f"{path} is no checkpoint of {name}: it holds no policy that is known here.")
