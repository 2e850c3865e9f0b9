"""Registers `My-Cartpole`: Isaac Lab's manager-based cart-pole, with a reward term of our own."""

from typing import Any

import gymnasium
import isaaclab_tasks  # noqa: F401 - it registers Isaac-Cartpole
from isaaclab.managers import RewardTermCfg
from isaaclab_tasks.utils import load_cfg_from_registry

from . import terms


def config() -> Any:
    cfg = load_cfg_from_registry("Isaac-Cartpole", "env_cfg_entry_point")
    cfg.rewards.centred = RewardTermCfg(func=terms.distance_from_centre, weight=-0.01)
    cfg.rewards.neighbour = RewardTermCfg(func=terms.distance_to_neighbour, weight=-0.01)
    return cfg


STOCK = gymnasium.spec("Isaac-Cartpole")
gymnasium.register(
    "My-Cartpole", STOCK.entry_point, disable_env_checker=True, kwargs=STOCK.kwargs | {"env_cfg_entry_point": config}
)
