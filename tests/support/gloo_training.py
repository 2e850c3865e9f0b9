"""Importing this puts the ranks of rsl_rl on gloo, which needs no GPU."""

import os
import signal

import torch
from rsl_rl.runners import OnPolicyRunner

from tests.support.learning_tasks import ROLLOUT, Scripted

RANK = int(os.environ["RANK"])


def _join_over_gloo(runner):
    runner.gpu_world_size, runner.is_distributed = int(os.environ["WORLD_SIZE"]), True
    runner.gpu_local_rank = runner.gpu_global_rank = RANK
    runner.cfg["multi_gpu"] = {"global_rank": RANK, "local_rank": RANK, "world_size": runner.gpu_world_size}
    torch.distributed.init_process_group("gloo")


OnPolicyRunner._configure_multi_gpu = _join_over_gloo  # noqa: SLF001


class Differs(Scripted):
    """Rank 0 has short episodes that succeed, and rank 1 long ones that fail."""

    lengths = (16,) if RANK else (4,)

    def info(self):
        return {"log": {"Metrics/success_rate": 1.0 - RANK}}


class RankOneIsKilled(Scripted):
    def work(self, actions):
        if RANK and self.steps == 2 * ROLLOUT + 5:
            os.kill(os.getpid(), signal.SIGKILL)
