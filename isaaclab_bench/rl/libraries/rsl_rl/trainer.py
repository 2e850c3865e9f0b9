"""Trains and plays with rsl_rl 5 and 6. It has Gaussian policies only, so a choice is learnt as a score for each."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import torch
from rsl_rl import runners
from rsl_rl.env import VecEnv
from tensordict import TensorDict

from isaaclab_bench._installed import import_extra
from isaaclab_bench.errors import UsageError, blaming
from isaaclab_bench.rl.checkpoints import Checkpoint
from isaaclab_bench.rl.env import LearnerEnv
from isaaclab_bench.rl.hyperparameters import keyword_defaults
from isaaclab_bench.rl.trainer import Trainer, call_after


class _Env(VecEnv):  # type: ignore[misc]
    def __init__(self, env: LearnerEnv, clip_actions: float | None) -> None:
        self._env = env
        self._clip = clip_actions
        self.unwrapped = env.unwrapped
        self.num_envs, self.device = env.num_envs, env.device
        self.num_actions = env.action_space.shape[0]
        self.cfg = getattr(env.unwrapped, "cfg", {})
        self.max_episode_length = getattr(env.unwrapped, "max_episode_length", None)

    @property
    def episode_length_buf(self) -> Any:
        return self.unwrapped.episode_length_buf

    @episode_length_buf.setter
    def episode_length_buf(self, steps: torch.Tensor) -> None:
        self.unwrapped.episode_length_buf.copy_(steps)
        self._env.probe.expect_early_time_limits(within_steps=int(self.unwrapped.max_episode_length))

    def get_observations(self) -> TensorDict:
        return TensorDict(self._env.groups(), batch_size=[self.num_envs])

    def apply(self, actions: torch.Tensor) -> None:
        self._env.step_flat(actions if self._clip is None else actions.clamp(-self._clip, self._clip))

    def step(self, actions: torch.Tensor) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict[str, Any]]:
        env = self._env
        self.apply(actions)
        if env.bootstraps_time_limits:
            env.info["time_outs"] = env.truncated
        return self.get_observations(), env.rewards, env.done.long(), env.info


class RslRlTrainer(Trainer):
    steps_key = "num_steps_per_env"
    device_keys = ("device",)

    def run_settings(self) -> Mapping[str, Any]:
        options = self.setup.options
        settings = {name: options[name] for name in ("experiment_name", "run_name", "logger") if name in options}
        if (logger := options.get("logger")) in ("wandb", "neptune"):
            with blaming("logger"):
                import_extra(logger, extra=logger, needed_for=f"--logger {logger}", is_ours=False)
            project = self.settings.get(f"{logger}_project", "isaaclab")
            settings[f"{logger}_project"] = options.get("log_project_name", project)
        return settings

    @property
    def algorithm(self) -> str:
        return str(self.settings.get("algorithm.class_name")).rpartition(":")[2].rpartition(".")[2].lower()

    def build(self, env: LearnerEnv, iterations: int | None) -> None:
        settings = self.settings
        if iterations is not None:
            is_recurrent = settings.get("actor.rnn_type") is not None
            samples = env.num_envs if is_recurrent else env.num_envs * self.steps_per_env // 2
            settings.limit("algorithm.num_mini_batches", samples)
        self._is_staggered = iterations is not None and bool(settings.get("init_at_random_ep_len"))
        if self._is_staggered and not hasattr(env.unwrapped, "episode_length_buf"):
            raise UsageError("agent.init_at_random_ep_len needs an env with an episode_length_buf.")
        # As Isaac Lab and mjlab train, and as rl_games sets for itself.
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = torch.backends.cudnn.benchmark = True
        self._env, self._iterations = env, iterations
        self._vec_env = _Env(env, settings.get("clip_actions"))
        log_dir = str(self.setup.folder) if "logger" in self.setup.options else None
        runner = getattr(runners, settings.get("class_name", "OnPolicyRunner"))
        self._runner = runner(self._vec_env, copy.deepcopy(settings.tree), log_dir, settings.get("device"))
        self._runner.logger.git_status_repos = []

    def library_defaults(self) -> Mapping[str, Any]:
        algorithm = self._runner.alg
        defaults = keyword_defaults(type(algorithm), "algorithm.")
        # The runner passes these two itself.
        return {key: each for key, each in defaults.items() if not key.endswith((".device", ".multi_gpu_cfg"))}

    def load(self, checkpoint: Checkpoint) -> None:
        if self._runner.alg.load(checkpoint.weights, None, True):
            self._runner.current_learning_iteration = checkpoint.weights.get("iter") or 0

    def train(self, after_update: Callable[[], None]) -> None:
        call_after(self._runner.alg, "update", after_update)
        try:
            self._runner.learn(self._iterations, init_at_random_ep_len=self._is_staggered)
        finally:
            if getattr(self._runner.logger, "writer", None) is not None:
                self._runner.logger.writer.flush()

    def parameters(self) -> Iterable[torch.Tensor]:
        weights: Iterable[torch.Tensor] = self._runner.alg.get_policy().parameters()
        return weights

    def save(self, path: Path) -> None:
        # The runner's own `save` would also upload the file, if a logger is on.
        torch.save({**self._runner.alg.save(), "iter": self._runner.current_learning_iteration, "infos": None}, path)

    def player(self) -> Callable[[], None]:
        env, vec_env, device = self._env, self._vec_env, self.settings.get("device")
        policy = self._runner.get_inference_policy(device)
        is_elsewhere = torch.device(device) != env.device  # Moving a TensorDict is slow even to where it is.

        def step() -> None:
            observations = vec_env.get_observations()
            vec_env.apply(policy(observations.to(device) if is_elsewhere else observations))
            if policy.is_recurrent:
                policy.reset(env.done.long().to(device))

        return step
