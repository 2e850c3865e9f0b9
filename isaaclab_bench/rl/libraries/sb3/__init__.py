"""Stable-Baselines3."""

from __future__ import annotations

import zipfile
from pathlib import Path

from isaaclab_bench._installed import Requirement, extra_advice
from isaaclab_bench.options.option import Option
from isaaclab_bench.rl.checkpoints import Checkpoint
from isaaclab_bench.rl.library import RlLibrary


def _wrote(checkpoint: Checkpoint) -> bool:
    try:
        with zipfile.ZipFile(checkpoint.path) as archive:
            return "policy.pth" in archive.namelist()
    except (zipfile.BadZipFile, OSError):
        return False


LIBRARY = RlLibrary(
    f"{__name__}.trainer:Sb3Trainer",
    Path(__file__).with_name("default.yaml"),
    requires=Requirement("stable_baselines3", "stable-baselines3", extra_advice("sb3")),
    options={"keep_all_info": Option("pass all of the env's extras on", type=bool)},
    training_options={"log_interval": Option("print its own log every so many frames", type=int, minimum=1)},
    wrote=_wrote,
)
