"""Registers `Planted`: Isaac-Cartpole with further terms, and short episodes."""

from typing import Any

import gymnasium
import isaaclab_tasks  # noqa: F401 - it registers the original
from isaaclab import managers
from isaaclab_tasks.utils import load_cfg_from_registry

from robot import cost, terms


class Smoothness(terms.Smoothness, managers.ManagerTermBase):  # type: ignore[misc]
    pass


def config() -> Any:
    cfg = load_cfg_from_registry("Isaac-Cartpole", "env_cfg_entry_point")
    step_s = cfg.decimation * cfg.sim.dt
    cfg.episode_length_s = (cost.EPISODE_STEPS - 0.5) * step_s
    interval = ((cost.INTERVAL_STEPS - 0.5) * step_s,) * 2
    reward = managers.RewardTermCfg
    cfg.rewards.effort = reward(func=terms.effort, weight=-0.001)
    cfg.rewards.smoothness = reward(func=Smoothness, weight=1.0)
    # plant: new term
    cfg.observations.policy.clock = managers.ObservationTermCfg(func=terms.clock)
    cfg.terminations.stuck = managers.TerminationTermCfg(func=terms.stuck)
    cfg.events.push = managers.EventTermCfg(func=terms.push, mode="interval", interval_range_s=interval)
    cfg.events.place = managers.EventTermCfg(func=terms.place, mode="reset")
    return cfg


_SPEC = gymnasium.spec("Isaac-Cartpole")
gymnasium.register(
    "Planted", _SPEC.entry_point, disable_env_checker=True, kwargs=_SPEC.kwargs | {"env_cfg_entry_point": config}
)
