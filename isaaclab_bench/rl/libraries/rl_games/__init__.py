"""rl_games."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from isaaclab_bench._installed import Requirement, extra_advice
from isaaclab_bench.rl.library import RlLibrary

LIBRARY = RlLibrary(
    f"{__name__}.trainer:RlGamesTrainer",
    Path(__file__).with_name("default.yaml"),
    requires=Requirement("rl_games", "rl-games", extra_advice("rl-games")),
    wrote=lambda checkpoint: isinstance(checkpoint.weights, Mapping) and "model" in checkpoint.weights,
    multi_gpu=True,
)
