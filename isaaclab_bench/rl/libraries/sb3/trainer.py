"""Trains and plays with Stable-Baselines3."""

from __future__ import annotations

import copy
import io
import math
import sys
import warnings
import zipfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import LogEveryNTimesteps
from stable_baselines3.common.logger import HumanOutputFormat, Logger
from stable_baselines3.common.vec_env import VecNormalize

from isaaclab_bench.errors import UsageError
from isaaclab_bench.rl.checkpoints import Checkpoint, needs_trust
from isaaclab_bench.rl.env import LearnerEnv
from isaaclab_bench.rl.hyperparameters import keyword_defaults
from isaaclab_bench.rl.libraries.sb3.env import Sb3Env
from isaaclab_bench.rl.trainer import Trainer, call_after

_DEFAULT_ITERATIONS = 100
_CLIP_OBS = 100.0
_NOT_FOR_PPO = ("n_timesteps", "n_minibatches", "normalize_input", "normalize_value", "clip_obs")
# sb3 keeps the running statistics of normalization in a pickle. Plain arrays in the archive open safely.
_STATISTICS = "normalization.npz"


def _resolved(key: str, value: Any) -> Any:
    """Read the spellings of Isaac Lab's configs: `nn.ELU` is a class, and `lin_0.001` a linear schedule."""
    if isinstance(value, dict):
        return {inner: _resolved(inner, each) for inner, each in value.items()}
    if isinstance(value, str) and value.startswith("nn."):
        return getattr(torch.nn, value.removeprefix("nn."))
    if isinstance(value, str) and key in ("learning_rate", "clip_range", "clip_range_vf"):
        start = float(value.rpartition("_")[2])
        return lambda remaining: remaining * start
    return value


def _pickle_beside(path: Path) -> Path:
    return path.with_name(f"{path.stem.replace('model', 'model_vecnormalize', 1)}.pkl")


class Sb3Trainer(Trainer):
    checkpoint_name = "model.zip"
    steps_key = "n_steps"
    budget_key = "n_timesteps"
    learns_choices = True
    device_keys = ("device",)
    algorithm = "ppo"

    def own_iterations(self, num_envs: int) -> int:
        frames = self.settings.get(self.budget_key)
        return _DEFAULT_ITERATIONS if frames is None else math.ceil(frames / (num_envs * self.steps_per_env))

    def build(self, env: LearnerEnv, iterations: int | None) -> None:
        settings, frames = self.settings, env.num_envs * self.steps_per_env
        if (count := settings.get("n_minibatches")) and not settings.get("batch_size"):
            settings.set("batch_size", max(frames // count, 2))
        if iterations is not None:
            settings.limit("batch_size", frames)
        self._frames = frames * (iterations or 0)
        self._env = Sb3Env(env, keep_all_info=self.setup.options.get("keep_all_info", False))
        self._normalizer = None
        if settings.get("normalize_input"):
            self._normalizer = VecNormalize(
                self._env,
                norm_reward=settings.get("normalize_value", False),
                clip_obs=settings.get("clip_obs", _CLIP_OBS),
                clip_reward=math.inf,
                gamma=settings.get("gamma", 0.99),
            )
        config = copy.deepcopy(settings.tree)
        arguments = {key: _resolved(key, value) for key, value in config.items() if key not in _NOT_FOR_PPO}
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            self._model = PPO(env=self._normalizer or self._env, **arguments)
        if self._model.device.type != torch.device(settings.get("device")).type:
            raise UsageError(f"sb3 cannot use the device {settings.get('device')}, and would fall back to the CPU.")

    def library_defaults(self) -> Mapping[str, Any]:
        of_ppo = keyword_defaults(PPO)
        of_policy = keyword_defaults(self._model.policy_class, "policy_kwargs.")
        del of_ppo["policy_kwargs"]
        of_policy.pop("policy_kwargs.use_sde", None)  # PPO passes its own on.
        return of_ppo | of_policy | ({"clip_obs": _CLIP_OBS} if self._normalizer else {})

    def _statistics(self) -> dict[str, Any]:
        assert self._normalizer is not None
        observed = self._normalizer.obs_rms
        by_key = observed if isinstance(observed, dict) else {"": observed}
        return {"return": self._normalizer.ret_rms, **{f"observation{key}": each for key, each in by_key.items()}}

    def _load_statistics(self, checkpoint: Checkpoint, stored: bytes | None) -> None:
        assert self._normalizer is not None
        if stored is not None:
            arrays = np.load(io.BytesIO(stored), allow_pickle=False)
            for name, running in self._statistics().items():
                running.mean, running.var, running.count = (
                    arrays[f"{name}.{part}"] for part in ("mean", "var", "count")
                )
            return
        if not (pickled := _pickle_beside(checkpoint.path)).is_file():
            raise UsageError(
                f"{checkpoint.path} lacks the statistics that agent.normalize_input needs: no {pickled.name}."
            )
        if not checkpoint.is_trusted:
            raise needs_trust(pickled)
        loaded = VecNormalize.load(str(pickled), self._env)
        self._normalizer.obs_rms, self._normalizer.ret_rms = loaded.obs_rms, loaded.ret_rms

    def load(self, checkpoint: Checkpoint) -> None:
        # Unlike `PPO.load`, this passes over the pickled metadata and reads the tensors with weights_only.
        self._model.set_parameters(str(checkpoint.path), device=self._model.device)
        with zipfile.ZipFile(checkpoint.path) as archive:
            stored = archive.read(_STATISTICS) if _STATISTICS in archive.namelist() else None
        if self._normalizer is not None:
            self._load_statistics(checkpoint, stored)
        elif stored is not None:
            raise ValueError("it was trained with normalize_input")

    def train(self, after_update: Callable[[], None]) -> None:
        interval = self.setup.options.get("log_interval")
        self._model.set_logger(Logger(None, [HumanOutputFormat(sys.stdout)] if interval else []))
        call_after(self._model, "train", after_update)
        self._model.learn(self._frames, LogEveryNTimesteps(interval) if interval else None, log_interval=None)  # type: ignore[arg-type]

    def parameters(self) -> Iterable[torch.Tensor]:
        return self._model.policy.parameters()

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            self._model.save(file, exclude=["train"])
        if self._normalizer is not None:
            parts = ("mean", "var", "count")
            arrays = {
                f"{name}.{part}": getattr(each, part) for name, each in self._statistics().items() for part in parts
            }
            with zipfile.ZipFile(path, "a") as archive, archive.open(_STATISTICS, "w") as member:
                np.savez(member, **arrays)
            self._normalizer.save(str(_pickle_beside(path.with_name(self.checkpoint_name))))

    def player(self) -> Callable[[], None]:
        env, model, normalizer = self._env, self._model, self._normalizer

        def step() -> None:
            observations = env.observations()
            seen = observations if normalizer is None else normalizer.normalize_obs(observations)
            env.apply(model.predict(seen, deterministic=True)[0])

        return step
