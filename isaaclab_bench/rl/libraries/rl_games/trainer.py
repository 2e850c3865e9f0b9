"""Trains and plays with rl_games."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import torch
from gymnasium import spaces
from rl_games.common.algo_observer import AlgoObserver
from rl_games.common.ivecenv import IVecEnv
from rl_games.torch_runner import Runner

from isaaclab_bench.rl.checkpoints import Checkpoint
from isaaclab_bench.rl.env import POLICY, LearnerEnv
from isaaclab_bench.rl.settings import Settings, nearest_divisor
from isaaclab_bench.rl.spaces import with_finite_bounds
from isaaclab_bench.rl.trainer import Trainer, call_after

_CONFIG = "params.config"
_NEVER = 10**9


class _Env(IVecEnv):  # type: ignore[misc]
    """Honours the `params.env` section of Isaac Lab's configs: clipping, and which groups the two networks see."""

    def __init__(self, env: LearnerEnv, settings: Settings) -> None:
        self._env = env
        self._device = settings.get(f"{_CONFIG}.device")
        self._clip = settings.get("params.env.clip_observations", math.inf)
        self._clip_actions = settings.get("params.env.clip_actions")
        self._joins = settings.get("params.env.concate_obs_groups", True)
        usual = {"obs": [POLICY], "states": ["critic"] if "critic" in env.group_spaces else []}
        roles = (env.keeps_groups and settings.get("params.env.obs_groups")) or usual
        self._roles = {role: names for role, names in roles.items() if names}
        self._choices = env.choice_space

    def _view(self, groups: Mapping[str, torch.Tensor], names: list[str]) -> Any:
        parts = {name: groups[name].to(self._device) for name in names}
        if self._clip < math.inf:
            parts = {name: part.clamp(-self._clip, self._clip) for name, part in parts.items()}
        if not self._joins:
            return parts
        first, *others = parts.values()
        axis = -1 if all(other.shape[:-1] == first.shape[:-1] for other in others) else 1
        return torch.cat([first, *others], dim=axis) if others else first

    def reset(self) -> dict[str, Any]:
        """The env was reset when it was made."""
        groups = self._env.groups()
        return {role: self._view(groups, names) for role, names in self._roles.items()}

    def apply(self, actions: torch.Tensor) -> None:
        if self._choices:
            self._env.step_choices(actions)
        else:
            bound = self._clip_actions
            self._env.step_flat(actions if bound is None else actions.clamp(-bound, bound))

    def step(self, actions: torch.Tensor) -> tuple[dict[str, Any], torch.Tensor, torch.Tensor, dict[str, Any]]:
        env = self._env
        self.apply(actions)
        info = {"time_outs": env.truncated.to(self._device)} if env.bootstraps_time_limits else {}
        return self.reset(), env.rewards, env.done, info

    def _space_of(self, view: Any) -> spaces.Space[Any]:
        if isinstance(view, dict):
            return spaces.Dict({name: self._space_of(part) for name, part in view.items()})
        return spaces.Box(-self._clip, self._clip, view.shape[1:])

    def get_env_info(self) -> dict[str, Any]:
        views, flat, bound = self.reset(), self._env.action_space, self._clip_actions
        box = with_finite_bounds(flat) if bound is None else spaces.Box(-bound, bound, flat.shape)
        info = {"observation_space": self._space_of(views["obs"]), "action_space": self._choices or box}
        return info | ({"state_space": self._space_of(views["states"])} if "states" in views else {})


def _uncompiled(weights: Any) -> Any:
    """`torch.compile` adds a level to the names of a model's weights."""
    if not isinstance(weights, Mapping):
        return weights
    return {
        key.replace("_orig_mod.", "") if isinstance(key, str) else key: _uncompiled(each)
        for key, each in weights.items()
    }


class RlGamesTrainer(Trainer):
    checkpoint_name = "model.pth"
    seed_key = "params.seed"
    steps_key = f"{_CONFIG}.horizon_length"
    budget_key = f"{_CONFIG}.max_epochs"
    learns_choices = True
    device_keys = (f"{_CONFIG}.device", f"{_CONFIG}.device_name")

    def run_settings(self) -> Mapping[str, Any]:
        config = {
            "env_name": "isaaclab_bench",
            "train_dir": str(self.setup.folder.parent),
            "full_experiment_name": self.setup.folder.name,
            "multi_gpu": self.setup.distributed,
            "print_stats": False,
            "save_frequency": 0,
            "save_best_after": _NEVER,
            "torch_compile": self.settings.get(f"{_CONFIG}.torch_compile", True),
        }
        # It would otherwise take torch's threads down to four, which the other libraries do not.
        return {f"{_CONFIG}.{key}": value for key, value in config.items()} | {"params.torch_threads": 0}

    @property
    def algorithm(self) -> str:
        return "ppo" if self.settings.get(f"{_CONFIG}.ppo", True) else "a2c"

    def _fit_batches(self, frames: int) -> None:
        settings = self.settings
        is_recurrent = settings.get("params.network.rnn") is not None
        sequence = settings.get(f"{_CONFIG}.seq_length", 4) if is_recurrent else 1
        for key in (f"{_CONFIG}.minibatch_size", f"{_CONFIG}.central_value_config.minibatch_size"):
            if wanted := settings.get(key):
                settings.adjust(key, nearest_divisor(frames, wanted, sequence))
        key = f"{_CONFIG}.minibatch_size_per_env"
        if (wanted := settings.get(key)) and self.steps_per_env % wanted:
            settings.adjust(key, nearest_divisor(self.steps_per_env, wanted))

    def build(self, env: LearnerEnv, iterations: int | None) -> None:
        settings = self.settings
        if env.choice_space and self.config_name is None:
            discrete = {"algo.name": "a2c_discrete", "model.name": "discrete_a2c", "network.space": {"discrete": None}}
            settings.update({f"params.{key}": value for key, value in discrete.items()})
        settings.set(f"{_CONFIG}.num_actors", env.num_envs)
        if iterations is not None:
            settings.set(self.budget_key, iterations)
            self._fit_batches(env.num_envs * self.steps_per_env)
        self._env, self._vec_env, self._trains = env, _Env(env, settings), iterations is not None
        runner = self._runner = Runner(AlgoObserver())
        runner.load(copy.deepcopy(settings.tree))
        runner.params["config"] |= {"env_info": self._vec_env.get_env_info(), "vec_env": self._vec_env}
        if self._trains:
            self._agent = runner.algo_factory.create(runner.algo_name, base_name="run", params=runner.params)
        else:
            self._agent = runner.create_player()

    def load(self, checkpoint: Checkpoint) -> None:
        weights = _uncompiled(checkpoint.weights)
        if self._trains:
            self._agent.set_full_state_weights(weights, set_epoch=False)
        else:
            self._agent.model.load_state_dict(weights["model"])

    def train(self, after_update: Callable[[], None]) -> None:
        agent = self._agent
        call_after(agent, "train_epoch", after_update)
        # The runner goes on from here as it always does, compilation included.
        self._runner.algo_factory.register_builder(self._runner.algo_name, lambda **_: agent)
        self._runner.run({"train": True, "play": False})

    def parameters(self) -> Iterable[torch.Tensor]:
        weights: Iterable[torch.Tensor] = self._agent.model.parameters()
        return weights

    def save(self, path: Path) -> None:
        torch.save(_uncompiled(self._agent.get_full_state_weights()), path)

    def player(self) -> Callable[[], None]:
        env, vec_env, player = self._env, self._vec_env, self._agent
        player.has_batch_dimension, player.batch_size = True, env.num_envs
        player.reset()

        def step() -> None:
            vec_env.apply(player.get_action(vec_env.reset()["obs"], is_deterministic=True))
            for state in player.states or ():
                state.masked_fill_(env.done.to(state.device)[None, :, None], 0.0)

        return step
