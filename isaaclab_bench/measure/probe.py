"""Episode statistics that stay on the device, and mean the same whichever library steps the env."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch

from isaaclab_bench.measure.episodes import EpisodeMeans, EpisodeSummary, Spread

_RETURN, _LENGTH, _EPISODES, _SUCCESS, _JUDGED = range(5)


@dataclass(frozen=True)
class _Spreads:
    squares: torch.Tensor
    peaks: torch.Tensor


class EpisodeProbe:
    """Keeps sums for each env. `record` reads nothing back; only `take` and `summary` do."""

    def __init__(self, num_envs: int, device: torch.device, *, resets_on_next_step: bool, spreads: bool) -> None:
        dtype = torch.float32 if device.type == "mps" else torch.float64
        self._running = torch.zeros(2, num_envs, dtype=dtype, device=device)
        self._sums = torch.zeros(5, num_envs, dtype=dtype, device=device)
        # Indexing costs as much as the arithmetic, so the views are made once.
        self._return, self._length = self._running
        self._finished, (self._episodes, self._success, self._judged) = self._sums[:2], self._sums[2:]
        self._spreads = _Spreads(self._running.clone(), self._running - math.inf) if spreads else None
        self._in_episode = torch.ones(num_envs, dtype=torch.bool, device=device) if resets_on_next_step else None
        self._head_start = torch.zeros(num_envs, dtype=torch.bool, device=device)
        self._head_start_steps = 0

    def expect_early_time_limits(self, within_steps: int) -> None:
        """The envs' clocks were set forward. A first episode that then times out is no whole one, and is left out."""
        self._head_start.fill_(True)
        self._head_start_steps = within_steps

    def count_unjudged_as_failed(self) -> None:
        """The env turns out to flag its successes, so the episodes that it did not flag were none."""
        self._judged.copy_(self._episodes)

    def record(
        self, rewards: torch.Tensor, done: torch.Tensor, truncated: torch.Tensor, success: torch.Tensor | float | None
    ) -> None:
        """All have one value for each env, except that `success` may be the mean of those that are done."""
        self._return += rewards
        if self._in_episode is None:
            self._length += 1
        else:
            self._length += self._in_episode
            torch.logical_not(done, out=self._in_episode)
        whole = done
        if self._head_start_steps:
            self._head_start_steps -= 1
            whole = done & ~(self._head_start & truncated)
            self._head_start &= ~done
        finished = torch.where(whole, self._running, 0.0)
        self._finished += finished
        self._episodes += whole
        if spreads := self._spreads:
            spreads.squares.addcmul_(finished, finished)
            torch.maximum(spreads.peaks, torch.where(whole, self._running, -math.inf), out=spreads.peaks)
        if success is not None:
            if isinstance(success, float):
                self._success += torch.zeros_like(self._success).masked_fill_(whole, success)
            else:
                self._success += torch.where(whole, success, 0.0)
            self._judged += whole
        self._running.masked_fill_(done, 0.0)

    def take(self) -> EpisodeMeans:
        """The means since the last call, over all ranks if there are several."""
        totals = self._sums.sum(dim=1)
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            torch.distributed.all_reduce(totals)
        self._sums.zero_()
        returns, lengths, episodes, success, judged = totals.tolist()
        if not episodes:
            return EpisodeMeans(0, None, None, None)
        return EpisodeMeans(int(episodes), returns / episodes, lengths / episodes, success / judged if judged else None)

    def summary(self) -> EpisodeSummary | None:
        """Of all episodes so far, or None without any."""
        assert self._spreads is not None, "the probe keeps no spreads"
        sums = self._sums.cpu()
        totals, finishers = sums.sum(dim=1).tolist(), sums[:, sums[_EPISODES] > 0]
        if not (count := int(totals[_EPISODES])):
            return None

        def spread(row: int, of: _Spreads) -> Spread:
            mean = totals[row] / count
            variance = (of.squares[row].sum().item() - count * mean * mean) / (count - 1) if count > 1 else 0.0
            by_env = (finishers[row] / finishers[_EPISODES]).mean().item()
            return Spread(mean, math.sqrt(max(variance, 0.0)), max(of.peaks[row].max().item(), mean), by_env)

        success = totals[_SUCCESS] / totals[_JUDGED] if totals[_JUDGED] else None
        reward, length = spread(_RETURN, self._spreads), spread(_LENGTH, self._spreads)
        return EpisodeSummary(count, finishers.shape[1], reward, length, success)
