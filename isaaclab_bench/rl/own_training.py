"""Finds the iterations where one of our libraries trains in a loop that the user owns. It imports none of them."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from isaaclab_bench._imports import after_import
from isaaclab_bench.measure.timers import wrapped

_BLOCK = 250


@dataclass(frozen=True)
class Training:
    """One call of a library's training loop. An iteration ends with `calls` calls of the learner's method `update`."""

    algorithm: str
    steps_per_env: int
    iterations: int | None
    learner: object
    update: str
    calls: int = 1
    seed: int | None = None
    has_rollouts: bool = True
    """An off-policy agent has none. It updates every few steps, and a block of those stands for an iteration."""


def _setting(config: Any, name: str) -> Any:
    """skrl's configs were dicts before version 2."""
    return config.get(name) if isinstance(config, Mapping) else getattr(config, name, None)


def _name(learner: object) -> str:
    return type(learner).__name__.lower()


def _of_rsl_rl(runner: Any, num_learning_iterations: int, *_: Any, **__: Any) -> Training:
    return Training(_name(runner.alg), runner.cfg["num_steps_per_env"], num_learning_iterations, runner.alg, "update")


def _of_rl_games(agent: Any) -> Training:
    budget = agent.max_epochs - agent.epoch_num if agent.max_epochs > 0 else None
    return Training("ppo" if agent.ppo else "a2c", agent.horizon_length, budget, agent, "train_epoch")


def _of_skrl(trainer: Any) -> Training:
    agent = trainer.agents[-1] if isinstance(trainer.agents, list | tuple) else trainer.agents
    if not (steps := _setting(agent.cfg, "rollouts")):
        return Training(_name(agent), _BLOCK, None, agent, "post_interaction", _BLOCK, has_rollouts=False)
    return Training(_name(agent), steps, _setting(trainer.cfg, "timesteps") // steps, agent, "post_interaction", steps)


def _of_sb3(model: Any, total_timesteps: int, *_: Any, **__: Any) -> Training:
    if hasattr(model, "replay_buffer"):
        every = model.train_freq.frequency
        calls = math.ceil(_BLOCK / every) if model.train_freq.unit.value == "step" else 1
        return Training(_name(model), calls * every, None, model, "collect_rollouts", calls, model.seed, False)
    budget = math.ceil(total_timesteps / (model.n_steps * model.n_envs))
    return Training(_name(model), model.n_steps, budget, model, "train", seed=model.seed)


@dataclass(frozen=True)
class _Loop:
    classes: tuple[str, ...]
    """Each is written as `module:Class`."""
    method: str
    read: Callable[..., Training]
    """It takes the arguments of that method."""


_RL_GAMES, _SB3 = "rl_games.common.a2c_common", "stable_baselines3.common"
LOOPS = {
    "rsl_rl": _Loop(("rsl_rl.runners:OnPolicyRunner", "rsl_rl.runners:DistillationRunner"), "learn", _of_rsl_rl),
    "rl_games": _Loop((f"{_RL_GAMES}:ContinuousA2CBase", f"{_RL_GAMES}:DiscreteA2CBase"), "train", _of_rl_games),
    "skrl": _Loop(("skrl.trainers.torch:SequentialTrainer",), "train", _of_skrl),
    "sb3": _Loop(
        (f"{_SB3}.on_policy_algorithm:OnPolicyAlgorithm", f"{_SB3}.off_policy_algorithm:OffPolicyAlgorithm"),
        "learn",
        _of_sb3,
    ),
}

Around = Callable[[str, Callable[[], Training]], AbstractContextManager[object]]
"""It gives the context in which a library trains, from its name and a function that describes the training."""


def after_each_update(training: Training, callback: Callable[[], None]) -> AbstractContextManager[None]:
    """The learner's class is wrapped, since sb3 pickles the attributes of the learner itself into its checkpoints."""
    calls = 0

    def wrap(update: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(update)
        def followed(learner: object, *args: Any, **kwargs: Any) -> Any:
            nonlocal calls
            result = update(learner, *args, **kwargs)
            if learner is training.learner and not (calls := calls + 1) % training.calls:
                callback()
            return result

        return followed

    return wrapped(type(training.learner), training.update, wrap)


@contextmanager
def watching_libraries(names: Iterable[str], around: Around) -> Iterator[None]:
    def watch(name: str, class_name: str, module: ModuleType) -> None:
        loop = LOOPS[name]

        def wrap(train: Callable[..., Any]) -> Callable[..., Any]:
            @functools.wraps(train)
            def watched(*args: Any, **kwargs: Any) -> Any:
                with around(name, lambda: loop.read(*args, **kwargs)):
                    return train(*args, **kwargs)

            return watched

        if (kind := getattr(module, class_name, None)) and loop.method in vars(kind):
            stack.enter_context(wrapped(kind, loop.method, wrap))

    with ExitStack() as stack:
        for name in names:
            for module, _, class_name in (each.partition(":") for each in LOOPS[name].classes):
                stack.enter_context(after_import(module, functools.partial(watch, name, class_name)))
        yield
