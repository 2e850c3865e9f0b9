"""The contract that every library's adapter meets. Training and play are written against it alone."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import torch

from isaaclab_bench.rl.checkpoints import Checkpoint
from isaaclab_bench.rl.env import LearnerEnv
from isaaclab_bench.rl.settings import Settings


@dataclass(frozen=True)
class Setup:
    device: str
    seed: int
    folder: Path
    """For the checkpoint, and for whatever the library writes itself."""
    options: Mapping[str, Any] = field(default_factory=dict)
    distributed: bool = False


def call_after(owner: object, method: str, callback: Callable[[], None]) -> None:
    """No library but one has a hook after its update, while each has a public method that makes it."""
    original = getattr(owner, method)

    def followed(*args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        callback()
        return result

    setattr(owner, method, followed)


class Trainer(ABC):
    """The methods are called in this order. An iteration is `steps_per_env` env steps and then one update."""

    checkpoint_name: ClassVar[str]
    seed_key: ClassVar[str]
    steps_key: ClassVar[str]
    budget_key: ClassVar[str]
    device_keys: ClassVar[tuple[str, ...]]
    learns_choices: ClassVar[bool] = True

    def __init__(self, settings: Settings, setup: Setup, *, config_name: str | None) -> None:
        self.settings = settings
        self.setup = setup
        self.config_name = config_name
        """None for the default config."""

    @abstractmethod
    def run_settings(self) -> Mapping[str, Any]:
        """What the run sets in the config, before the user's overrides."""

    @property
    @abstractmethod
    def algorithm(self) -> str: ...

    @property
    def steps_per_env(self) -> int:
        return int(self.settings.get(self.steps_key))

    def own_iterations(self, num_envs: int) -> int:
        """The budget in the config."""
        return int(self.settings.get(self.budget_key, 0))

    @abstractmethod
    def build(self, env: LearnerEnv, iterations: int | None) -> None:
        """Fit the config to the env and make the agent. Play has no iterations."""

    @abstractmethod
    def load(self, checkpoint: Checkpoint) -> None: ...

    @abstractmethod
    def train(self, after_update: Callable[[], None]) -> None:
        """Runs until `after_update` raises, which it does after the last iteration at the latest."""

    @abstractmethod
    def parameters(self) -> Iterable[torch.Tensor]: ...

    @abstractmethod
    def save(self, path: Path) -> None:
        """In the library's own format."""

    @abstractmethod
    def player(self) -> Callable[[], None]:
        """A function that steps the env once, with the policy's deterministic actions."""

    def is_finite(self) -> bool:
        return bool(torch.stack([weights.detach().sum() for weights in self.parameters()]).isfinite().all())
