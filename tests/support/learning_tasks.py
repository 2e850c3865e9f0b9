"""Environments with known episodes, for training and play."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import torch
from gymnasium import spaces

LIBRARIES = ("rsl_rl", "rl_games", "skrl", "sb3")
ROLLOUT = 32


class Scripted:
    """Env i has episodes of lengths[i] steps, with a reward of 0.5 a step, whatever it is told to do.

    As Isaac Lab does, it returns the same buffers on every step.
    """

    lengths = (3, 5, 7, 40)
    single_observation_space = spaces.Box(-1.0, 1.0, (2,))
    single_action_space = spaces.Box(-1.0, 1.0, (1,))

    def __init__(self, num_envs, device, seed):
        self.num_envs, self.steps = num_envs, 0
        self.limits = torch.tensor(self.lengths).repeat(num_envs)[:num_envs]
        self.observations, self.rewards = torch.zeros(num_envs, 2), torch.full((num_envs, 1), 0.5)
        self.never = torch.zeros(num_envs, dtype=torch.bool)

    def reset(self, seed=None):
        return self.observations, {}

    def step(self, actions):
        self.steps += 1
        self.work(actions)
        self.observations.uniform_(-1, 1)
        return self.observations, self.rewards, self.never, self.steps % self.limits == 0, self.info()

    def work(self, actions):
        assert actions.abs().max() <= 1

    def info(self):
        return {}

    def close(self):
        Path("frames.txt").write_text(str(self.steps * self.num_envs))


class Lengthy(Scripted):
    lengths = (80,)


class ShortAndLong(Scripted):
    lengths = (10, 100)


class SucceedsFromTheThirdIteration(Scripted):
    def info(self):
        return {"log": {"Metrics/success_rate": torch.tensor(float(self.steps > 2 * ROLLOUT))}}


class Queueing(Scripted):
    """Returns at once, while a device completes exactly 200 steps a second."""

    busy_until = 0.0

    def work(self, actions):
        self.busy_until = max(self.busy_until, time.perf_counter()) + 0.005

    def synchronize(self):
        time.sleep(max(self.busy_until - time.perf_counter(), 0))


class SlowAtFirst(Scripted):
    def work(self, actions):
        time.sleep(1.0 if self.steps == 5 else 0)


class _EndsInTheFourthIteration(Scripted):
    def work(self, actions):
        if self.steps == 3 * ROLLOUT + 5:
            self.end()


class Raises(_EndsInTheFourthIteration):
    def end(self):
        raise RuntimeError("the solver blew up")


class Killed(_EndsInTheFourthIteration):
    def end(self):
        os.kill(os.getpid(), signal.SIGKILL)


class Interrupted(_EndsInTheFourthIteration):
    def end(self):
        raise KeyboardInterrupt


class Poisoned(Scripted):
    def work(self, actions):
        if self.steps == 2 * ROLLOUT + 1:
            self.rewards = torch.full_like(self.rewards, torch.nan)


class Wider(Scripted):
    single_observation_space = spaces.Box(-1.0, 1.0, (3,))

    def __init__(self, num_envs, device, seed):
        super().__init__(num_envs, device, seed)
        self.observations = torch.zeros(num_envs, 3)


class Nested:
    """In NumPy, with every kind of space. It checks each action."""

    single_observation_space = spaces.Dict(a=spaces.Discrete(3, start=1), b=spaces.Tuple([spaces.Box(0, 1, (2, 2))]))
    single_action_space = spaces.Dict(
        arm=spaces.Box(0.0, 5.0, (2, 2)),
        gear=spaces.MultiDiscrete([2, 3]),
        both=spaces.Tuple([spaces.MultiBinary(2), spaces.Discrete(3, start=-1)]),
    )

    def __init__(self, num_envs, device, seed):
        from gymnasium.vector.utils import batch_space

        self.num_envs = num_envs
        self._observed, self._acted = (
            batch_space(space, num_envs) for space in (self.single_observation_space, self.single_action_space)
        )

    def reset(self, seed=None):
        return self._observed.sample(), {}

    def step(self, actions):
        assert actions in self._acted, actions
        done = np.ones(self.num_envs, bool)
        return (
            self._observed.sample(),
            np.ones(self.num_envs),
            done,
            ~done,
            {"is_success": np.arange(self.num_envs) < 1},
        )

    def close(self):
        pass


class TwoAgents:
    """Episodes of four steps, in which one agent earns 1 a step and the other 2."""

    def __init__(self, num_envs, device, seed):
        self.num_envs, self.steps = num_envs, 0
        self.observation_spaces = {"cart": spaces.Box(-1.0, 1.0, (2,)), "pole": spaces.Box(-1.0, 1.0, (3,))}
        self.action_spaces = {"cart": spaces.Box(-1.0, 1.0, (1,)), "pole": spaces.Box(-1.0, 1.0, (2,))}

    def reset(self, seed=None):
        return {name: torch.rand(self.num_envs, *space.shape) for name, space in self.observation_spaces.items()}, {}

    def step(self, actions):
        assert {name: tuple(batch.shape[1:]) for name, batch in actions.items()} == {"cart": (1,), "pole": (2,)}
        self.steps += 1
        ones = torch.ones(self.num_envs)
        done, never = (dict.fromkeys(actions, ones.bool() & flag) for flag in (self.steps % 4 == 0, False))
        return self.reset()[0], {"cart": ones, "pole": 2 * ones}, done, never, {}

    def close(self):
        pass
