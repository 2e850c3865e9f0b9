"""From a library's name to its trainer, with the config settled."""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import TYPE_CHECKING, Any

from isaaclab_bench.envs.modules import is_installed
from isaaclab_bench.envs.options import AgentChoice
from isaaclab_bench.envs.overrides import Override, agreed, apply_override
from isaaclab_bench.envs.protocol import AgentSource, Engine
from isaaclab_bench.errors import UsageError, missing_extra
from isaaclab_bench.rl.settings import Settings

if TYPE_CHECKING:
    from isaaclab_bench.rl.trainer import Setup, Trainer

_PACKAGES = {"rsl_rl": "rsl_rl", "rl_games": "rl_games", "skrl": "skrl", "sb3": "stable_baselines3"}


def require_library(library: str) -> None:
    """Without importing it, which comes after the task's own imports and is timed apart from them."""
    if not is_installed(_PACKAGES[library]):
        raise missing_extra(_PACKAGES[library], extra=library.replace("_", "-"), needed_for=f"--rl_library {library}")


def import_trainer(library: str) -> type[Trainer]:
    trainer: type[Trainer] = importlib.import_module(f"isaaclab_bench.rl.libraries.{library}").TRAINER
    return trainer


def agent_choice(library: str, agent: str | None, options: Mapping[str, Any]) -> AgentChoice:
    algorithm = options.get("algorithm", "PPO")
    usual = f"{library}_cfg_entry_point"
    entry = agent or (usual if algorithm == "PPO" else f"skrl_{algorithm.lower()}_cfg_entry_point")
    return AgentChoice(library, entry, is_required=agent not in (None, usual))


def _default_config(choice: AgentChoice) -> dict[str, Any]:
    import yaml

    if choice.is_required:
        raise UsageError(f"This task has no agent config {choice.entry!r}; only Isaac Lab's tasks have several.")
    config: dict[str, Any] = yaml.safe_load(
        resources.files("isaaclab_bench.rl").joinpath("defaults", f"{choice.library}.yaml").read_text("utf-8")
    )
    return config


def _apply(trainer: Trainer, overrides: Sequence[Override], max_iterations: int | None) -> None:
    setup = trainer.setup
    agreed(overrides, f"agent.{trainer.seed_key}", "seed", setup.seed)
    for override in overrides:
        key = override.key.removeprefix("agent.")
        if not override.text.strip():
            raise override.refusal("has no value.")
        if key == trainer.budget_key and max_iterations is not None:
            raise override.refusal("sets the budget, and so does --max_iterations. Give one of them.")
        if key in trainer.device_keys and override.value not in ("cpu", setup.device):
            raise override.refusal(f"contradicts the run's device, {setup.device}. Set it with --device alone.")
        apply_override(trainer.settings.tree, override)


def configured_trainer(
    kind: type[Trainer],
    engine: Engine,
    choice: AgentChoice,
    setup: Setup,
    overrides: Sequence[Override],
    max_iterations: int | None,
) -> Trainer:
    """The task's own config or else the default, then what the run sets, then the user's overrides."""
    own = engine.agent_config() if isinstance(engine, AgentSource) else None
    settings = Settings(_default_config(choice) if own is None else own)
    if settings.get(kind.steps_key) is None:
        raise UsageError(f"{choice.entry} is no on-policy config of {choice.library}: it lacks {kind.steps_key}.")
    trainer = kind(settings, setup, config_name=None if own is None else choice.entry)
    settings.update({kind.seed_key: setup.seed, **dict.fromkeys(kind.device_keys, setup.device)})
    settings.update(trainer.run_settings())
    _apply(trainer, overrides, max_iterations)
    if trainer.steps_per_env < 1:
        raise UsageError(f"agent.{kind.steps_key} must be at least 1, not {trainer.steps_per_env}.")
    return trainer
