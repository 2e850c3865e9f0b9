"""Environments that keep memory, or that cannot have as much as they want."""

import ctypes
import os
import signal
import time

import numpy as np

from benchmarks.known_envs import Linear, Plain, spin


class Paced(Plain):
    """Its steps are slow enough to be sampled on a busy machine."""

    leak = 0

    def work(self):
        spin(2e-5)
        if self.leak:
            self.kept.append(bytearray(self.leak))


class Leaks(Paced):
    leak = 2000


class LeaksFaster(Paced):
    leak = 6000


class FillsACache(Paced):
    def work(self):
        super().work()
        if self.steps <= 4000:
            self.kept.append(np.ones(10_000, np.uint8))


class KeepsTensors(Paced):
    def __init__(self, num_envs, device, seed):
        import torch

        super().__init__(num_envs, device, seed)
        self.state = torch.ones(1000, device=device)

    def work(self):
        self.kept.append(self.state.clone())
        self.kept.append(self.state[:500])


class KeepsTensorsSlowly(KeepsTensors):
    """A GPU's memory is read four times a second."""

    def work(self):
        super().work()
        spin(3e-4)


class KeepsWarpArrays(Paced):
    def work(self):
        import warp

        self.kept.append(warp.zeros(1000, dtype=float, device="cpu"))


class KeepsJaxArrays(Paced):
    def work(self):
        import jax.numpy

        self.kept.append(jax.numpy.zeros(1000) + self.steps)


class LeaksNatively(Paced):
    def work(self):
        super().work()
        self.strdup(b"x" * 2000)

    strdup = staticmethod(ctypes.CDLL(None).strdup) if os.name == "posix" else None


class SpikesAtLaunch(Plain):
    def __init__(self, num_envs, device, seed):
        super().__init__(num_envs, device, seed)
        np.ones(200 * 2**20, np.uint8)


class RaisesAbove40(Linear):
    def __init__(self, num_envs, device, seed):
        if num_envs > 40:
            self.fail()
        super().__init__(num_envs, device, seed)

    def fail(self):
        raise MemoryError


class KilledAbove40(RaisesAbove40):
    def fail(self):
        os.kill(os.getpid(), signal.SIGKILL)


class BrokenAbove40(RaisesAbove40):
    def fail(self):
        raise IndexError("the contact buffer is too small")


class RunsAwayAbove40(RaisesAbove40):
    """No smaller count gives it away. It takes 200 MiB a second, up to 2 GiB."""

    def fail(self):
        self.taken = []
        for _ in range(1000):
            self.taken.append(np.ones(2 * 2**20, np.uint8))
            time.sleep(0.01)
