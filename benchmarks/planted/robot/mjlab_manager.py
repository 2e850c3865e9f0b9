"""Registers `Planted`: Mjlab-Cartpole-Balance with further terms, and short episodes."""

import mjlab.tasks  # noqa: F401 - it registers the original
from mjlab import managers
from mjlab.tasks.registry import load_env_cfg, load_rl_cfg, register_mjlab_task

from robot import cost, terms

cfg = load_env_cfg("Mjlab-Cartpole-Balance")
step_s = cfg.decimation * cfg.sim.mujoco.timestep
cfg.episode_length_s = (cost.EPISODE_STEPS - 0.5) * step_s
interval = ((cost.INTERVAL_STEPS - 0.5) * step_s,) * 2
cfg.rewards["effort"] = managers.RewardTermCfg(func=terms.effort, weight=-0.001)
cfg.rewards["smoothness"] = managers.RewardTermCfg(func=terms.Smoothness, weight=1.0)
cfg.observations["actor"].terms["clock"] = managers.ObservationTermCfg(func=terms.clock)
cfg.terminations["stuck"] = managers.TerminationTermCfg(func=terms.stuck)
cfg.events["push"] = managers.EventTermCfg(func=terms.push, mode="interval", interval_range_s=interval)
cfg.events["place"] = managers.EventTermCfg(func=terms.place, mode="reset")
register_mjlab_task("Planted", cfg, cfg, load_rl_cfg("Mjlab-Cartpole-Balance"))
