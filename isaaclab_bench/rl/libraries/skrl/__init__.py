"""skrl, on torch."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from isaaclab_bench._installed import Requirement, extra_advice
from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.option import Option
from isaaclab_bench.rl.checkpoints import Checkpoint
from isaaclab_bench.rl.library import RlLibrary


def _check_options(options: Mapping[str, Any]) -> None:
    if options.get("ml_framework") == "jax":
        raise UsageError("--ml_framework jax is not supported: skrl is measured on torch.", field="ml_framework")


def _config_key(options: Mapping[str, Any]) -> str | None:
    algorithm = options.get("algorithm", "PPO")
    return None if algorithm == "PPO" else f"skrl_{algorithm.lower()}_cfg_entry_point"


def _wrote(checkpoint: Checkpoint) -> bool:
    """With several agents, each one's modules lie a level deeper."""
    weights = checkpoint.weights
    nodes = (weights, *weights.values()) if isinstance(weights, Mapping) else ()
    return any(isinstance(node, Mapping) and "policy" in node for node in nodes)


LIBRARY = RlLibrary(
    f"{__name__}.trainer:SkrlTrainer",
    Path(__file__).with_name("default.yaml"),
    requires=Requirement("skrl", "skrl", extra_advice("skrl")),
    options={
        "ml_framework": Option("only torch can be measured", type=Literal["torch", "jax"]),
        "algorithm": Option("the algorithm", type=Literal["AMP", "PPO", "IPPO", "MAPPO"]),
    },
    check_options=_check_options,
    config_key=_config_key,
    wrote=_wrote,
    multi_gpu=True,
)
