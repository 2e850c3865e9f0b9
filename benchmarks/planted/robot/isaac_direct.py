"""Registers `Planted`: a subclass of Isaac-Cartpole-Direct, with short episodes."""

from typing import Any

import geometry
import gymnasium
from isaaclab.utils import configclass
from isaaclab_tasks.core.cartpole.cartpole_direct_env import CartpoleEnv
from isaaclab_tasks.core.cartpole.cartpole_direct_env_cfg import CartpoleEnvCfg

from robot import cost


@configclass
class PlantedCfg(CartpoleEnvCfg):  # type: ignore[misc]
    def __post_init__(self) -> None:
        self.episode_length_s = (cost.EPISODE_STEPS - 0.5) * self.decimation * self.sim.dt


class Planted(CartpoleEnv):  # type: ignore[misc]
    def _get_rewards(self) -> Any:
        # plant: reward
        return super()._get_rewards()

    def _get_observations(self) -> Any:
        observations = super()._get_observations()
        return {"policy": geometry.distance(observations["policy"])}

    def _reset_idx(self, env_ids: Any) -> None:
        # plant: reset
        super()._reset_idx(env_ids)


gymnasium.register("Planted", Planted, disable_env_checker=True, kwargs={"env_cfg_entry_point": PlantedCfg})
