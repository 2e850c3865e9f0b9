"""Envs with known episodes, for loops that a test owns. Importing this loads no torch."""

import importlib
import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Known:
    """Env i has episodes of lengths[i] steps, and pays i + 1 a step. It returns the same buffers on every step."""

    lengths = (3, 4, 6)
    single_observation_space = spaces.Box(-1.0, 1.0, (2,))
    single_action_space = spaces.Box(-1.0, 1.0, (1,))

    def __init__(self, library="numpy"):
        self.num_envs, self.steps = len(self.lengths), 0
        self.convert = importlib.import_module(library).asarray
        self.age, self.rewards = np.zeros(3), np.zeros(3, np.float32)

    def reset(self, seed=None, options=None):
        self.age[(options or {}).get("reset_mask", ...)] = 0
        return self.convert(np.zeros((3, 2), np.float32)), {}

    def step(self, actions=None):
        self.steps += 1
        self.work()
        self.age += 1
        done = self.age == self.lengths
        self.age[done] = 0
        self.rewards[:] = self.paid()
        flags = (done & (np.arange(3) == 0), done & (np.arange(3) > 0))
        return self.convert(np.zeros((3, 2), np.float32)), *map(self.convert, (self.rewards, *flags)), self.info()

    def paid(self):
        return np.arange(1, 4)

    def work(self):
        pass

    def info(self):
        return {}

    def close(self):
        pass


class Queueing(Known):
    """Returns at once, while a device completes exactly 200 steps a second."""

    busy_until, waits = 0.0, 0

    def work(self):
        self.busy_until = max(self.busy_until, time.perf_counter()) + 0.005

    def synchronize(self):
        self.waits += 1
        time.sleep(max(self.busy_until - time.perf_counter(), 0))


class Five(gymnasium.Env):
    """One env, whose episodes have five steps that each pay 2."""

    observation_space = spaces.Box(-1.0, 1.0, (2,))
    action_space = spaces.Box(-1.0, 1.0, (1,))
    dt = 0.1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.age = 0
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.age += 1
        return np.zeros(2, np.float32), 2.0, self.age == 5, False, {}


gymnasium.register("Five-v0", Five)
