"""Episode statistics that stay on the device, and mean the same whichever library steps the env."""

from __future__ import annotations

import math

import torch

from isaaclab_bench.measure.episodes import EpisodeMeans, EpisodeSummary, Spread

_RETURN, _LENGTH, _EPISODES, _SUCCESS, _JUDGED = range(5)


class _Spreads:
    """Keeps the sums of squares and the peaks of the returns and lengths."""

    def __init__(self, running: torch.Tensor, ended: torch.Tensor) -> None:
        self.squares, self.peaks = torch.zeros_like(running), torch.full_like(running, -math.inf)
        self._return, self._ended, self._ended_length = running[_RETURN], ended, ended[_LENGTH]
        self._best_return, self._longest = self.peaks

    def record(self, counted: torch.Tensor) -> None:
        self.squares.addcmul_(self._ended, self._ended)
        self._best_return.clamp_(min=torch.where(counted, self._return, self._best_return))
        self._longest.clamp_(min=self._ended_length)


class EpisodeProbe:
    """Keeps sums for each env. `record` reads nothing back; only `take` and `summary` do."""

    def __init__(self, num_envs: int, device: torch.device, *, resets_on_next_step: bool, spreads: bool) -> None:
        dtype, bits = (torch.float32, torch.int32) if device.type == "mps" else (torch.float64, torch.int64)
        self._sums = torch.zeros(5, num_envs, dtype=dtype, device=device)
        running, self._ended = torch.zeros(2, 3, num_envs, dtype=dtype, device=device)
        running[_EPISODES] = 1
        # Indexing costs as much as the arithmetic, so the views are made once.
        self._return, self._length, self._one = running
        self._finished, (self._episodes, self._success, self._judged) = self._sums[:3], self._sums[2:]
        self._running_bits, self._ended_bits = running.view(bits), self._ended.view(bits)
        self._running_pair, self._ended_pair = self._running_bits[:2], self._ended_bits[:2]
        self._mask = torch.zeros(num_envs, dtype=bits, device=device)
        self._spreads = _Spreads(running[:2], self._ended[:2]) if spreads else None
        self._in_episode = torch.ones(num_envs, dtype=torch.bool, device=device) if resets_on_next_step else None
        self._head_start = torch.zeros(num_envs, dtype=torch.bool, device=device)
        self._head_start_steps = 0

    def expect_early_time_limits(self, within_steps: int) -> None:
        """Leave out each env's first episode if it times out, because its clock was set forward and cut it short."""
        self._head_start.fill_(True)
        self._head_start_steps = within_steps

    def restart(self) -> None:
        """Drop the episodes that are under way, since all envs were reset."""
        self._running_pair.zero_()
        self._head_start_steps = 0
        if self._in_episode is not None:
            self._in_episode.fill_(True)

    def count_unjudged_as_failed(self) -> None:
        """Count the earlier episodes as failures, once the env turns out to flag only its successes."""
        self._judged.copy_(self._episodes)

    def record(
        self, rewards: torch.Tensor, done: torch.Tensor, truncated: torch.Tensor, success: torch.Tensor | float | None
    ) -> None:
        """Add one step. Each argument has a value per env, but `success` may be the mean over the finished envs."""
        self._return += rewards
        if self._in_episode is None:
            self._length += self._one
        else:
            self._length += self._in_episode
            torch.logical_not(done, out=self._in_episode)
        counted = done
        if self._head_start_steps:
            self._head_start_steps -= 1
            counted = done & ~(self._head_start & truncated)
            self._head_start &= ~done
        self._keep_as_ended(counted)
        self._finished += self._ended
        if self._spreads:
            self._spreads.record(counted)
        if success is not None:
            if isinstance(success, float):
                self._success += torch.zeros_like(self._success).masked_fill_(counted, success)
            else:
                self._success += torch.where(counted, success, 0.0)
            self._judged += counted
        if counted is not done:
            self._keep_as_ended(done)
        self._running_pair ^= self._ended_pair  # Equal bits cancel, so the next episode starts at 0.

    def record_quiet(self, steps: int, rewards: torch.Tensor) -> None:
        """Add steps in which no episode ended, with the sum of their rewards."""
        self._return += rewards
        if self._in_episode is None:
            self._length.add_(self._one, alpha=steps)
        else:
            self._length.add_(self._in_episode).add_(self._one, alpha=steps - 1)
            self._in_episode.fill_(True)
        self._head_start_steps = max(self._head_start_steps - steps, 0)

    def _keep_as_ended(self, chosen: torch.Tensor) -> None:
        """Copy the running sums of the chosen envs to `_ended`, and zero the others there.

        A bit mask takes half the time of `where`, and unlike a product it also clears a NaN.
        """
        torch.bitwise_and(self._running_bits, self._mask.copy_(chosen).neg_(), out=self._ended_bits)

    def take(self, *, of_all_ranks: bool = True) -> EpisodeMeans:
        """Return the means since the last call."""
        totals = self._sums.sum(dim=1)
        if of_all_ranks and torch.distributed.is_available() and torch.distributed.is_initialized():
            torch.distributed.all_reduce(totals)
        self._sums.zero_()
        return EpisodeMeans.of_totals(*totals.tolist())

    def summary(self) -> EpisodeSummary | None:
        """Summarize all episodes so far. Returns None if none has finished."""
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
