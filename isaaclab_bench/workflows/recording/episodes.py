"""Counts the episodes of a recorded env, with the probe that fits its arrays."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from isaaclab_bench.envs.arrays import device_of, library_of
from isaaclab_bench.envs.env import SteppedEnv, attribute
from isaaclab_bench.envs.outcomes import Outcomes
from isaaclab_bench.measure.array_probe import ArrayProbe
from isaaclab_bench.measure.episodes import EpisodeMeans

_MOST_QUIET_VALUES = 2**13


def _outcomes_in_torch(env: SteppedEnv, rewards: Any) -> Outcomes:
    import torch

    from isaaclab_bench.measure.probe import EpisodeProbe
    from isaaclab_bench.rl.env import Tensors

    device = torch.device(device_of(rewards) or "cpu")
    with torch.inference_mode(False):  # The rollout may run in that mode, and the end of an iteration outside it.
        probe = EpisodeProbe(env.num_envs, device, resets_on_next_step=env.resets_on_next_step, spreads=False)
    ages, limit = (attribute(env.native, name) for name in ("episode_length_buf", "max_episode_length"))
    if limit and isinstance(ages, torch.Tensor) and not ages.is_meta and ages.max() > 1:
        probe.expect_early_time_limits(within_steps=int(limit))
    return Outcomes(probe, env.num_envs, Tensors(rewards, device).without_gradient, torch.bool)


def _outcomes(env: SteppedEnv, rewards: Any) -> Outcomes:
    match library := library_of(rewards):
        case "numpy" | "jax" | "cupy":
            probe = ArrayProbe(library, rewards, resets_on_next_step=env.resets_on_next_step)
            return Outcomes(probe, env.num_envs, probe.xp.asarray, bool)
        case "torch" | "warp":
            return _outcomes_in_torch(env, rewards)
    raise TypeError(f"its rewards are a {type(rewards).__name__}")


class Episodes:
    """Where Gymnasium's `RecordEpisodeStatistics` or sb3's `Monitor` reports episodes, those count in place of ours.

    Scripts put these inside the wrappers that scale rewards, or that end an episode at each lost life.
    """

    def __init__(self, env: SteppedEnv, rewards: Any) -> None:
        self._outcomes = _outcomes(env, rewards)
        self._is_on_host = library_of(rewards) == "numpy"
        self._reported = np.zeros(3)
        self.are_reported = False
        self._quiet_rewards: list[bytes] = []
        self._dtype, self._shape = getattr(rewards, "dtype", None), (env.num_envs,)
        self._most_quiet_steps = _MOST_QUIET_VALUES // env.num_envs

    def record(self, result: Any) -> None:
        _, rewards, terminated, truncated, info = result
        # The rewards of a quiet step are only kept, and added up later. The step has emptied the CPU's caches, after
        # which one NumPy operation costs more than all of this.
        if (
            type(rewards) is np.ndarray
            and self._outcomes.is_quiet(terminated, truncated)
            and rewards.dtype is self._dtype
            and rewards.shape == self._shape
        ):
            self._quiet_rewards.append(rewards.tobytes())
            if len(self._quiet_rewards) > self._most_quiet_steps:
                self._pass_on_quiet_steps()
            return
        self._pass_on_quiet_steps()
        done = self._outcomes.record(rewards, terminated, truncated, info if isinstance(info, Mapping) else {})[-1]
        if self._is_on_host and np.count_nonzero(done):
            for each in info if isinstance(info, list | tuple) else [info]:
                self._take_report(each)

    def _pass_on_quiet_steps(self) -> None:
        if self._quiet_rewards:
            rewards = np.frombuffer(b"".join(self._quiet_rewards), self._dtype).reshape(-1, *self._shape)
            self._outcomes.probe.record_quiet(len(rewards), rewards.sum(axis=0, dtype=float))
            self._quiet_rewards.clear()

    def _take_report(self, info: Any) -> None:
        if not isinstance(info, Mapping):
            return
        info = info["final_info"] if isinstance(info.get("final_info"), Mapping) and "episode" not in info else info
        if isinstance(report := info.get("episode"), Mapping) and report.keys() >= {"r", "l"}:
            returns, lengths = (np.atleast_1d(report[key])[info.get("_episode", ...)] for key in ("r", "l"))
            self._reported += (returns.sum(), lengths.sum(), returns.size)
            self.are_reported = True

    def restart(self) -> None:
        self._pass_on_quiet_steps()
        self._outcomes.probe.restart()

    def take(self) -> EpisodeMeans:
        own = self._outcomes.probe.take(of_all_ranks=False)
        if not self.are_reported:
            return own
        (returns, lengths, count), self._reported = self._reported.tolist(), np.zeros(3)
        return dataclasses.replace(EpisodeMeans.of_totals(returns, lengths, count, 0, 0), success=own.success)
