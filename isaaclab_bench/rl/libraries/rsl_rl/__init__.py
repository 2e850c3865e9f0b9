"""rsl_rl, from the Robotic Systems Lab."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from isaaclab_bench._installed import Requirement, extra_advice
from isaaclab_bench.errors import UsageError
from isaaclab_bench.options.option import Option
from isaaclab_bench.rl.checkpoints import Checkpoint
from isaaclab_bench.rl.library import RlLibrary


def _check_options(options: Mapping[str, Any]) -> None:
    if "log_project_name" in options and options.get("logger") not in ("wandb", "neptune"):
        raise UsageError("--log_project_name needs --logger wandb or --logger neptune.", field="log_project_name")


def _wrote(checkpoint: Checkpoint) -> bool:
    keys = {"actor_state_dict", "student_state_dict", "model_state_dict"}
    return isinstance(checkpoint.weights, Mapping) and not keys.isdisjoint(checkpoint.weights)


LIBRARY = RlLibrary(
    f"{__name__}.trainer:RslRlTrainer",
    Path(__file__).with_name("default.yaml"),
    requires=Requirement("rsl_rl", "rsl-rl-lib", extra_advice("rsl-rl")),
    training_options={
        "experiment_name": Option("the experiment's name"),
        "run_name": Option("the run's name"),
        "logger": Option("turn its own logging on", type=Literal["wandb", "tensorboard", "neptune"]),
        "log_project_name": Option("the project in wandb or neptune"),
    },
    check_options=_check_options,
    wrote=_wrote,
    multi_gpu=True,
)
