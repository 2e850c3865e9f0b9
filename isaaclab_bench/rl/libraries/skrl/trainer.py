"""Trains and plays with skrl on torch, with its multi-agent algorithms too."""

from __future__ import annotations

import dataclasses
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import skrl
import torch
from skrl.utils.runner.torch import Runner

from isaaclab_bench.errors import UsageError
from isaaclab_bench.rl.checkpoints import Checkpoint
from isaaclab_bench.rl.env import LearnerEnv
from isaaclab_bench.rl.libraries.skrl.envs import MultiAgentEnv, SingleAgentEnv
from isaaclab_bench.rl.trainer import Trainer, call_after

_MULTI_AGENT = ("ippo", "mappo")


def _deterministic(sampled: Any, outputs: Mapping[str, Any]) -> Any:
    if "mean_actions" in outputs:
        return outputs["mean_actions"]
    is_one_choice = "net_output" in outputs and sampled.shape[1] == 1
    return outputs["net_output"].argmax(dim=1, keepdim=True) if is_one_choice else sampled


class SkrlTrainer(Trainer):
    checkpoint_name = "agent.pt"
    steps_key = "agent.rollouts"
    budget_key = "trainer.timesteps"
    learns_choices = True

    def _algorithm_settings(self, wanted: str) -> dict[str, Any]:
        if wanted == self.algorithm:
            return {}
        if self.config_name is not None:
            raise UsageError(
                f"--algorithm {wanted.upper()} was asked for, but {self.config_name} is for {self.algorithm.upper()}.",
                field="algorithm",
            )
        if wanted not in _MULTI_AGENT:
            raise UsageError(
                f"This task has no skrl config for {wanted.upper()}, and there is no default one.", field="algorithm"
            )
        # With several agents, skrl refuses the empty default of these, even without a scheduler.
        shared = {"agent.class": wanted.upper(), "agent.learning_rate_scheduler_kwargs": {"kl_threshold": 0.008}}
        if wanted == "ippo":
            return shared
        self.settings.get("models.value.network")[0]["input"] = "STATES"
        return shared | {"agent.state_preprocessor": "RunningStandardScaler"}

    def run_settings(self) -> Mapping[str, Any]:
        folder = self.setup.folder
        experiment = {"directory": str(folder.parent), "experiment_name": folder.name}
        experiment |= dict.fromkeys(("write_interval", "checkpoint_interval"), 0)  # type: ignore[arg-type]
        return {
            **self._algorithm_settings(self.setup.options.get("algorithm", self.algorithm).lower()),
            **{f"agent.experiment.{key}": value for key, value in experiment.items()},
            "trainer.close_environment_at_exit": False,
            "trainer.disable_progressbar": True,
            "trainer.headless": True,
        }

    @property
    def algorithm(self) -> str:
        return str(self.settings.get("agent.class")).lower()

    def own_iterations(self, num_envs: int) -> int:
        return math.ceil(super().own_iterations(num_envs) / self.steps_per_env)

    def build(self, env: LearnerEnv, iterations: int | None) -> None:
        settings, self._is_multi_agent = self.settings, self.algorithm in _MULTI_AGENT
        if self._is_multi_agent and not env.env.agents:
            raise UsageError(f"{self.algorithm.upper()} trains several agents, and this task has one.")
        if env.choice_space and self.config_name is None:
            settings.set("models.policy.class", "CategoricalMixin")
            del settings.get("models.policy")["initial_log_std"]
        if iterations is not None:
            settings.set(self.budget_key, iterations * self.steps_per_env)
            settings.limit("agent.mini_batches", env.num_envs * self.steps_per_env // 2)
        if not settings.get("agent.experiment.write_interval"):
            settings.set("trainer.environment_info", "")  # It would read each logged value back on every step.
        self._env = MultiAgentEnv(env, clamp=self.config_name is None) if self._is_multi_agent else SingleAgentEnv(env)
        skrl.logger.setLevel(logging.ERROR)
        self._runner = Runner(self._env, settings.tree)

    def library_defaults(self) -> Mapping[str, Any]:
        config = self._runner.agent.cfg
        names = (field.name for field in dataclasses.fields(config))
        # The runner fills a preprocessor's arguments with the env's spaces.
        kept = (name for name in names if name != "experiment" and not name.endswith("preprocessor_kwargs"))
        return {f"agent.{name}": getattr(config, name) for name in kept}

    def _modules(self, weights: Any = None) -> Iterator[tuple[Any, Any]]:
        """Yield each module of each agent, with its entry in `weights`."""
        modules = self._runner.agent.checkpoint_modules
        for name, of_agent in modules.items() if self._is_multi_agent else [(None, modules)]:
            for key, module in of_agent.items():
                yield module, weights and (weights if name is None else weights[name])[key]

    def load(self, checkpoint: Checkpoint) -> None:
        for module, weights in self._modules(checkpoint.weights):
            module.load_state_dict(weights)

    def train(self, after_update: Callable[[], None]) -> None:
        steps, steps_per_env = 0, self.steps_per_env

        def after_interaction() -> None:
            nonlocal steps
            steps += 1
            if not steps % steps_per_env:
                after_update()

        # `update` itself is called once for each of several agents.
        call_after(self._runner.agent, "post_interaction", after_interaction)
        self._runner.run("train")

    def parameters(self) -> Iterable[torch.Tensor]:
        networks = (module for module, _ in self._modules() if isinstance(module, torch.nn.Module))
        return [weights for network in networks for weights in network.parameters()]

    def save(self, path: Path) -> None:
        self._runner.agent.save(str(path))

    def player(self) -> Callable[[], None]:
        env, agent = self._env, self._runner.agent
        agent.enable_training_mode(False, apply_to_models=True)
        observations: Any = env.reset()[0]

        def step() -> None:
            nonlocal observations
            actions, outputs = agent.act(observations, env.state(), timestep=0, timesteps=0)
            if self._is_multi_agent:
                actions = {name: _deterministic(sampled, outputs[name]) for name, sampled in actions.items()}
            else:
                actions = _deterministic(actions, outputs)
            observations = env.step(actions)[0]

        return step
