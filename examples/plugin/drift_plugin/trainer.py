"""A toy RL library: each env tries another linear policy, and the best one is kept."""

from collections.abc import Callable
from pathlib import Path

import torch

from isaaclab_bench.plugins import Checkpoint, LearnerEnv, Trainer


class HillClimb(Trainer):
    algorithm = "hill_climbing"

    def build(self, env: LearnerEnv, iterations: int | None) -> None:
        self.env = env
        self.weights = torch.zeros(env.observations().shape[1], env.action_space.shape[0], device=env.device)

    def train(self, after_update: Callable[[], None]) -> None:
        env, noise = self.env, self.setup.options["noise"]
        while True:  # `after_update` ends it.
            candidates = self.weights + noise * torch.randn(env.num_envs, *self.weights.shape, device=env.device)
            returns = torch.zeros(env.num_envs, device=env.device)
            for _ in range(self.steps_per_env):
                env.step_flat(torch.einsum("no,noa->na", env.observations(), candidates))
                returns += env.rewards
            self.weights = candidates[returns.argmax()].clone()
            after_update()

    def player(self) -> Callable[[], None]:
        return lambda: self.env.step_flat(self.env.observations() @ self.weights)

    def parameters(self) -> list[torch.Tensor]:
        return [self.weights]

    def save(self, path: Path) -> None:
        torch.save({"hill_climb": self.weights}, path)

    def load(self, checkpoint: Checkpoint) -> None:
        self.weights.copy_(checkpoint.weights["hill_climb"])
