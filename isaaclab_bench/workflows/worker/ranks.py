"""What a worker does because it is one rank of several."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Iterator

from isaaclab_bench.envs import BenchmarkLauncherConfig
from isaaclab_bench.errors import UsageError


def is_first_rank() -> bool:
    return os.environ.get("RANK", "0") == "0"


def on_own_gpu(launcher: BenchmarkLauncherConfig) -> BenchmarkLauncherConfig:
    """Unless the CPU was asked for."""
    return (
        launcher
        if launcher.device == "cpu"
        else dataclasses.replace(launcher, device=f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
    )


def wait_for_all_ranks() -> None:
    """So that all are timed under each other's load. In training the library has made a process group already."""
    import torch.distributed

    if not torch.distributed.is_initialized():
        torch.distributed.init_process_group("gloo")
    torch.distributed.barrier()


@contextlib.contextmanager
def needing_gpus(device: str | None) -> Iterator[None]:
    """The libraries join their ranks over NCCL. Each fails in its own way on a CPU, some on being imported."""
    try:
        yield
    except (AssertionError, AttributeError, RuntimeError, ValueError) as error:
        if device != "cpu" or isinstance(error, UsageError):
            raise
        raise UsageError(f"Training on several ranks needs a GPU for each: {' '.join(str(error).split())}") from None
