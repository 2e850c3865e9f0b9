"""The contract that every library's adapter meets. Training and play are written against it alone."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from isaaclab_bench.rl.checkpoints import Checkpoint
from isaaclab_bench.rl.settings import Settings

if TYPE_CHECKING:
    import torch

    from isaaclab_bench.rl.env import LearnerEnv


@dataclass(frozen=True)
class Setup:
    """What the run decides for the agent."""

    device: str
    seed: int
    folder: Path
    """The checkpoint goes here, and whatever the library writes itself."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """These are the library's own options that were given or have a default."""
    distributed: bool = False


def call_after(owner: object, method: str, callback: Callable[[], None]) -> None:
    """Few libraries have a hook after their update, while each has a public method that makes it."""
    original = getattr(owner, method)

    def followed(*args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        callback()
        return result

    setattr(owner, method, followed)


class Trainer(ABC):
    """Adapts one library. An iteration is `steps_per_env` steps of the env, and then one update.

    The `*_key` attributes are dotted paths in the library's config, which `settings` holds.
    """

    checkpoint_name: ClassVar[str] = "model.pt"
    seed_key: ClassVar[str] = "seed"
    steps_key: ClassVar[str] = "steps_per_env"
    budget_key: ClassVar[str] = "max_iterations"
    device_keys: ClassVar[tuple[str, ...]] = ()
    learns_choices: ClassVar[bool] = False
    """It has a policy for one discrete action, and steps with `step_choices`."""

    def __init__(self, settings: Settings, setup: Setup, *, config_name: str | None) -> None:
        self.settings = settings
        self.setup = setup
        self.config_name = config_name
        """This names the task's own config, and is None for the default one."""

    def run_settings(self) -> Mapping[str, Any]:
        """Return what the run sets in the config, before the user's overrides."""
        return {}

    def library_defaults(self) -> Mapping[str, Any]:
        """Return what the library takes where the config says nothing, by dotted path. It is called after `build`."""
        return {}

    @property
    @abstractmethod
    def algorithm(self) -> str:
        """This name is recorded in the bundle."""

    @property
    def steps_per_env(self) -> int:
        return int(self.settings.get(self.steps_key))

    def own_iterations(self, num_envs: int) -> int:
        """Return the budget in the config, in iterations."""
        return int(self.settings.get(self.budget_key, 0))

    @abstractmethod
    def build(self, env: LearnerEnv, iterations: int | None) -> None:
        """Fit the config to the env, and make the agent. Play has no iterations."""

    @abstractmethod
    def load(self, checkpoint: Checkpoint) -> None:
        """Take the weights of a checkpoint, after `build`."""

    @abstractmethod
    def train(self, after_update: Callable[[], None]) -> None:
        """Train, and call `after_update` after each iteration. It raises to end the training."""

    @abstractmethod
    def parameters(self) -> Iterable[torch.Tensor]:
        """Return the policy's weights, which are checked for NaN after each iteration."""

    @abstractmethod
    def save(self, path: Path) -> None:
        """Write a checkpoint in the library's own format."""

    @abstractmethod
    def player(self) -> Callable[[], None]:
        """Return a function that steps the env once, with the policy's deterministic actions."""


def has_finite_weights(trainer: Trainer) -> bool:
    import torch

    return bool(torch.stack([weights.detach().sum() for weights in trainer.parameters()]).isfinite().all())
